"""REX3 (Gajane, Urvoy and Clérot 2015)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_number
from jaxbai.core.records import record
from jaxbai.core.updates import add
from jaxbai.dueling.learners.choice import by_weight, running_total, smallest, total
from jaxbai.dueling.protocol import Duel, Problem


class State(NamedTuple):
    deficits: Array  # [K] each arm's log-weight below the largest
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
        return State(jnp.zeros(size), jnp.full(size, 1 / size, float), gamma)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        totals = running_total(state.chances)
        return by_weight(key, totals), by_weight(key, totals, 1)

    def update(self, state: State, duel: Duel) -> State:
        deficits, chances, gamma = state
        step = gamma * (2 * duel.won - 1) * (duel.left != duel.right) / (2 * chances.size)
        deficits = add(deficits, duel.left, -step / chances[duel.left])
        deficits = add(deficits, duel.right, step / chances[duel.right]) + 1  # not negative
        deficits -= smallest(deficits)
        weights = jnp.exp(-deficits)
        return State(deficits, (1 - gamma) * weights / total(weights) + gamma / chances.size, gamma)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (80 + 5 * margins.size) * duels
