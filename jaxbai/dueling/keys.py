"""A trial's random keys: one for each purpose, addressed by the number of duels so far."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.core.draws import derive


class Keys(NamedTuple):
    """The purposes. No key serves twice at one time."""

    seats: Array
    init: Array
    rule: Array
    nature: Array  # the outcomes of all pairs in one duel
    flips: Array
    select: Array
    outcome: Array  # of the pair that is played
    leap: Array
    wins: Array  # in a leap
    pairs: Array  # of duels against the field

    @staticmethod
    def of(key: Array) -> "Keys":
        return Keys(*derive(key, jnp.arange(len(Keys._fields))))


def at(key: Array, time: Array) -> Array:
    """The key for one time. It costs nothing, since Threefry needs its keys only to differ."""
    words = jnp.stack([time, time >> 16 >> 16]).astype(jnp.uint32)
    return jax.random.wrap_key_data(jax.random.key_data(key) + words, impl="threefry2x32")
