"""Relative Minimum Empirical Divergence (Komiyama, Honda, Kashima and Nakagawa 2015)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import xlog1py
from jax.typing import ArrayLike

from jaxbai.core.checks import check_number
from jaxbai.core.compiling import when
from jaxbai.core.records import record
from jaxbai.core.updates import put
from jaxbai.dueling.learners.choice import arms_of, first, first_smallest, smallest, total
from jaxbai.dueling.learners.tally import Tally, contests, duels_until, learning
from jaxbai.dueling.protocol import Duel, Leap, Problem, Room


class Evidence(NamedTuple):
    """The duels so far, and how far they speak against each arm."""

    tally: Tally
    against: Array  # [K, K] N d(share, 1/2) where i trails j, and otherwise 0
    divergence: Array  # [K] its row sums: the paper's I

    @staticmethod
    def empty(size: int) -> "Evidence":
        return Evidence(Tally.empty(size), jnp.zeros((size, size)), jnp.zeros(size))

    def add(self, duel: Duel) -> "Evidence":
        tally = self.tally.add(duel)
        pair = tally.behind(duel)
        won, lost = tally.won[pair].astype(float), tally.lost[pair].astype(float)
        tilt = (won - lost) / (won + lost)
        against = put(self.against, pair, xlog1py(won, tilt) + xlog1py(lost, -tilt))
        return Evidence(tally, against, put(self.divergence, pair[0], total(against[pair[0]])))

    @property
    def leader(self) -> Array:
        return first_smallest(self.divergence)

    def opponents(self, arm: Array) -> Array:
        """The arms that this one has not beaten."""
        return (self.tally.lead(arm) <= 0) & (arms_of(self.divergence) != arm)

    def cheapest(self, arm: Array) -> Array:
        """The arm that rules this one out for the least regret; the leader if none beats it."""
        chances, against = self.tally.share(self.leader), self.against[arm]
        regret = jnp.maximum(chances[arm] + chances - 1, 0.01)  # the floor of the authors' code
        costs = jnp.where(against > 0, regret * self.tally.played(arm) / against, jnp.inf)
        return jnp.where((against > 0).any(), first_smallest(costs), self.leader)


class State(NamedTuple):
    evidence: Evidence
    early: Evidence | None  # of the first phase alone, for RMED2FH
    fewest: Array  # [K] each arm's fewest duels with another
    remaining: Array  # [K] bool, the arms yet to be played in this loop
    following: Array  # [K] bool, those of the next loop
    fresh: Array  # whether the loop has yet to begin
    horizon: Array


@record
class Rmed1:
    """RMED1: each plausible arm duels the arm most likely to rule it out.

    An arm is plausible while its divergence is within ln t + `tolerance` K^1.01 of the least.
    """

    tolerance: float = 0.3

    def check(self) -> None:
        check_number("tolerance", self.tolerance, 0)

    def init(self, key: Array, problem: Problem) -> State:
        size, everyone = problem.num_arms, jnp.ones(problem.num_arms, bool)
        lists = everyone, ~everyone, jnp.array(True)
        return State(Evidence.empty(size), None, jnp.zeros(size, int), *lists, problem.horizon)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        def owed() -> tuple[Array, Array]:
            arm = first(state.fewest == state.fewest.min())
            rare = state.evidence.tally.played(arm) == state.fewest[arm]
            return arm, first(rare & (arms_of(rare) != arm))

        def in_turn() -> tuple[Array, Array]:
            return (arm := first(state.remaining)), self._partner(state, arm, time)

        return lax.cond(self._forced(state, time), owed, in_turn)

    def update(self, state: State, duel: Duel) -> State:
        def learn(state: State, duel: Duel) -> State:
            evidence, pair = state.evidence.add(duel), (duel.left, duel.right)

            def recount(fewest: Array) -> Array:
                for arm in pair:
                    played = jnp.where(arms == arm, state.horizon, evidence.tally.played(arm))
                    fewest = put(fewest, arm, played.min())
                return fewest

            rarest = jnp.maximum(state.fewest[duel.left], state.fewest[duel.right])
            fewest = lax.cond(
                evidence.tally.played(pair) <= rarest + 1, recount, lambda x: x, state.fewest
            )
            return state._replace(evidence=evidence, fewest=fewest)

        forced, arms = self._forced(state, duel.time), arms_of(state.fewest)
        state = learning(duel, learn, state)
        divergence = state.evidence.divergence
        plausible = divergence - smallest(divergence) <= jnp.log(
            duel.time.astype(float)
        ) + self._slack(state)
        remaining = state.remaining & (forced | (arms != duel.left))
        following = state.following | (plausible & ~remaining & ~forced)
        done = ~remaining.any()
        lists = jnp.where(done, following, remaining), following & ~done, done | forced
        return State(*state[:3], *lists, state.horizon)

    def _slack(self, state: State) -> ArrayLike:
        return self.tolerance * state.fewest.size**1.01

    def _forced(self, state: State, time: Array) -> Array:
        """Whether some pair is owed a duel before the loop begins."""
        return lax.cond(state.fresh, lambda: time >= self._due(state), lambda: state.fresh)

    def _due(self, state: State) -> Array:
        """The time from which the least played pair is owed a duel."""
        return jnp.where(state.fewest.min() < 1, 0, jnp.inf)

    def _partner(self, state: State, arm: Array, time: Array) -> Array:
        def strongest() -> Array:
            opponents = evidence.opponents(arm)
            found = first_smallest(jnp.where(opponents, evidence.tally.share(arm), 1))
            return jnp.where(opponents.any(), found, leader)

        evidence, leader = state.evidence, state.evidence.leader
        behind = (evidence.tally.lead((arm, leader)) <= 0) & (arm != leader)
        return lax.cond(behind, lambda: leader, strongest)

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        """An arm that beats all others, and is alone in its loop, duels itself."""
        arm, evidence = first(state.remaining), state.evidence
        company = (state.remaining & (arms_of(state.fewest) != arm)) | evidence.opponents(arm)
        closest = smallest(jnp.where(state.remaining, jnp.inf, evidence.divergence))
        # The duel after which another arm becomes plausible is still a self-duel.
        change = jnp.minimum(jnp.exp(closest - self._slack(state)) + 1, self._due(state))
        return jnp.where(
            state.fresh & ~company.any(), duels_until(change, time, limit), -state.remaining.sum()
        )

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        arm = first(state.remaining)
        return Leap(arm, arm, self.reach(state, time, room.duels))

    def expect(self, state: State, time: Array) -> Array:
        left, right = self.select(jnp.zeros(()), state, time)
        return (arms_of(state.fewest)[:, None] == left) & (arms_of(state.fewest) == right)

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (150 + 2 * margins.size) * min(duels, contests(margins, duels) + 5 * margins.size**2)


@record
class Rmed2(Rmed1):
    """RMED2: as RMED1, but an arm may duel whichever arm rules it out for the least regret.

    Every pair gets `alpha` ln ln t duels.
    """

    alpha: float = 3.0

    def check(self) -> None:
        super().check()
        check_number("alpha", self.alpha, 0, strict=True)

    def _due(self, state: State) -> Array:
        owed = jnp.floor(jnp.exp(jnp.exp(state.fewest.min() / self.alpha))) + 1
        return jnp.minimum(super()._due(state), owed)

    def _eliminator(self, state: State, arm: Array, time: Array) -> tuple[Array, Array]:
        """The cheapest arm, and the time that limits its duels."""
        return state.evidence.cheapest(arm), time

    def _partner(self, state: State, arm: Array, time: Array) -> Array:
        cheapest, clock = self._eliminator(state, arm, time)
        evidence, played = state.evidence, state.evidence.tally.played(arm)
        balanced = played[evidence.leader] * _log_log(clock) >= played[cheapest]
        take = evidence.opponents(arm)[cheapest] & balanced
        return jnp.where(take, cheapest, super()._partner(state, arm, time))


@record
class Rmed2fh(Rmed2):
    """RMED2FH: as RMED2, with the cheapest rivals fixed after `alpha` ln ln T duels a pair."""

    def init(self, key: Array, problem: Problem) -> State:
        return super().init(key, problem)._replace(early=Evidence.empty(problem.num_arms))

    def update(self, state: State, duel: Duel) -> State:
        assert state.early is not None
        early = when(self._forced(state, duel.time), lambda early: early.add(duel), state.early)
        return super().update(state, duel)._replace(early=early)

    def _due(self, state: State) -> Array:
        return jnp.where(state.fewest.min() < self.alpha * _log_log(state.horizon), 0, jnp.inf)

    def _eliminator(self, state: State, arm: Array, time: Array) -> tuple[Array, Array]:
        assert state.early is not None
        return state.early.cheapest(arm), state.horizon


def _log_log(time: Array) -> Array:
    return jnp.log(jnp.log(jnp.maximum(time, 3).astype(float)))
