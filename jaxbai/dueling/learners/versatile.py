"""Versatile-DB (Saha and Gaillard 2022), on Tsallis-INF (Zimmert and Seldin 2021)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.records import record
from jaxbai.dueling.learners.choice import arms_of, by_weight, fractions, smallest, total
from jaxbai.dueling.protocol import Duel, Problem


class State(NamedTuple):
    """One row for the left arm's learner, and one for the right's."""

    losses: Array  # [2, K] importance-weighted, less the row's smallest
    depth: Array  # [2] how far the normaliser lies below the smallest loss, over sqrt(t)
    weights: Array  # [2, K] for the next duel


@record
class Versatile:
    """Versatile-DB: two Tsallis-INF learners, with η = 2 / sqrt(t), choose one arm each."""

    def init(self, key: Array, problem: Problem) -> State:
        size = problem.num_arms
        return State(
            jnp.zeros((2, size)),
            jnp.full(2, size**0.5, float),
            jnp.full((2, size), 1 / size, float),
        )

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        left, right = map(by_weight, fractions(key), state.weights)
        return left, right

    def update(self, state: State, duel: Duel) -> State:
        # Only the loser's learner suffers a loss.
        side, arm = duel.won.astype(jnp.uint32), duel.result[1]
        loss = 1 / state.weights[side, arm]
        losses = state.losses + loss * (
            (jnp.arange(2)[:, None] == side) & (arms_of(state.losses) == arm)
        )
        losses -= smallest(losses)[:, None]
        return State(losses, *normalise(losses * lax.rsqrt(duel.time + 1.0), state.depth))

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (100 + 3 * margins.size) * duels


def normalise(losses: Array, depth: Array) -> tuple[Array, Array]:
    """Find the depth at which the weights 1 / (loss + depth)² sum to 1.

    The sum's inverse square root is concave and nearly linear in the depth, so Newton's method on
    it lands below the root, which is at least 1, and then rises to it.
    """

    def step(last: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        roots = 1 / (losses + last[0][:, None])
        weights = roots**2
        mass, slope = total(weights), total(weights * roots)
        depth = jnp.maximum(last[0] + mass * (jnp.sqrt(mass) - 1) / slope, 1)
        # After a small step, the weights follow from their slopes, each within 1e-6 of itself.
        change = depth - last[0]
        return (
            depth,
            weights * (1 - 2 * change[:, None] * roots),
            (jnp.abs(change) > 5e-4 * depth).any(),
        )

    return lax.while_loop(lambda last: last[2], step, (depth, losses, jnp.array(True)))[:2]
