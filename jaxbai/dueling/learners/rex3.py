"""REX3 (Gajane, Urvoy and Clérot 2015)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_number
from jaxbai.core.compiling import when
from jaxbai.core.records import record
from jaxbai.core.updates import add, put
from jaxbai.dueling.learners.choice import by_weight, fractions, total
from jaxbai.dueling.protocol import Duel, Problem


class State(NamedTuple):
    logs: Array  # [K] of the weights, which may themselves round to 0 and yet come back
    weights: Array  # [K]
    chances: Array  # [K] for the next duel
    gamma: Array


@record
class Rex3:
    """REX3: exponential weights, mixed with a share `gamma` of uniform exploration.

    By default `gamma` is the paper's min(1/2, sqrt(K ln K / (e G))), with G = T / 2.
    """

    gamma: float | None = None

    def check(self) -> None:
        if self.gamma is not None:
            check_number("gamma", self.gamma, 1e-9, 1)

    def init(self, key: Array, problem: Problem) -> State:
        size, horizon = problem
        tuned = jnp.minimum(0.5, jnp.sqrt(size * math.log(size) / (math.e / 2 * horizon)))
        gamma = jnp.asarray(tuned if self.gamma is None else self.gamma, float)
        return State(jnp.zeros(size), jnp.ones(size), jnp.full(size, 1 / size, float), gamma)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        left, right = (by_weight(fraction, state.chances) for fraction in fractions(key))
        return left, right

    def update(self, state: State, duel: Duel) -> State:
        logs, weights, chances, gamma = state
        step = gamma * (2 * duel.won - 1) * (duel.left != duel.right) / (2 * chances.size)
        for arm, gain in ((duel.left, step), (duel.right, -step)):
            logs = add(logs, arm, gain / chances[arm])
            weights = put(weights, arm, jnp.exp(logs[arm]))

        def rescale(known: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            logs = known[0] - jnp.log(known[2])
            return logs, jnp.exp(logs), total(jnp.exp(logs))

        mass = total(weights)
        logs, weights, mass = when((mass < 1e-9) | (mass > 1e9), rescale, (logs, weights, mass))
        return State(logs, weights, (1 - gamma) / mass * weights + gamma / chances.size, gamma)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (50 + 2 * margins.size) * duels
