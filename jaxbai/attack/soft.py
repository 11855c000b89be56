"""Smooth stand-ins for counts, rankings and choices. Each turns hard as its temperature falls."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.core.selection import bracket

_DUST = 1e-4  # 1.4 * 20 is 28, whatever float32 says


def ceil(value: Array, temperature: ArrayLike) -> Array:
    """Rises to the next whole number within about `temperature` of the last; at 1, nearly linear.

    >>> [round(float(ceil(jnp.array(x), 0.01)), 3) for x in (2.0, 2.2, 3.0)]
    [2.0, 3.0, 3.0]
    """
    whole = jnp.floor(value - _DUST)
    return whole + jnp.expm1((whole + _DUST - value) / temperature) / jnp.expm1(-1 / temperature)


def floor(value: Array, temperature: ArrayLike) -> Array:
    """The mirror image of `ceil`."""
    return -ceil(-value, temperature)


def top(scores: Array, weights: Array, total: ArrayLike, temperature: ArrayLike) -> Array:
    """The share of each entry that is taken, from the highest score down, to fill `total` weight.

    It is a sigmoid around a threshold. If the weights fall short of the total, all is taken.

    >>> top(jnp.array([1.0, 3.0, 2.0]), jnp.ones(3), 1.5, 0.01).round(2).tolist()
    [0.0, 1.0, 0.5]
    """
    scaled = scores / temperature

    def excess(threshold: Array, scaled: Array, weights: Array, total: ArrayLike) -> Array:
        return jnp.sum(weights * jax.nn.sigmoid(scaled - threshold)) - total

    fixed = lax.stop_gradient((scaled, weights, jnp.asarray(total)))

    ends = fixed[0].min() - 40, fixed[0].max() + 40
    halvings = jnp.finfo(scaled.dtype).nmant + 1
    threshold = bracket(lambda middle: excess(middle, *fixed) > 0, *ends, halvings)[1]
    # The threshold's gradient follows from the excess staying zero.
    taken = jax.nn.sigmoid(fixed[0] - threshold)
    slope, gap = jnp.sum(fixed[1] * taken * (1 - taken)), excess(threshold, scaled, weights, total)
    moves = (fixed[1].sum() > fixed[2]) & (slope > 1e-4)
    threshold += jnp.where(moves, gap - lax.stop_gradient(gap), 0) / jnp.where(moves, slope, 1)
    return jax.nn.sigmoid(scaled - threshold)


def choose(gumbels: Array, chances: Array, temperature: ArrayLike) -> Array:
    """A nearly one-hot draw along the last axis, given standard Gumbel noise."""
    return jax.nn.softmax((jnp.log(chances + 1e-30) + gumbels) / temperature)


def toss(logistics: Array, chance: Array, temperature: ArrayLike) -> Array:
    """Nearly 1 with this chance and otherwise nearly 0, given standard logistic noise."""
    odds = jnp.log(chance + 1e-12) - jnp.log(1 - chance + 1e-12)
    return jax.nn.sigmoid((odds + logistics) / temperature)
