"""Choosing among masked arms without sorting them, which XLA does slowly on a CPU."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.buffer_callback import buffer_callback
from jax.typing import ArrayLike

from jaxbai.core.compiling import settle
from jaxbai.core.draws import bits, mixed

_FEW = 32  # up to this many entries, comparing all pairs is quickest to compile and to run
_STEPS = 12  # about the passes that a bisection takes


def count(mask: Array) -> Array:
    """The number of true entries, as int32."""
    return total(mask.astype(jnp.int32))


def total(values: Array) -> Array:
    """The sum of integers, in their own type."""
    return _reduce(lax.add, values)


def highest(values: Array) -> Array:
    """The greatest of some integers, or 0 if that is more."""
    return _reduce(lax.max, values)


def _reduce(join: Callable[[Array, Array], Array], values: Array) -> Array:
    """Reduce integers in one pass, together with the work that makes them.

    XLA splits a long reduction into three slow passes, unless it has several results. So each
    half gets its own.
    """
    zero = np.zeros((), values.dtype)
    if values.size <= _FEW:
        return lax.reduce(values, zero, join, range(values.ndim))
    halves = tuple(jnp.split(jnp.pad(values.ravel(), (0, values.size % 2)), 2))
    return join(*lax.reduce(halves, (zero, zero), lambda a, b: tuple(map(join, a, b)), (0,)))


def running_total(rows: Array) -> Array:
    """`cumsum` along the first axis, as a loop: XLA's own takes longer on a CPU."""
    return lax.scan(lambda so_far, row: (so_far + row,) * 2, jnp.zeros_like(rows[0]), rows)[1]


def count_before(mask: Array) -> Array:
    """For each entry, the number of true entries before it.

    >>> count_before(jnp.array([True, False, True, True])).tolist()
    [0, 1, 1, 2]
    """
    # Packed into words, the running total is 32 times shorter than a cumsum of the mask.
    place = np.uint32(1) << np.arange(min(mask.size, 32), dtype=np.uint32)
    rows = jnp.pad(mask, (0, -mask.size % place.size)).reshape(-1, place.size)
    words = jnp.sum(jnp.where(rows, place, 0), axis=1, dtype=jnp.uint32)
    earlier_words = _sum_before(lax.population_count(words))
    before = earlier_words[:, None] + lax.population_count(words[:, None] & (place - 1))
    return settle(before.astype(jnp.int32)).ravel()[: mask.size]


def _sum_before(values: Array) -> Array:
    if values.size > _FEW:
        return jnp.cumsum(values) - values
    earlier = np.tri(values.size, k=-1, dtype=bool)
    return jnp.sum(jnp.where(earlier, values, 0), axis=1, dtype=values.dtype)


def positions(mask: Array, size: int) -> Array:
    """The indices of the first `size` true entries, padded with `len(mask)`."""
    slot = jnp.where(mask, count_before(mask), size)
    index = jnp.arange(mask.size, dtype=jnp.int32)
    return jnp.full(size, mask.size, jnp.int32).at[slot].set(index, mode="drop")


def top(key: Array, scores: Array, number: ArrayLike, among: Array, labels: Array) -> Array:
    """Mask of the `number` highest scores among a mask, or all of it if it has fewer.

    Ties fall uniformly at random, by `key` and each entry's own label. NaN counts as lowest.

    >>> scores, everyone = jnp.array([0.5, -1.0, 2.0]), jnp.ones(3, bool)
    >>> top(jax.random.key(0), scores, 2, everyone, jnp.arange(3)).tolist()
    [True, False, True]
    """
    order = settle(jnp.where(among, _ordered(scores), 0))
    if isinstance(number, int) and number == 1:
        best = among & (order == highest(order))
        if scores.size > _FEW:
            return draw_one(key, best, labels)
        # A small trial may run alone, and then pays for the lots only if there is a tie.
        return lax.cond(count(best) > 1, lambda: draw_one(key, best, labels), lambda: best)
    lot = settle(_lot(key, labels))
    if scores.size <= _FEW:
        ahead = (order[:, None] > order) | ((order[:, None] == order) & (lot[:, None] > lot))
        return among & (jnp.sum(ahead, axis=0, dtype=jnp.int32) < number)

    size = count(among)
    number = jnp.clip(jnp.asarray(number).astype(jnp.int32), 0, size)
    # Where only a few must go, stepping up from the lowest takes fewer passes than a search.
    steps, zero = jnp.where(size - number <= _STEPS, size - number, 0), jnp.zeros((), order.dtype)
    low = lax.fori_loop(jnp.int32(0), steps, lambda _, cut: _next_above(order, cut), zero)
    missed = count(order > low) != number
    cut, tied = _bisect(lambda cut: count(order > cut) - number, order.dtype, missed)
    cut = jnp.where(missed, cut, low)

    def chosen(luck: Array) -> Array:
        return (order > cut) & ((order - 1 > cut) | (lot > luck))

    # Ties at the cut are rare, so this second search seldom takes a step.
    luck, _ = _bisect(lambda luck: count(chosen(luck)) - number, jnp.uint32, tied)
    return settle(chosen(jnp.where(tied, luck, 0)))


def _next_above(order: Array, cut: Array) -> Array:
    return ~highest(jnp.where(order > cut, ~order, 0))


