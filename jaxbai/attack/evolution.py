"""Gradients of the hard game by evolution strategies, which need nothing from the learner."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

T = TypeVar("T")


def evolution_gradient(
    score: Callable[[Array, T], Array],
    key: Array,
    parameters: T,
    pairs: int = 64,
    spread: float = 0.1,
) -> T:
    """An unbiased gradient of the mean `score(key, parameters)`, blurred by normal noise.

    The noise has the size `spread`. Each of the `pairs` tries it with both signs on one key.

    >>> found = evolution_gradient(lambda key, x: 3 * x, jax.random.key(0), 1.0, pairs=10_000)
    >>> round(float(found))
    3
    """
    noise_key, key = jax.random.split(key)
    tried, noise = perturb(noise_key, parameters, pairs, spread)
    scores = jax.vmap(jax.vmap(score), (None, 0))(jax.random.split(key, pairs), tried)
    return combine(parameters, noise, scores, spread)


def perturb(key: Array, parameters: T, pairs: int, spread: ArrayLike) -> tuple[T, Array]:
    """[2, pairs] parameters, with noise added and subtracted, and that noise."""
    flat, unravel = ravel_pytree(parameters)
    noise = jax.random.normal(key, (pairs, flat.size), flat.dtype)
    tried = (flat + spread * jnp.stack([noise, -noise])).astype(flat.dtype)
    return jax.vmap(jax.vmap(unravel))(tried), noise


def combine(parameters: T, noise: Array, scores: Array, spread: ArrayLike) -> T:
    """The gradient that the [2, pairs] scores of `perturb`'s parameters point to."""
    flat = (scores[0] - scores[1]) @ noise / (scores.size * spread)
    return ravel_pytree(parameters)[1](flat.astype(noise.dtype))
