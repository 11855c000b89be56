"""Relative Upper Confidence Bound (Zoghi, Whiteson, Munos and de Rijke 2014, Algorithm 1)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_number
from jaxbai.core.compiling import when
from jaxbai.core.draws import uniform
from jaxbai.core.records import record
from jaxbai.core.updates import put
from jaxbai.dueling.learners.choice import any_of, arms_of, largest, smallest
from jaxbai.dueling.learners.tally import Tally, contests, duels_until
from jaxbai.dueling.protocol import ALL, Duel, Leap, Problem, Room, Side


class State(NamedTuple):
    tally: Tally
    doubt: Array  # [K] an arm is a candidate once α ln t reaches this
    best: Array  # [K] bool, the paper's set B of at most one arm
    leader: Array  # the latest duel's winner
    safety: Array  # the leader duels itself until α ln t reaches this


@record
class Rucb:
    """RUCB: an arm that may still be the winner duels its most hopeful rival."""

    alpha: float = 0.51

    def check(self) -> None:
        check_number("alpha", self.alpha, 0, strict=True)

    def init(self, key: Array, problem: Problem) -> State:
        size = problem.num_arms
        nobody = jnp.zeros(size, bool)
        return State(Tally.empty(size), jnp.zeros(size), nobody, jnp.uint32(0), jnp.zeros(()))

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        candidates, best = self._candidates(state, time)
        others = candidates & ~best
        take_best = best.any() & (~others.any() | (uniform(key, 2) < 0.5))
        left = any_of(key, jnp.where(take_best, best, others))
        rivals = self._rivals(state.tally, left, time)
        return left, jnp.where(rivals.any(), any_of(key, rivals, 1), left)

    def update(self, state: State, duel: Duel) -> State:
        def learn(state: State) -> State:
            tally = state.tally.add(duel)
            leader, trailer = duel.result[0], tally.behind(duel)[0]
            doubt = largest(jnp.where(tally.lead(trailer) < 0, tally.certainty(trailer), 0))
            margins = jnp.where(tally.lead(leader) > 0, tally.certainty(leader), 0)
            safety = smallest(jnp.where(arms_of(margins) == leader, jnp.inf, margins))
            return State(tally, put(state.doubt, trailer, doubt), state.best, leader, safety)

        state = state._replace(best=self._candidates(state, duel.time)[1])
        return when(duel.left != duel.right, learn, state)

    def _candidates(self, state: State, time: Array) -> tuple[Array, Array]:
        """The arms whose upper bounds all reach 1/2, or every arm if there is none; and B."""
        candidates = state.doubt <= self.alpha * jnp.log(time.astype(float))
        size = candidates.sum(dtype=jnp.int32)
        return candidates | (size == 0), candidates & (state.best | (size == 1))

    def _rivals(self, tally: Tally, arm: Side, time: Array) -> Array:
        """The other arms with the highest upper bound against an arm, if it reaches 1/2."""
        played, arms = tally.played(arm), arms_of(tally.won)
        radius = jnp.sqrt(self.alpha * jnp.log(time.astype(float)) / played)
        bounds = jnp.where(played > 0, tally.lost[arm] / played.astype(float) + radius, 2)
        bounds = jnp.where(arms == arms[arm, None], 0, bounds)
        return bounds >= jnp.maximum(largest(bounds), 0.5)[..., None]

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        return duels_until(jnp.exp(state.safety / self.alpha), time, limit)

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        return Leap(state.leader, state.leader, self.reach(state, time, room.duels))

    def expect(self, state: State, time: Array) -> Array:
        return self._candidates(state, time)[0][:, None] & self._rivals(state.tally, ALL, time)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (150 + 5 * margins.size) * contests(margins / (2 * self.alpha) ** 0.5, duels)
