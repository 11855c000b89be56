"""Many growing lists of numbers in one fixed array, and order statistics of a list with no sort.

A list is a chain of pages, newest first. Numbers are stored as int32 that compare as they do.
Every loop here has a length that depends on the data, so it suits a trial that runs alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core import kernels

_Three = tuple[Array, Array, Array]

_LOWEST, _EMPTY = np.int32(-(2**31)), np.int32(2**31 - 1)
_GUIDED = 10  # passes that follow the caller's guesses, before bisection takes over
_SCALE = np.float32(2.0**-28)  # keeps a sum of far values finite


class Pages(NamedTuple):
    numbers: Array  # [pages, size] int32
    earlier: Array  # [pages] the page before in the same list
    used: Array  # the pages given out


class Chain(NamedTuple):
    """One list."""

    head: Array  # its newest page
    length: Array


def append(
    pages: Pages, chain: Chain, more: Array, source: Callable[[Array], Array]
) -> tuple[Pages, Chain]:
    """Add `source(i)` for each i below `more`."""
    size = pages.numbers.shape[1]

    def write(number: Array, carry: tuple[Pages, Array]) -> tuple[Pages, Array]:
        (numbers, earlier, used), head = carry
        new = number * size >= chain.length
        page = jnp.where(new, used, head)
        index = number * size + jnp.arange(size, dtype=jnp.int32) - chain.length
        row = jnp.where(index < more, _encode(source(index)), _EMPTY)
        numbers = lax.dynamic_update_index_in_dim(
            numbers, jnp.where(index < 0, _row(numbers, page), row), page, 0
        )
        earlier = lax.dynamic_update_index_in_dim(earlier, head, used, 0)
        return Pages(numbers, earlier, used + new), page

    length = chain.length + more
    pages, head = lax.fori_loop(
        chain.length // size, (length + size - 1) // size, write, (pages, chain.head)
    )
    return pages, Chain(head, length)


def trimmed_mean(
    pages: Pages, chain: Chain, trimmed: Array, guess: Callable[[Array], Array], median: bool
) -> Array:
    """A list's trimmed mean. `guess(share)` should be near its quantiles, for speed alone."""
    last = chain.length - trimmed - 1
    low, second = _select(pages, chain, trimmed, guess, median & (last > trimmed))
    if median:
        return _decode(low) / 2 + _decode(jnp.where(last > trimmed, second, low)) / 2
    high, _ = _select(pages, chain, last, guess, jnp.array(False))
    up_to_low, under_high, total = _between(pages.numbers, pages.earlier, chain, low, high)
    total += (up_to_low - trimmed) * (_decode(low) * _SCALE)
    total += (last + 1 - under_high) * (_decode(high) * _SCALE)
    return jnp.where(low == high, _decode(low), total / ((last + 1 - trimmed) * _SCALE))


@kernels.native
def _between(numbers: Array, earlier: Array, chain: Chain, low: Array, high: Array) -> _Three:
    """How many numbers are at most `low`, how many under `high`, and a scaled sum between."""

    def parts(row: Array) -> _Three:
        inside = jnp.where((low < row) & (row < high), _decode(row) * _SCALE, 0)
        return (row <= low).astype(jnp.int32), (row < high).astype(jnp.int32), inside

    start = np.int32(0), np.int32(0), np.float32(0)
    return _fold(numbers, earlier, chain, parts, (jnp.add,) * 3, start)


class _Bracket(NamedTuple):
    """Two numbers that enclose the one sought. Each pass moves one inward, onto the list."""

    low: Array
    high: Array
    following: Array  # the number at the next place, or _EMPTY until a pass has shown it
    share: Array  # where to guess next
    passes: Array


def _select(
    pages: Pages, chain: Chain, place: Array, guess: Callable[[Array], Array], pair: Array
) -> tuple[Array, Array]:
    """The number at a sorted place, and with `pair` the next. Guided, it takes about six passes."""

    def narrow(bracket: _Bracket) -> _Bracket:
        low, high, _, share, passes = bracket
        cut = jnp.where(passes < _GUIDED, _encode(guess(share)), (low >> 1) + (high >> 1))
        cut = jnp.maximum(low, jnp.minimum(cut, high - 1))
        count, below, above = _split(pages.numbers, pages.earlier, chain, cut)
        excess = count - place
        return _Bracket(
            jnp.where(excess <= 0, above, jnp.where(excess == 1, below, low)),
            jnp.where(excess > 0, below, jnp.where(excess == 0, above, high)),
            jnp.where(excess == 1, above, jnp.where(low == high, low, _EMPTY)),
            share - (excess - 1).astype(jnp.float32) / length,
            passes + 1,
        )

    def unfinished(bracket: _Bracket) -> Array:
        return (bracket.low < bracket.high) | (pair & (bracket.following == _EMPTY))

    length, empty = chain.length.astype(jnp.float32), jnp.asarray(_EMPTY)
    share = (place.astype(jnp.float32) + 1) / length
    start = _Bracket(jnp.asarray(_LOWEST), empty, empty, share, jnp.int32(0))
    found = lax.while_loop(unfinished, narrow, start)
    return found.low, found.following


@kernels.native
def _split(numbers: Array, earlier: Array, chain: Chain, cut: Array) -> _Three:
    """How many numbers are at most `cut`, the greatest of those, and the least of the others."""

    def parts(row: Array) -> _Three:
        under = row <= cut
        return (
            under.astype(jnp.int32),
            jnp.where(under, row, _LOWEST),
            jnp.where(under, _EMPTY, row),
        )

    joins = jnp.add, jnp.maximum, jnp.minimum
    return _fold(numbers, earlier, chain, parts, joins, (np.int32(0), _LOWEST, _EMPTY))


def _fold(
    numbers: Array, earlier: Array, chain: Chain, parts: Callable[..., Any], joins: Any, start: Any
) -> _Three:
    """Three reductions over a list in one pass, which XLA vectorises better than three passes."""

    def join(one: Any, other: Any) -> Any:
        return tuple(both(a, b) for both, a, b in zip(joins, one, other, strict=True))

    def visit(_: Array, carry: tuple[Array, _Three]) -> tuple[Array, _Three]:
        page, found = carry
        own = lax.reduce(parts(_row(numbers, page)), start, join, (0,))
        return _row(earlier, page), join(found, own)

    size = numbers.shape[1]
    visits = (chain.length + size - 1) // size
    return lax.fori_loop(jnp.int32(0), visits, visit, (chain.head, start))[1]


def _row(array: Array, index: Array) -> Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def _flip(word: Array) -> Array:
    return word ^ ((word >> 31) & _EMPTY)


def _encode(values: Array) -> Array:
    return _flip(lax.bitcast_convert_type(values.astype(jnp.float32), jnp.int32))


def _decode(words: Array) -> Array:
    return lax.bitcast_convert_type(_flip(words), jnp.float32)
