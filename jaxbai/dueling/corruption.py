"""What an adversary's rule does to a stretch of duels, and what it costs.

Under one rule the duels are independent, so the learner can be shown outcomes from one matrix of
chances. The flips behind them are drawn afterwards, given what was shown.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbai.core.binomial import binomial
from jaxbai.core.draws import threefry, to_fraction


class Odds(NamedTuple):
    """The law of each duel in a stretch."""

    flipped: Array  # [K, K] the chance that i beats j and the outcome is flipped
    shown: Array  # [K, K] the chance that the learner is told that i beat j
    watched: Array  # [K, K] bool, the pairs that can be flipped

    @staticmethod
    def of(true: Array, flipped: Array) -> "Odds":
        return Odds(flipped, true - flipped + flipped.T, flipped + flipped.T > 0)


def _coins(key: Array, size: int) -> tuple[Array, Array]:
    """Two symmetric [K, K] tables of uniform numbers."""
    row, column = jnp.ogrid[:size, :size]
    first, second = threefry(key, jnp.minimum(row, column), jnp.maximum(row, column))
    return to_fraction(first), to_fraction(second)


def outcomes(key: Array, preferences: Array) -> Array:
    """[K, K] bool: whether i beats j in one duel."""
    upper = jnp.triu(jnp.ones(preferences.shape, bool), 1)
    won = _coins(key, len(preferences))[0] < preferences
    return (upper & won) | (upper & ~won).T


def realise(key: Array, preferences: Array, flip: Array, affordable: Array) -> Odds:
    """Settle one duel for all pairs. Flips are made row by row while they are `affordable`."""
    size, won = len(preferences), outcomes(key, preferences)
    wanted = won & (_coins(key, size)[1] < flip)
    made = wanted & (jnp.cumsum(wanted, dtype=jnp.int32).reshape(size, size) <= affordable)
    return Odds.of(jnp.where(jnp.eye(size, dtype=bool), 0.5, won).astype(float), made.astype(float))


def flips(key: Array, odds: Odds, wins: Array, duels: Array) -> Array:
    """[K, K] flips, each counted on one side of the diagonal, given the `wins` that were shown.

    In `duels` duels the adversary paid for every pair, whether it was played or not.
    """
    unplayed = jnp.triu(jnp.maximum(duels - wins - wins.T, 0), 1)
    forged = jnp.where(odds.flipped.T > 0, odds.flipped.T / odds.shown, 0)
    chances = jnp.stack([forged, odds.flipped + odds.flipped.T])
    return binomial(key, jnp.stack([wins, unplayed]), chances).sum(0)
