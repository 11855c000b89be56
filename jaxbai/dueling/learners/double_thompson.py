"""Double Thompson Sampling (Wu and Liu 2016)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.binomial import beta
from jaxbai.core.checks import check_number
from jaxbai.core.draws import bits, derive, to_fraction
from jaxbai.core.records import record
from jaxbai.dueling.learners.choice import any_of, arms_of, first, largest
from jaxbai.dueling.learners.tally import Tally
from jaxbai.dueling.protocol import Duel, Problem


class State(NamedTuple):
    tally: Tally
    doubt: Array  # [K, K] i's upper bound against j reaches 1/2 once α ln t reaches this
    belief: Array  # [K, K] the posterior chance that i beats j more often than not
    log_density: Array  # [K, K] ln(2^-(a+b) / B(a, b)) for the posterior Beta(a, b)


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
            coins = to_fraction(bits(key, jnp.minimum(row, arms), jnp.maximum(row, arms) + 2))
            beats = jnp.where(row < arms, coins, 1 - coins) < state.belief
            scores = jnp.where(candidates, (beats & (row != arms)).sum(1, dtype=jnp.int32), -1)
            return any_of(key, scores == scores.max())

        left = lax.cond(candidates.sum() > 1, by_posterior, lambda: first(candidates))
        uncertain, won = hopeful[left] & (arms != left), state.tally.won[left]
        shapes = (state.tally.played[left] - won + 1) * uncertain, (won + 1) * uncertain
        chances = jnp.where(uncertain, beta(derive(key, 0, 1), *shapes), 0.5 * (arms == left))
        return left, first(chances == largest(chances))

    def update(self, state: State, duel: Duel) -> State:
        tally, doubt, belief, log_density = state.tally.add(duel), *state[1:]
        winner = jnp.where(duel.won > 0, duel.left, duel.right)
        loser = duel.left + duel.right - winner
        # The posterior was Beta(a, b); a win adds 2^-(a+b) / (a B(a, b)) to its mass above 1/2.
        a, b = jnp.maximum(tally.won[winner, loser], 1.0), tally.won[loser, winner] + 1.0
        mass = belief[winner, loser] + jnp.exp(log_density[winner, loser]) / a
        density = log_density[winner, loser] + jnp.log1p((b - a) / (2 * a))
        for i, j, share in ((winner, loser, mass), (loser, winner, 1 - mass)):
            doubt = doubt.at[i, j].set((tally.lead((i, j)) < 0) * tally.certainty((i, j)))
            belief, log_density = belief.at[i, j].set(share), log_density.at[i, j].set(density)
        return State(tally, doubt, belief, log_density)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (200 + 100 * margins.size + margins.size**2) * duels
