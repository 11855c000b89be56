"""Interleaved Filter with pruning (Yue, Broder, Kleinberg and Joachims 2012)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.records import record
from jaxbai.core.updates import add
from jaxbai.dueling.learners.choice import arms_of, by_weight, first, fractions
from jaxbai.dueling.learners.tally import leaps, safe_rounds
from jaxbai.dueling.protocol import ALL, Duel, Leap, Problem, Room


class State(NamedTuple):
    incumbent: Array
    rivals: Array  # [K] bool
    played: Array  # [K] duels with the incumbent
    lead: Array  # [K] the incumbent's wins less its losses
    width: Array  # a lead beyond width * sqrt(n) is significant


@record
class InterleavedFilter:
    """Interleaved Filter: an incumbent duels its rivals in turn, until it falls or is alone."""

    def init(self, key: Array, problem: Problem) -> State:
        size, none = problem.num_arms, jnp.zeros(problem.num_arms, int)
        incumbent = by_weight(fractions(key)[0], jnp.ones(size, bool))
        # The radius is sqrt(4 ln(1/δ) / n), with δ = 1 / (T K²).
        width = 4 * jnp.sqrt(jnp.log(problem.horizon * float(size**2)))
        return State(incumbent, arms_of(none) != incumbent, none, none, width)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        waiting = _sweeps(state)[1]
        return state.incumbent, jnp.where(
            state.rivals.any(), first(state.rivals & ~waiting), state.incumbent
        )

    def update(self, state: State, duel: Duel) -> State:
        played = add(state.played, duel.right, duel.count)
        lead = add(state.lead, duel.right, 2 * duel.won - duel.count)
        sweeps, waiting = _sweeps(state._replace(played=played))
        sure = (
            state.rivals
            & ~waiting.any()
            & (jnp.abs(lead) > state.width * jnp.sqrt(sweeps.astype(float)))
        )
        challengers = sure & (lead < 0)
        falls = challengers.any()
        incumbent = jnp.where(falls, first(challengers), state.incumbent)
        beaten = (sure | falls) & (lead > 0)
        rivals = state.rivals & ~beaten & (arms_of(lead) != incumbent)
        return State(incumbent, rivals, played * ~falls, lead * ~falls, state.width)

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        """Whole sweeps, of which only the last can end in a verdict."""
        (sweeps, waiting), size = _sweeps(state), state.rivals.sum()
        lead = jnp.where(state.rivals, jnp.abs(state.lead), 0).max()
        safe = jnp.maximum(safe_rounds(lead.astype(float), sweeps, state.width), 1)
        duels = jnp.minimum(safe, limit // jnp.maximum(size, 1)) * size
        return jnp.where(size == 0, limit, jnp.where(waiting.any(), 0, duels))

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        contested = state.rivals.any()
        limit = jnp.where(contested, jnp.minimum(room.duels, room.contests), room.duels)
        rights = jnp.where(contested, state.rivals, arms_of(state.lead) == state.incumbent)
        return Leap(state.incumbent, ALL, rights * (self.reach(state, time, limit) // rights.sum()))

    def expect(self, state: State, time: Array) -> Array:
        return (arms_of(state.lead)[:, None] == state.incumbent) & state.rivals

    def work(self, margins: np.ndarray, duels: float) -> float:
        return (100 + 15 * margins.size) * leaps(margins, duels)


def _sweeps(state: State) -> tuple[Array, Array]:
    """The whole sweeps so far, and the rivals that have had their duel in the next."""
    sweeps = jnp.where(state.rivals, state.played, state.played.max()).min()
    return sweeps, state.rivals & (state.played > sweeps)
