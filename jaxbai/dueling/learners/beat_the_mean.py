"""Beat the Mean, in its online setting (Yue and Joachims 2011)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.binomial import multinomial
from jaxbai.core.checks import check_flag, check_number
from jaxbai.core.records import record
from jaxbai.dueling.learners.choice import any_of, arms_of, first, largest, smallest
from jaxbai.dueling.learners.tally import leaps, safe_rounds
from jaxbai.dueling.protocol import ALL, Duel, Leap, Problem, Room, Side


class State(NamedTuple):
    active: Array  # [K] bool
    pair_played: Array  # [K, K] by left and right arm
    pair_won: Array  # [K, K] by the left arm
    played: Array  # [K] as the left arm, against active arms
    won: Array  # [K]
    width: Array  # scores that differ by width / sqrt(n) are told apart


@record
class BeatTheMean:
    """Beat-the-Mean: each arm duels random active arms, and the worst leaves once it is known.

    The confidence radius is `radius` `gamma`² sqrt(ln(2TK) / n).
    """

    gamma: float = 1.0
    radius: float = 3.0
    self_duels: bool = True

    def check(self) -> None:
        check_number("gamma", self.gamma, 1, 1000)
        check_number("radius", self.radius, 1e-3, 1000)
        check_flag("self_duels", self.self_duels)

    def init(self, key: Array, problem: Problem) -> State:
        size = problem.num_arms
        pairs, arms = jnp.zeros((size, size), int), jnp.zeros(size, int)
        width = 2 * self.radius * self.gamma**2 * jnp.sqrt(jnp.log(2.0 * size * problem.horizon))
        return State(jnp.ones(size, bool), pairs, pairs, arms, arms, width)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        left = any_of(key, state.active & (state.played == _fewest(state)))
        return left, any_of(key, self._rights(state, left), 1)

    def update(self, state: State, duel: Duel) -> State:
        _, left, right, count, won = duel
        state = state._replace(
            pair_played=state.pair_played.at[left, right].add(count),
            pair_won=state.pair_won.at[left, right].add(won),
            played=state.played.at[left].add(jnp.atleast_1d(count).sum(-1)),
            won=state.won.at[left].add(jnp.atleast_1d(won).sum(-1)),
        )
        worst, spread = _standing(state)
        leaves = spread * jnp.sqrt(_fewest(state).astype(float)) >= state.width
        return state._replace(
            active=state.active & ~(leaves & (arms_of(state.won) == worst)),
            played=state.played - leaves * state.pair_played[:, worst],
            won=state.won - leaves * state.pair_won[:, worst],
        )

    def _rights(self, state: State, left: Side) -> Array:
        arms = arms_of(state.won)
        return state.active & (self.self_duels | (arms != arms[left, None]) | _settled(state))

    def _rounds(self, state: State, limit: Array) -> Array:
        """How far the fewest duels can rise with no arm leaving before the last of them."""
        fewest = _fewest(state)
        safe = safe_rounds(_standing(state)[1] * fewest, fewest, state.width)
        return jnp.where(_settled(state), limit, jnp.clip(safe, 0, limit // state.active.sum()))

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        rounds, size = self._rounds(state, limit), state.active.sum()
        return jnp.where(rounds * size > size**2 + state.won.size**2 // 16, rounds * size, 0)

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        limit = jnp.where(_settled(state), room.duels, jnp.minimum(room.duels, room.contests))
        lefts = state.active * jnp.maximum(
            _fewest(state) + self._rounds(state, limit) - state.played, 0
        )
        return Leap(ALL, ALL, multinomial(key, lefts, self._rights(state, ALL)))

    def expect(self, state: State, time: Array) -> Array:
        return state.active[:, None] & state.active

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (500 + 20 * margins.size**2) * leaps(margins, duels)


def _settled(state: State) -> Array:
    return state.active.sum() == 1


def _fewest(state: State) -> Array:
    return jnp.where(state.active, state.played, jnp.iinfo(state.played.dtype).max).min()


def _standing(state: State) -> tuple[Array, Array]:
    """The active arm with the lowest score, and how far it is behind the highest."""
    scores = jnp.where(state.played > 0, state.won.astype(float) / state.played, 0.5)
    lowest = smallest(jnp.where(state.active, scores, 1))
    return first(state.active & (scores == lowest)), largest(scores * state.active) - lowest
