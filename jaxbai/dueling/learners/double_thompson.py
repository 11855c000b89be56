"""Double Thompson Sampling (Wu and Liu 2016)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.binomial import beta
from jaxbai.core.checks import check_number
from jaxbai.core.compiling import when
from jaxbai.core.draws import bits, derive, to_fraction
from jaxbai.core.records import record
from jaxbai.core.updates import add, put
from jaxbai.dueling.learners.choice import any_of, arms_of, first, largest
from jaxbai.dueling.learners.tally import Tally
from jaxbai.dueling.protocol import Duel, Problem


class State(NamedTuple):
    tally: Tally
    doubt: Array  # [K, K] i's upper bound against j reaches 1/2 once α ln t reaches this
    belief: Array  # [K, K] for i < j, the posterior chance that i is the better
    log_density: Array  # [K, K] for i < j, ln(2^-(a+b) / B(a, b)) for the posterior Beta(a, b)


@record
class DoubleThompson:
    """D-TS: both arms come from posterior draws, among the arms that confidence bounds allow."""

    alpha: float = 0.51

    def check(self) -> None:
        check_number("alpha", self.alpha, 0, strict=True)

    def init(self, key: Array, problem: Problem) -> State:
        zeros = jnp.zeros((problem.num_arms, problem.num_arms))
        return State(Tally.empty(len(zeros)), zeros, zeros + 0.5, zeros + math.log(1 / 4))

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        arms, hopeful = (
            arms_of(state.doubt),
            state.doubt <= self.alpha * jnp.log(time.astype(float)),
        )
        upper = hopeful.sum(1, dtype=jnp.int32)
        candidates = upper == upper.max()

        def by_posterior() -> Array:
            # Of a pair's draw only its side of 1/2 is read, and that is one toss of a coin.
            row = arms[:, None]
            beats = to_fraction(bits(key, row, arms + 2)) < state.belief
            beats = (beats & (row < arms)) | (~beats.T & (row > arms))
            scores = jnp.where(candidates, beats.sum(1, dtype=jnp.int32), -1)
            return any_of(key, scores == scores.max())

        left = lax.cond(candidates.sum() > 1, by_posterior, lambda: first(candidates))
        uncertain, won = hopeful[left] & (arms != left), state.tally.won[left]
        shapes = (state.tally.lost[left] + 1) * uncertain, (won + 1) * uncertain
        chances = jnp.where(uncertain, beta(derive(key, 0, 1), *shapes), 0.5 * (arms == left))
        return left, first(chances == largest(chances))

    def update(self, state: State, duel: Duel) -> State:
        def learn(state: State) -> State:
            tally, (winner, loser) = state.tally.add(duel), duel.result
            pair, behind = (
                (jnp.minimum(winner, loser), jnp.maximum(winner, loser)),
                tally.behind(duel),
            )
            # The posterior is now Beta(a, b); the win moved 2^(1-a-b) / ((a+b-1) B(a, b)) of it.
            a, b = tally.won[winner, loser] + 1.0, tally.lost[winner, loser] + 1.0
            log_density = add(state.log_density, pair, jnp.log1p((b - a + 1) / (2 * (a - 1))))
            gain = 2 * jnp.exp(log_density[pair]) / (a + b - 1)
            belief = add(state.belief, pair, jnp.where(winner < loser, gain, -gain))
            return State(
                tally, put(state.doubt, behind, tally.certainty(behind)), belief, log_density
            )

        return when(duel.left != duel.right, learn, state)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (200 + 100 * margins.size + margins.size**2) * duels
