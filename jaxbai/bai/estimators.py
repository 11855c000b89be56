"""The trimmed mean, and what a plan does to the samples that it reads."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbai.core.checks import check_number
from jaxbai.core.exact import exact


def trimmed_count(pulls: int, trim: float) -> int:
    """floor(αn), the number of samples dropped at each end. A trim of 0.5 is the median."""
    check_number("trim", trim, 0, 0.5, hint="It is the share dropped at each end.")
    return min(math.floor(exact(trim) * pulls), (pulls - 1) // 2)


def trimmed_mean(samples: ArrayLike, trim: float = 0.49) -> Array:
    """Sort the last axis, drop floor(αn) samples at each end and average the rest.

    >>> float(trimmed_mean(jnp.array([9e9, 1.0, 3.0, -7.0]), trim=0.25))
    2.0
    """
    ordered = jnp.sort(jnp.asarray(samples))
    pulls = ordered.shape[-1]
    trimmed = trimmed_count(pulls, trim)
    return jnp.mean(ordered[..., trimmed : pulls - trimmed], axis=-1)


def edited(clean: Array, pulls: Array, place: Array, count: Array, value: Array) -> Array:
    """An arm's sorted samples at `place`, once `count` of its lowest have become `value`.

    A negative count edits the highest. `clean` holds the samples, ascending.
    Removing samples shifts the places of the rest, and inserting the value shifts them back, so
    each place holds the value or one of two clean samples. No second sort is needed.
    """
    removed_low, removed_high = jnp.maximum(count, 0), jnp.maximum(-count, 0)
    size = jnp.abs(count)
    floor = jnp.where(place >= size, clean.take(place - removed_high, mode="clip"), -jnp.inf)
    ceiling = jnp.where(place < pulls - size, clean.take(place + removed_low, mode="clip"), jnp.inf)
    return jnp.clip(value, floor, ceiling)
