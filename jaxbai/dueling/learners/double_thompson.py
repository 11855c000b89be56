"""Double Thompson Sampling (Wu and Liu 2016).

Of a posterior draw, mostly only its side of 1/2 is read, and that is one toss of a coin. A duel
tosses two rounds of coins, and if the leader wins all of its own, it duels itself. So the duel and
the coin of its first upset are drawn ahead, and the self-duels until then are a leap.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.binomial import beta_above_half
from jaxbai.core.checks import check_number
from jaxbai.core.draws import bits, derive, to_fraction, uniform
from jaxbai.core.kernels import settle
from jaxbai.core.records import record
from jaxbai.core.updates import add, put_both
from jaxbai.dueling.learners.choice import arms_of, by_weight, first, fractions, largest, total
from jaxbai.dueling.learners.tally import Tally, certainty, contests, duels_until, learning
from jaxbai.dueling.protocol import Duel, Leap, Problem, Room


class Posterior(NamedTuple):
    """What the duels show of arm i against arm j. Each table is [K, K]."""

    tally: Tally
    certainty: Array
    upset: Array  # the chance that j is the better
    log_density: Array  # for i < j, ln(2^-(a+b) / B(a, b)) of the posterior Beta(a, b)

    def add(self, duel: Duel) -> "Posterior":
        tally, pair = self.tally.add(duel), duel.result
        a, b = tally.won[pair] + 1.0, tally.lost[pair] + 1.0
        # The win moved 2^(1-a-b) / ((a+b-1) B(a, b)) of the posterior across 1/2.
        upper = jnp.minimum(*pair), jnp.maximum(*pair)
        log_density = add(self.log_density, upper, jnp.log1p((b - a + 1) / (2 * (a - 1))))
        gain, sure = 2 * jnp.exp(log_density[upper]) / (a + b - 1), certainty(a - 1, b - 1)
        own, other = settle(jnp.stack([self.upset[pair] - gain, self.upset[pair[::-1]] + gain]))
        tables = put_both(self.certainty, pair, sure, -sure), put_both(self.upset, pair, own, other)
        return Posterior(tally, *tables, log_density)


class Upset(NamedTuple):
    """The next duel that may be other than the leader's with itself."""

    leader: Array
    time: Array
    coin: Array  # the first of the 2K that it loses; -1 if nothing is known of them
    words: Array  # the key of the next such draw


class State(NamedTuple):
    posterior: Posterior
    next: Upset


@record
class DoubleThompson:
    """D-TS: both arms come from posterior draws, among the arms that confidence bounds allow."""

    alpha: float = 0.51

    def check(self) -> None:
        check_number("alpha", self.alpha, 0, strict=True)

    def init(self, key: Array, problem: Problem) -> State:
        none = jnp.zeros((problem.num_arms, problem.num_arms))
        even = Posterior(Tally.empty(len(none)), none, none + 0.5, none + math.log(1 / 4))
        unknown = Upset(jnp.uint32(0), none[0, 0], jnp.int32(-1), jax.random.key_data(key))
        return State(even, unknown)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        posterior, (leader, due, coin, _) = state
        arms, level = arms_of(posterior.upset), self.alpha * jnp.log(time.astype(float))

        def toss(arm: Array, start: int) -> Array:
            """The arms that beat this one, in the round of coins that begins at `start`."""
            place = start + arms.astype(jnp.int32)
            free = to_fraction(settle(bits(key, 1, place))) < posterior.upset[arm]
            return (arms != arm) & ((place == coin) | ((place > coin) & free))

        def by_tournament() -> Array:
            upper = (posterior.certainty >= -level).sum(1, dtype=jnp.int32)
            row, beat_leader = arms[:, None], toss(leader, 0)
            words = settle(bits(key, 2 + jnp.minimum(row, arms), jnp.maximum(row, arms)))
            wins = to_fraction(jnp.where(row < arms, words, ~words)) >= posterior.upset
            wins = jnp.where(arms == leader, beat_leader[:, None], wins)
            wins = jnp.where(row == leader, ~beat_leader, wins) & (row != arms)
            scores = jnp.where(upper == upper.max(), wins.sum(1, dtype=jnp.int32), -1)
            return by_weight(fractions(key)[0], scores == scores.max())

        def contest() -> tuple[Array, Array]:
            left = lax.cond(coin < arms.size, by_tournament, lambda: leader)
            above = toss(left, arms.size) & (posterior.certainty[left] >= -level)
            shapes = posterior.tally.lost[left] + 1, posterior.tally.won[left] + 1
            draws = above + beta_above_half(derive(key, 0, 1), above & (above.sum() > 1), *shapes)
            return left, jnp.where(above.any(), first(draws == largest(draws)), left)

        return lax.cond(time < due, lambda: (leader, leader), contest)

    def update(self, state: State, duel: Duel) -> State:
        posterior = learning(duel, Posterior.add, state.posterior)
        if duel.left is duel.right:  # a leap ends before the upset
            return state
        look_ahead = functools.partial(self._next_upset, posterior, duel)
        upset = lax.cond(duel.time >= state.next.time, look_ahead, lambda x: x, state.next)
        return State(posterior, upset)

    def _next_upset(self, posterior: Posterior, duel: Duel, last: Upset) -> Upset:
        """Draw it for the arm that leads in the latest duel's pair."""
        leader = jnp.where(posterior.certainty[duel.left, duel.right] >= 0, duel.left, duel.right)
        key = jax.random.wrap_key_data(last.words, impl="threefry2x32")
        chances = jnp.clip(posterior.upset[leader], 0, 1) * (arms_of(posterior.upset) != leader)
        coins = jnp.tile(chances, 2)
        firsts = lax.scan(lambda none, c: (none * (1 - c), none * c), jnp.ones(()), coins)[1]
        quiet = jnp.abs(jnp.log(uniform(key, 1)) / jnp.log1p(-jnp.minimum(total(firsts), 1)))
        coin = by_weight(fractions(key)[0], firsts).astype(jnp.int32)
        # Bounds only widen, so a leader with a chance against all stays a candidate.
        sure = (posterior.certainty[leader] >= -self.alpha * jnp.log(duel.time + 1.0)).all()
        time, coin = duel.time + 1 + jnp.where(sure, jnp.floor(quiet), 0), jnp.where(sure, coin, -1)
        return Upset(leader, time, coin, jax.random.key_data(derive(key, 2)))

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        return duels_until(state.next.time, time, limit)

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        return Leap(state.next.leader, state.next.leader, self.reach(state, time, room.duels))

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (200 + 20 * margins.size + 2 * margins.size**2) * contests(margins, duels)
