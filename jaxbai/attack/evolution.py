"""Gradients of the hard game by evolution strategies, which need nothing from the learner."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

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
    tried, keys, noise = perturb(key, parameters, pairs, spread)
    return combine(parameters, noise, jax.vmap(score)(keys, tried), spread)


@functools.partial(jax.jit, static_argnums=2)
def perturb(key: Array, parameters: Any, pairs: int, spread: ArrayLike) -> tuple[Any, Array, Array]:
    """Twice `pairs` parameters and their keys, and the noise that made the first half."""
    flat, unravel = ravel_pytree(parameters)
    noise_key, key = jax.random.split(key)
    noise = jax.random.normal(noise_key, (pairs, flat.size), flat.dtype)
    tried = jax.vmap(unravel)((flat + spread * jnp.concatenate([noise, -noise])).astype(flat.dtype))
    return tried, jnp.tile(jax.random.split(key, pairs), 2), noise


def combine(parameters: T, noise: Array, scores: Array, spread: ArrayLike) -> T:
    """The gradient that the scores of `perturb`'s parameters point to."""
    plus, minus = scores.reshape(2, -1)
    flat = (plus - minus) @ noise / (scores.size * spread)
    return ravel_pytree(parameters)[1](flat.astype(noise.dtype))
