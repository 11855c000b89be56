"""Relative Upper Confidence Bound (Zoghi, Whiteson, Munos and de Rijke 2014, Algorithm 1)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_number
from jaxbai.core.records import record
from jaxbai.core.updates import add, put, put_both
from jaxbai.dueling.learners.choice import arms_of, by_weight, fractions, largest, smallest
from jaxbai.dueling.learners.tally import certainty, contests, duels_until, learning
from jaxbai.dueling.protocol import ALL, Duel, Leap, Problem, Room, Side


class Pairs(NamedTuple):
    """What the duels show of arm i against arm j. Each table is [K, K]."""

    wins: Array
    lost: Array  # the share that i lost; 2 if they have not met, and 0 on the diagonal
    spread: Array  # one over the root of their duels, or 0
    certainty: Array

    def add(self, duel: Duel) -> "Pairs":
        pair = duel.result
        wins = add(self.wins, pair, 1)
        won, lost = wins[pair].astype(float), wins[pair[::-1]].astype(float)
        each, sure = 1 / (won + lost), certainty(won, lost)
        return Pairs(
            wins,
            put_both(self.lost, pair, lost * each, won * each),
            put_both(self.spread, pair, jnp.sqrt(each), jnp.sqrt(each)),
            put_both(self.certainty, pair, sure, -sure),
        )


class State(NamedTuple):
    pairs: Pairs
    doubt: Array  # [K] an arm is a candidate once α ln t reaches this
    best: Array  # [K] bool, the paper's set B of at most one arm
    leader: Array  # the latest duel's winner


@record
class Rucb:
    """RUCB: an arm that may still be the winner duels its most hopeful rival."""

    alpha: float = 0.51

    def check(self) -> None:
        check_number("alpha", self.alpha, 0, strict=True)

    def init(self, key: Array, problem: Problem) -> State:
        size = problem.num_arms
        none = jnp.zeros((size, size))
        pairs = Pairs(none.astype(int), 2 - 2 * jnp.eye(size), none, none)
        return State(pairs, none[0], jnp.zeros(size, bool), jnp.uint32(0))

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        (candidates, best), (one, other) = self._candidates(state, time), fractions(key)
        half = jnp.maximum(candidates.sum(dtype=jnp.int32) - 1, 1)  # B weighs as much as the rest
        left = by_weight(one, jnp.where(best, half, candidates))
        rivals = self._rivals(state.pairs, left, time)
        return left, jnp.where(rivals.any(), by_weight(other, rivals), left)

    def update(self, state: State, duel: Duel) -> State:
        def learn(state: State, duel: Duel) -> State:
            pairs, (winner, loser) = state.pairs.add(duel), duel.result
            trailer = jnp.where(pairs.certainty[winner, loser] <= 0, winner, loser)
            doubt = largest(jnp.maximum(-pairs.certainty[trailer], 0))
            return State(pairs, put(state.doubt, trailer, doubt), state.best, winner)

        state = state._replace(best=self._candidates(state, duel.time)[1])
        return learning(duel, learn, state)

    def _level(self, time: Array) -> Array:
        return self.alpha * jnp.log(time.astype(float))

    def _candidates(self, state: State, time: Array) -> tuple[Array, Array]:
        """The arms whose upper bounds all reach 1/2, or every arm if there is none; and B."""
        candidates = state.doubt <= self._level(time)
        size = candidates.sum(dtype=jnp.int32)
        return candidates | (size == 0), candidates & (state.best | (size == 1))

    def _rivals(self, pairs: Pairs, arm: Side, time: Array) -> Array:
        """The other arms with the highest upper bound against an arm, if it reaches 1/2."""
        bounds = pairs.lost[arm] + jnp.sqrt(self._level(time)) * pairs.spread[arm]
        return bounds >= jnp.maximum(largest(bounds), 0.5)[..., None]

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        """The leader duels itself until α ln t reaches its least certainty."""
        leads = jnp.maximum(state.pairs.certainty[state.leader], 0)
        safety = smallest(jnp.where(arms_of(leads) == state.leader, jnp.inf, leads))
        duels = duels_until(jnp.exp(safety / self.alpha), time, limit)
        return jnp.where(safety > 0, duels, -8)

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        return Leap(state.leader, state.leader, self.reach(state, time, room.duels))

    def expect(self, state: State, time: Array) -> Array:
        return self._candidates(state, time)[0][:, None] & self._rivals(state.pairs, ALL, time)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (100 + 2 * margins.size) * contests(margins / (2 * self.alpha) ** 0.5, duels)
