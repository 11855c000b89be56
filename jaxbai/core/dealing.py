"""Dealing a count among places at random, with and without replacement."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.binomial import binomial, multinomial
from jaxbai.core.compiling import settle
from jaxbai.core.draws import bits, derive, to_uniform
from jaxbai.core.selection import count, positions

_ROW = 32


def room_for(total: int, places: int) -> int | None:
    """The `most` that suits `deal`: room for each draw if they are few, and otherwise None."""
    return total if total <= 4 * places + 64 else None


def deal(key: Array, total: Array, most: int | None, weights: Array) -> Array:
    """How often each place comes up in `total` independent draws by `weights`, or from a mask.

    >>> import jax
    >>> deal(jax.random.key(0), jnp.array(7), 8, jnp.array([0.0, 2.0, 0.0])).tolist()
    [0, 7, 0]
    """
    if most is None or most > 32 * weights.size + 64:  # as once the arrays have narrowed
        return _by_counts(key, total, weights).astype(total.dtype)
    draw = jnp.arange(most, dtype=jnp.int32)
    shares = settle(to_uniform(bits(key, draw)))
    if weights.dtype == bool:
        place = positions(weights, weights.size)[(shares * count(weights)).astype(jnp.int32)]
    else:
        place = _search(shares, settle(_running_total(weights)))
    ones = (draw < total).astype(total.dtype)
    return jnp.zeros(weights.size, total.dtype).at[place].add(ones, mode="clip")


def _search(shares: Array, edges: Array) -> Array:
    """The number of edges at or below each share of the last."""
    points, place = (
        settle(shares.astype(edges.dtype) * edges[-1]),
        jnp.zeros(shares.size, jnp.int32),
    )
    for power in reversed(range((edges.size - 1).bit_length())):
        edge = edges.at[place + (2**power - 1)].get(mode="clip")
        place = settle(jnp.where(edge <= points, place + 2**power, place))
    return place


def _running_total(values: Array) -> Array:
    """`cumsum` by products with a triangle, which XLA does several times faster on a CPU."""
    if values.size <= _ROW:
        return jnp.dot(values, np.tri(values.size, dtype=values.dtype).T, precision="highest")
    rows = jnp.pad(values, (0, -values.size % _ROW)).reshape(-1, _ROW)
    within = jnp.dot(rows, np.tri(_ROW, dtype=values.dtype).T, precision="highest")
    before = jnp.pad(_running_total(within[:, -1])[:-1], (1, 0))
    return (within + before[:, None]).ravel()[: values.size]


def _by_counts(key: Array, total: Array, weights: Array) -> Array:
    """Deal among rows and then within them, so that no loop is long."""
    if weights.size <= 8 * _ROW:
        return multinomial(key, total, weights)
    rows = jnp.pad(weights, (0, -weights.size % _ROW)).reshape(-1, _ROW)
    totals = _by_counts(derive(key, 0), total, rows.sum(1))
    return multinomial(derive(key, 1), totals, rows).ravel()[: weights.size]


def subset(key: Array, sizes: Array, total: Array) -> Array:
    """How many of each group fall in a uniformly random subset of `total` of all their members.

    Coins add or remove members, all alike, until the total is right. Each toss leaves about the
    square root of the error before it.

    >>> import jax
    >>> subset(jax.random.key(0), jnp.array([3, 0, 4]), jnp.array(7)).tolist()
    [3, 0, 4]
    """

    def toss(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        number, chosen = carry
        missing = total - chosen.sum(dtype=sizes.dtype)
        movable = jnp.where(missing > 0, sizes - chosen, chosen)
        moved = binomial(derive(key, number), movable, jnp.abs(missing) / movable.sum())
        return number + 1, chosen + (jnp.sign(missing) * moved).astype(sizes.dtype)

    total = jnp.minimum(total, sizes.sum()).astype(sizes.dtype)
    start = jnp.int32(0), jnp.where(total == sizes.sum(), sizes, 0)
    return lax.while_loop(lambda carry: carry[1].sum() != total, toss, start)[1]
