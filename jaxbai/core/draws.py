"""Random draws addressed by counters, so that they do not depend on an array's shape or order."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.core.compiling import settle

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_ERF_INV = (  # Giles's coefficients, highest power first, for the centre and for the tails
    (2.81022636e-08, -0.000200214257),
    (3.43273939e-07, 0.000100950558),
    (-3.5233877e-06, 0.00134934322),
    (-4.39150654e-06, -0.00367342844),
    (0.00021858087, 0.00573950773),
    (-0.00125372503, -0.0076224613),
    (-0.00417768164, 0.00943887047),
    (0.246640727, 1.00167406),
    (1.50140941, 2.83297682),
)


def threefry(key: Array, first: ArrayLike, second: ArrayLike = 0) -> tuple[Array, Array]:
    """Two random 32-bit words for each pair of counters: Threefry-2x32, as in `jax.random`.

    JAX runs the rounds as a loop on a CPU. Written out, they fuse with the code that uses them.
    """
    k0, k1 = jnp.unstack(jax.random.key_data(key), axis=-1)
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
    words = jnp.stack(settle(threefry(key, first, second)), axis=-1)
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def bits(key: Array, first: ArrayLike, second: ArrayLike = 0) -> Array:
    """One random 32-bit word for each pair of counters."""
    return threefry(key, first, second)[0]


def mixed(word: Array) -> Array:
    """MurmurHash3's finaliser: a bijection that keeps 0, at a tenth of Threefry's cost."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        word = (word ^ (word >> shift)) * np.uint32(factor)
    return word ^ (word >> 16)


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
    return np.float32(np.sqrt(2)) * lax.erf_inv(_centred(words))


@jax.jit
def to_normals(words: Array) -> Array:
    """`to_normal` up to rounding, and three times as fast for an array on a CPU.

    It has the polynomials of `lax.erf_inv`, but not its slow `log1p`, and it works in short
    passes, whose steps a processor can overlap.
    """
    if not words.ndim or jax.default_backend() != "cpu":
        return to_normal(words)
    centred = _centred(settle(words))
    depth = settle(-jnp.log((1 - centred) * (1 + centred)))
    central = depth < 5
    point = jnp.where(central, depth - 2.5, jnp.sqrt(depth) - 3)
    terms = (np.sqrt(2) * np.array(_ERF_INV)).astype(np.float32)
    total = jnp.where(central, terms[0, 0], terms[0, 1])
    for near, far in terms[1:]:
        total = total * point + jnp.where(central, near, far)
    return settle(total * centred)


def _centred(words: Array) -> Array:
    return ((words >> 8).astype(jnp.int32) * 2 + (1 - 2**24)).astype(jnp.float32) * 2.0**-24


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
