"""Random orders without a sort, which XLA does slowly on a CPU."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.core.compiling import settle
from jaxbai.core.draws import bits, mixed, threefry
from jaxbai.core.selection import count

_PAIRED = 512  # up to this many entries, comparing all pairs is quicker than a sort
_ROUNDS = 64  # two entries meet the same coins throughout with a chance of 2**-64


def shuffled(key: Array, size: int) -> Array:
    """The numbers below `size`, in a uniformly random order.

    >>> sorted(shuffled(jax.random.key(0), 4).tolist())
    [0, 1, 2, 3]
    """
    index = jnp.arange(size, dtype=jnp.int32)
    if size > _PAIRED:
        return permuted(key, index, size)
    return places(settle(bits(key, index) >> 1))


def permuted(key: Array, index: Array, size: ArrayLike) -> Array:
    """Where a random permutation of the numbers below `size` sends each index that is one of them.

    This is the swap-or-not shuffle: each round pairs all numbers, and tosses a coin for each pair.
    """
    sums, salts = settle(threefry(key, jnp.arange(_ROUNDS)))
    sums = (sums % jnp.asarray(size).astype(jnp.uint32)).astype(jnp.int32)

    def swap(number: Array, own: Array) -> Array:
        other = sums[number] - own
        other = jnp.where(other < 0, other + size, other)
        coin = mixed(jnp.maximum(own, other).astype(jnp.uint32) ^ salts[number]) >> 31
        return jnp.where(coin == 1, other, own)

    return lax.fori_loop(0, _ROUNDS, swap, index)


def places(values: Array) -> Array:
    """Each integer's place in ascending order. Equal ones keep theirs."""
    if values.size > _PAIRED:
        return inverse(jnp.argsort(values).astype(jnp.int32))
    index = jnp.arange(values.size, dtype=jnp.int32)
    return settle(jax.vmap(lambda own, place: count(values < own + (index < place)))(values, index))


def inverse(order: Array) -> Array:
    """The permutation that undoes one."""
    index = jnp.arange(order.size, dtype=order.dtype)
    return jnp.zeros_like(order).at[order].set(index, mode="promise_in_bounds")
