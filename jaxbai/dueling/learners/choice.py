"""Choosing one arm, in forms that XLA turns into vector code inside a loop."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.draws import uniform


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


@jax.custom_batching.custom_vmap
def running_total(weights: Array) -> Array:
    """The cumulative sum of [K] weights."""
    return lax.scan(lambda s, w: (s + w, s + w), jnp.zeros((), weights.dtype), weights)[1]


@running_total.def_vmap
def _running_totals(size: int, batched: list[bool], weights: Array) -> tuple[Array, bool]:
    return jnp.cumsum(weights, -1), True


def by_weight(key: Array, totals: Array, stream: int = 0) -> Array:
    """A random arm, given the running total of the weights. A key's streams are independent."""
    return jnp.sum(totals[:-1] < uniform(key, stream) * totals[-1], dtype=jnp.uint32)


def any_of(key: Array, mask: Array, stream: int = 0) -> Array:
    """A uniform choice among a mask."""
    return by_weight(key, running_total(mask.astype(jnp.int32)), stream)
