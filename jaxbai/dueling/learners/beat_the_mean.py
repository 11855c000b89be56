"""Beat the Mean, in its online setting (Yue and Joachims 2011)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.checks import check_flag, check_number
from jaxbai.core.records import record
from jaxbai.core.updates import add
from jaxbai.dueling.learners.choice import arms_of, by_weight, first, fractions, largest, smallest
from jaxbai.dueling.learners.tally import leaps, safe_rounds
from jaxbai.dueling.protocol import ALL, FIELD, Duel, Leap, Problem, Room, Side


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
        one, other = fractions(key)
        left = by_weight(one, state.active & (state.played == _fewest(state)))
        return left, by_weight(other, self.field(state, left))

    def update(self, state: State, duel: Duel) -> State:
        _, left, right, count, won = duel
        if right is FIELD:  # an arm can leave only once the right arms are known
            return state._replace(played=state.played + count, won=state.won + won)
        pairs = (
            add(state.pair_played, (left, right), count),
            add(state.pair_won, (left, right), won),
        )

        def among(active: Array) -> State:
            played, won = ((table * active).sum(1) for table in pairs)
            return State(active, *pairs, played, won, state.width)

        worst, _, leaves = _standing(among(state.active))
        return among(state.active & ~(leaves & (arms_of(state.won) == worst)))

    def field(self, state: State, left: Side = ALL) -> Array:
        """The right arms that a left arm may meet."""
        arms, alone = arms_of(state.won), state.active.sum() == 1
        return state.active & (self.self_duels | alone | (arms != arms[left, None]))

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        return jnp.where(
            _standing(state)[2], 0, jnp.maximum(_rounds(state, limit) * state.active.sum(), 1)
        )

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        """Whole rounds in which no arm can leave; failing that, one duel."""
        watched = (room.watched & state.active & state.active[:, None]).any()
        rounds = _rounds(
            state, jnp.where(watched, jnp.minimum(room.duels, room.contests), room.duels)
        )
        lefts = state.active * jnp.maximum(_fewest(state) + rounds - state.played, 0)
        one = arms_of(lefts) == self.select(key, state, time)[0]
        return Leap(ALL, FIELD, jnp.where(rounds > 0, lefts, one))

    def expect(self, state: State, time: Array) -> Array:
        return state.active[:, None] & state.active

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (300 + 40 * margins.size) * leaps(margins, duels)


def _fewest(state: State) -> Array:
    return jnp.where(state.active, state.played, jnp.iinfo(state.played.dtype).max).min()


def _standing(state: State) -> tuple[Array, Array, Array]:
    """The active arm with the lowest score, how far it trails the highest, and if it must leave."""
    scores = jnp.where(state.played > 0, state.won.astype(float) / state.played, 0.5)
    lowest = smallest(jnp.where(state.active, scores, 1))
    spread = largest(scores * state.active) - lowest
    leaves = spread * jnp.sqrt(_fewest(state).astype(float)) >= state.width
    return first(state.active & (scores == lowest)), spread, leaves


def _rounds(state: State, limit: Array) -> Array:
    """How far the fewest duels can rise, in `limit` duels, with no arm leaving before the last."""
    fewest, size = _fewest(state), state.active.sum()
    safe = safe_rounds(_standing(state)[1] * fewest, fewest, state.width)
    return jnp.where(size == 1, limit, jnp.clip(safe, 0, limit // size))