def bracket(
    too_low: Callable[[Array], Array], low: Array, high: Array, halvings: int
) -> tuple[Array, Array]:
    """Close in on the real number from which `too_low` is false."""

    def halve(_: Array, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (ends[0] + ends[1]) / 2
        under = too_low(middle)
        return jnp.where(under, middle, ends[0]), jnp.where(under, ends[1], middle)

    return lax.fori_loop(0, halvings, halve, (low, high))


def largest(scores: Array) -> Array:
    """`scores.max()`, but NaN counts as lowest. XLA compares integers much faster."""
    word = highest(_ordered(scores))
    high = _high_bit(word.dtype)
    return lax.bitcast_convert_type(jnp.where(word >= high, word ^ high, ~word), scores.dtype)


def some(key: Array, number: ArrayLike, among: Array, labels: Array) -> Array:
    """Mask of `number` uniformly random entries of a mask, or all of it if it has fewer."""
    lot = settle(jnp.where(among, _lot(key, labels), 0))
    spare = count(among) > number
    cut, _ = _bisect(lambda cut: count(lot > cut) - number, jnp.uint32, spare)
    return settle(among & ((lot > cut) | ~spare))


def draw_one(key: Array, among: Array, labels: Array) -> Array:
    """Mask of one uniformly random entry of a mask, or of none if it is empty."""
    lot = settle(jnp.where(among, _lot(key, labels), 0))
    return among & (lot == highest(lot))


def _lot(key: Array, labels: Array) -> Array:
    """A different random positive word for each label."""
    return mixed((labels.astype(jnp.uint32) + settle(bits(key, 0) >> 1)) + 1)


def _ordered(scores: Array) -> Array:
    """Positive unsigned integers in the order of the scores."""
    scores = scores.astype(jnp.promote_types(scores.dtype, jnp.float32))
    scores = jnp.where(jnp.isnan(scores), -jnp.inf, jnp.where(scores == 0, 0, scores))
    unsigned = np.dtype(f"uint{8 * scores.dtype.itemsize}")
    word = lax.bitcast_convert_type(scores, unsigned)
    return jnp.where(scores < 0, ~word, word | _high_bit(unsigned))


def _high_bit(unsigned: Any) -> Any:
    return np.dtype(unsigned).type(np.iinfo(unsigned).max // 2 + 1)


def _bisect(
    excess_at: Callable[[Array], Array], unsigned: Any, needed: Array
) -> tuple[Array, Array]:
    """Find a cut where a falling excess is zero, or else the last where it is positive.

    Returns the cut, and whether an excess is left there.
    """
    searching, exact, inexact = map(np.int32, range(3))

    def step(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        cut = carry[0]
        excess, half = excess_at(cut), (cut & -cut) >> 1  # the lowest set bit marks the depth
        moved = jnp.where(excess > 0, cut + half, cut - jnp.maximum(half, 1))
        found = jnp.where(excess == 0, exact, jnp.where(half == 0, inexact, searching))
        return jnp.where(excess == 0, cut, moved), found

    start = (jnp.asarray(_high_bit(unsigned)), jnp.where(needed, searching, exact))
    cut, found = lax.while_loop(lambda carry: carry[1] == searching, step, start)
    return cut, found == inexact


def map_where(
    function: Callable[[Any, Any], Array], shared: Any, mask: Array, arrays: Any, others: Array
) -> Array:
    """`function(shared, arrays)` where the mask is true, and `others` elsewhere.

    The function gets a block of entries at a time, and must treat each on its own. The time goes
    with the number of true entries, since under `vmap` the entries of all trials share the blocks.
    """

    def blocks(shared: Any, mask: Array, arrays: Any, others: Array) -> Array:
        cached = 128 if mask.size <= 2048 else 512
        size = min(cached if jax.default_backend() == "cpu" else 2**18, mask.size)
        index, wanted = positions(mask, mask.size), count(mask)

        def step(number: Array, out: Array) -> Array:
            # The last block repeats its last entry, so that no other can lengthen its loops.
            own = settle(index[jnp.minimum(number * size + jnp.arange(size), wanted - 1)])
            rows = jax.tree.map(lambda array: jnp.take(array, own, 0, mode="clip"), arrays)
            found = settle(function(shared, settle(rows))).astype(out.dtype)
            return out.at[own].set(found, mode="promise_in_bounds")

        return lax.fori_loop(jnp.int32(0), lax.div(wanted + size - 1, np.int32(size)), step, others)

    together = jax.custom_batching.custom_vmap(blocks)

    @together.def_vmap
    def joined(size: int, batched: Any, *inputs: Any) -> tuple[Array, bool]:
        if any(jax.tree.leaves(batched[0])):
            axes = jax.tree.map(lambda varies: 0 if varies else None, tuple(batched))
            return jax.vmap(blocks, axes)(*inputs), True

        def join(array: Array, varies: bool) -> Array:
            return lax.collapse(array if varies else lax.broadcast(array, (size,)), 0, 2)

        flat = jax.tree.map(join, inputs[1:], tuple(batched[1:]))
        return together(inputs[0], *flat).reshape(size, -1), True

    return together(shared, mask, arrays, others)


def sort_with_numpy(context: Any, out: Any, rows: Any) -> None:
    """The only call back into Python that a sweep of built-in players makes."""
    np.copyto(result := np.asarray(out), np.asarray(rows))
    result.sort()


def sort_rows(rows: Array) -> Array:
    """Sort along the last axis. On a CPU this calls NumPy, whose vector sort is ten times XLA's."""

    def on_host(rows: Array) -> Array:
        like = jax.ShapeDtypeStruct(rows.shape, rows.dtype)
        # `pure_callback` would wait for a copy, on the thread pool that is waiting for it.
        return buffer_callback(sort_with_numpy, like, vmap_method="expand_dims")(rows)

    return lax.platform_dependent(rows, cpu=on_host, default=jnp.sort)
