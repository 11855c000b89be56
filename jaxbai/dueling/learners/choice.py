"""Choosing one arm, in forms that XLA turns into vector code inside a loop."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.draws import threefry, to_fraction
from jaxbai.core.kernels import settle


def arms_of(values: Array) -> Array:
    """The arms along the last axis."""
    return jnp.arange(values.shape[-1], dtype=jnp.uint32)


def first(mask: Array) -> Array:
    """The first true arm, or the last arm if there is none. The referee's order is random."""
    return jnp.where(mask, arms_of(mask), mask.shape[-1] - 1).min(-1)


def ordered(values: Array) -> Array:
    """Integers in the order of these floats, which are not negative."""
    return lax.bitcast_convert_type(values, jnp.dtype(f"int{8 * values.itemsize}"))


def largest(values: Array) -> Array:
    """The maximum along the last axis, of floats that are not negative."""
    return lax.bitcast_convert_type(ordered(values).max(-1), values.dtype)


def smallest(values: Array) -> Array:
    """The minimum along the last axis, of floats that are not negative."""
    return lax.bitcast_convert_type(ordered(values).min(-1), values.dtype)


def first_smallest(values: Array) -> Array:
    """The first arm with the smallest value; none is negative."""
    return first(values == smallest(values))


def total(values: Array) -> Array:
    """The sum along the last axis, in eight lanes: XLA would add floats one after another."""
    if values.shape[-1] < 16:
        return values.sum(-1)
    padded = jnp.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % 8)])
    return padded.reshape(*values.shape[:-1], -1, 8).sum(-2).sum(-1)


def fractions(key: Array) -> tuple[Array, Array]:
    """Two independent numbers inside (0, 1), each of which can choose an arm."""
    first, second = map(to_fraction, settle(threefry(key, 0)))
    return first, second


def by_weight(fraction: Array, weights: Array) -> Array:
    """A random arm, in proportion to weights or to a mask."""
    if jnp.issubdtype(weights.dtype, jnp.floating):
        point = fraction * total(weights)
    else:  # whole numbers are quicker to subtract
        weights = weights.astype(jnp.int32)
        point = jnp.ceil(fraction * weights.sum(dtype=jnp.int32)).astype(jnp.int32)

    return settle(_locate(point, weights)[1])


def _locate(point: Array, weights: Array) -> tuple[Array, Array]:
    """How far into its weight a point falls, with the weights end to end, and whose that is."""
    if weights.size > 48:  # find the row first
        rows = jnp.pad(weights, (0, -weights.size % 16)).reshape(-1, 16)
        point, row = settle(_locate(point, rows.sum(1, dtype=weights.dtype)))
        point, place = _locate(point, rows[row])
        return point, jnp.minimum(16 * row + place, weights.size - 1)

    def step(last: tuple[Array, Array, Array], weight: Array) -> tuple[Any, None]:
        rest, into, arm = last[0] - weight, *last[1:]
        return (rest, jnp.where(rest > 0, rest, into), arm + (rest > 0)), None

    return lax.scan(step, (point, point, jnp.uint32(0)), weights[:-1], unroll=True)[0][1:]
