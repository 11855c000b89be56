"""Random draws addressed by counters, so that they do not depend on an array's shape or order."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.core.compiling import settle

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def threefry(key: Array, first: ArrayLike, second: ArrayLike = 0) -> tuple[Array, Array]:
    """Two random 32-bit words for each pair of counters: Threefry-2x32, as in `jax.random`.

    JAX runs the rounds as a loop on a CPU. Written out, they fuse with the code that uses them.
    """
    k0, k1 = jax.random.key_data(key)
    schedule = (k0, k1, k0 ^ k1 ^ np.uint32(0x1BD11BDA))
    a, b = jnp.broadcast_arrays(*(jnp.asarray(c).astype(jnp.uint32) for c in (first, second)))
    return _rounds(schedule, a + k0, b + k1)


@jax.jit
def _rounds(schedule: tuple[Array, Array, Array], a: Array, b: Array) -> tuple[Array, Array]:
    for group in range(1, 6):
        for turn in _ROTATIONS[1 - group % 2]:
            a = a + b
            b = ((b << turn) | (b >> (32 - turn))) ^ a
        a = a + schedule[group % 3]
        b = b + schedule[(group + 1) % 3] + np.uint32(group)
    return a, b


def derive(key: Array, first: ArrayLike, second: ArrayLike = 0) -> Array:
    """An independent key for each pair of counters."""
    words = jnp.stack(threefry(key, first, second), axis=-1)
    return jax.random.wrap_key_data(settle(words), impl="threefry2x32")


def bits(key: Array, first: ArrayLike, second: ArrayLike = 0) -> Array:
    """One random 32-bit word for each pair of counters."""
    return threefry(key, first, second)[0]


def below(key: Array, limit: ArrayLike) -> Array:
    """A uniform int32 below a limit of up to 2**20, with a relative bias below 2**-24."""
    high, low = threefry(key, 0)
    modulus = jnp.asarray(limit).astype(jnp.uint32)
    return ((((high % modulus) << 12) | (low >> 20)) % modulus).astype(jnp.int32)


def to_uniform(words: Array) -> Array:
    """Map words, in order, onto 2**23 evenly spaced points strictly inside (0, 1)."""
    return ((words >> 9).astype(jnp.int32) * 2 + 1).astype(jnp.float32) * 2.0**-24


def to_normal(words: Array) -> Array:
    """Map words, in order, onto the standard normal. As in `jax.random.normal`, |z| < 5.5."""
    centred = ((words >> 8).astype(jnp.int32) * 2 + (1 - 2**24)).astype(jnp.float32) * 2.0**-24
    return np.float32(np.sqrt(2)) * lax.erf_inv(centred)


def to_fraction(words: Array) -> Array:
    """Like `to_uniform`, but in the default float: with 64-bit types on, it uses all 32 bits."""
    if jax.dtypes.canonicalize_dtype(float) == jnp.float32:
        return to_uniform(words)
    return (words.astype(float) + 0.5) * 2.0**-32


def uniform(key: Array, first: ArrayLike = 0, second: ArrayLike = 0) -> Array:
    """A number inside (0, 1) for each pair of counters, with the default float's full precision."""
    high, low = threefry(key, first, second)
    if jax.dtypes.canonicalize_dtype(float) == jnp.float32:
        return to_uniform(high)
    return (high.astype(float) * 2.0**20 + (low >> 12).astype(float) + 0.5) * 2.0**-52
