"""Counts of duels between pairs, and what several learners read from them."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbai.core.compiling import when
from jaxbai.core.updates import add
from jaxbai.dueling.protocol import Duel, Side

T = TypeVar("T")


class Tally(NamedTuple):
    """The duels between different arms."""

    won: Array  # [K, K] by i against j
    lost: Array  # [K, K] its transpose, so that both are read by rows

    @staticmethod
    def empty(size: int) -> "Tally":
        return Tally(jnp.zeros((size, size), int), jnp.zeros((size, size), int))

    def add(self, duel: Duel) -> "Tally":
        """Count one duel between two arms."""
        winner, loser = duel.result
        return Tally(
            add(self.won, (winner, loser), duel.count), add(self.lost, (loser, winner), duel.count)
        )

    def played(self, arm: Side) -> Array:
        """An arm's duels with each arm."""
        return self.won[arm] + self.lost[arm]

    def lead(self, arm: Side) -> Array:
        """An arm's wins less its losses, against each arm."""
        return self.won[arm] - self.lost[arm]

    def share(self, arm: Side) -> Array:
        """The share of its duels that an arm won against each arm; 1/2 if there were none."""
        played = self.played(arm).astype(float)
        return jnp.where(played > 0, self.won[arm] / played, 0.5)

    def behind(self, duel: Duel) -> tuple[Array, Array]:
        """The arms of a counted duel, from the one that trailed before it or trails now."""
        winner, loser = duel.result
        trailer = jnp.where(self.lead((winner, loser)) <= 0, winner, loser)
        return trailer, winner + loser - trailer


def learning(duel: Duel, learn: Callable[[T, Duel], T], known: T) -> T:
    """Learn from a duel, unless it is an arm's with itself, or a leap over such duels."""
    if duel.left is duel.right:
        return known
    return when(duel.left != duel.right, lambda known: learn(known, duel), known)


def certainty(won: Array, lost: Array) -> Array:
    """N (share - 1/2)², negative if it trails. Once α ln t passes it, the interval holds 1/2."""
    return (won - lost) * jnp.abs(won - lost) / (4 * (won + lost))


def safe_rounds(lead: Array, rounds: Array, width: ArrayLike) -> Array:
    """The most rounds s with `lead + s <= width * sqrt(rounds + s)`; negative if there is none.

    >>> int(safe_rounds(jnp.array(2.0), jnp.array(3), 2.5))  # 2 + 5 <= 2.5 * sqrt(8)
    5
    """
    square = jnp.square(width)
    spare = square * rounds - jnp.square(lead)
    root = jnp.sqrt(square * (square / 4 + rounds - lead))
    # Two forms of a quadratic's root, so that neither subtracts large numbers.
    slope = lead - square / 2
    return jnp.floor(jnp.where(slope > 0, spare / (root + slope), root - slope)).astype(int)


def duels_until(moment: Array, time: Array, limit: Array) -> Array:
    """How many duels from `time` on come before the real number `moment`, up to `limit`."""
    return jnp.clip(jnp.floor(moment) - time, 0, limit).astype(int)


def contests(margins: np.ndarray, duels: float) -> float:
    """About how many duels a confidence bound takes to tell the best arm from each rival."""
    if margins.min() <= 0:
        return duels
    return min(duels, np.log(duels + 1) * np.sum(0.5 / margins**2))


def leaps(margins: np.ndarray, duels: float) -> float:
    """About how many leaps it takes a lead to grow, when each may be as long as the lead."""
    return np.log(duels + 1) * np.sum(1 / np.maximum(np.abs(margins), (duels + 1) ** -0.5))
