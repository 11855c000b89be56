"""Winner Isolation With Recourse (Agarwal, Agarwal and Patil 2021, Algorithm 1)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.core.binomial import beta, binomial, multinomial
from jaxbai.core.checks import check_number
from jaxbai.core.compiling import when
from jaxbai.core.draws import derive
from jaxbai.core.records import record
from jaxbai.core.selection import running_total
from jaxbai.core.updates import add
from jaxbai.dueling.learners.choice import (
    arms_of,
    by_weight,
    first,
    first_smallest,
    fractions,
    smallest,
)
from jaxbai.dueling.learners.tally import leaps
from jaxbai.dueling.protocol import ALL, Duel, Leap, Problem, Room, Side


class Epoch(NamedTuple):
    precision: Array  # 2^-m in epoch m
    end: Array  # the number of its last duel
    gaps: Array  # [K] as estimated in the epoch before
    planned: Array  # [K] n_i
    totals: Array  # [K] their running total, which ends in N
    anchored: Array  # [K] duels as the anchor
    points: Array  # [K, K] for each anchor and left arm: 2 for a win, and 1 for a self-duel


class State(NamedTuple):
    anchor: Array
    gained: Array  # [K, K] for each anchor and left arm, the anchor's wins less its losses
    epoch: Epoch
    exploration: Array
    horizon: Array

    def lead(self, arm: Side) -> Array:
        """The anchor's entry in the paper's P, which counts duels on both sides."""
        return self.gained[self.anchor, arm] - self.gained[arm, self.anchor]


@record
class Wiwr:
    """WIWR: a random arm duels the anchor, and replaces it on leading their duels.

    `exploration` is λ, by default 2304 ln((40 K² / `delta`) ln T). Theorem 1 needs that much.
    """

    exploration: float | None = None
    delta: float = 0.05

    def check(self) -> None:
        check_number("delta", self.delta, 0, 1, strict=True)
        if self.exploration is not None:
            check_number("exploration", self.exploration, 1e-3, 1e12)

    def exploration_for(self, problem: Problem) -> Array:
        """λ."""
        if self.exploration is not None:
            return jnp.asarray(self.exploration, float)
        log_time = jnp.log(jnp.maximum(problem.horizon, 2).astype(float))
        return 2304 * (jnp.log(40 * problem.num_arms**2 * log_time) - jnp.log(self.delta))

    def init(self, key: Array, problem: Problem) -> State:
        (size, horizon), exploration = problem, self.exploration_for(problem)
        epoch = _epoch(
            jnp.full((), 0.5, float), jnp.full(size, 0.5, float), exploration, 0 * horizon, horizon
        )
        anchor = by_weight(fractions(key)[0], jnp.ones(size, bool))
        return State(anchor, jnp.zeros((size, size), int), epoch, exploration, horizon)

    def select(self, key: Array, state: State, time: Array) -> tuple[Array, Array]:
        point = fractions(key)[0] * state.epoch.totals[-1]
        return jnp.sum(state.epoch.totals[:-1] < point, dtype=jnp.uint32), state.anchor

    def update(self, state: State, duel: Duel) -> State:
        time, left, anchor, count, won = duel
        arms, epoch = arms_of(state.gained), state.epoch
        state = state._replace(gained=add(state.gained, (anchor, left), count - 2 * won))
        epoch = epoch._replace(
            anchored=add(epoch.anchored, anchor, count.sum()),
            points=add(
                epoch.points, (anchor, left), jnp.where(arms[left] == anchor, count, 2 * won)
            ),
        )
        ahead = jnp.where((count > 0) & (state.lead(left) < 0), arms[left], arms.size).min()

        def next_epoch(epoch: Epoch) -> Epoch:
            return _epoch(epoch.precision / 2, _gaps(epoch), state.exploration, time, state.horizon)

        epoch = when(time == epoch.end, next_epoch, epoch)
        return state._replace(anchor=jnp.where(ahead < arms.size, ahead, anchor), epoch=epoch)

    def reach(self, state: State, time: Array, limit: Array) -> Array:
        epoch = state.epoch
        likely = smallest(_threats(state) / epoch.planned) * epoch.totals[-1]
        duels = jnp.minimum(likely, jnp.minimum(limit, epoch.end - time + 1)).astype(int)
        worth = 12 * epoch.gaps.size  # a leap costs as much as this many duels
        return jnp.where(duels > worth, duels, duels - worth)

    def leap(self, key: Array, state: State, time: Array, room: Room) -> Leap:
        """Left arms, up to the first duel after which the anchor could fall."""
        watched = room.watched[state.anchor]
        allowed = (room.contests - 1) // jnp.maximum(watched.sum(), 1) + 1
        caps = jnp.minimum(_threats(state), jnp.where(watched, allowed, jnp.inf))
        duels = jnp.minimum(room.duels, state.epoch.end - time + 1)
        return Leap(ALL, state.anchor, _until_a_cap(key, duels, state.epoch.planned, caps))

    def work(self, margins: np.ndarray, duels: float) -> float:
        if margins.min() < 0:  # the anchor goes round a cycle
            return (60 + margins.size) * duels
        return 100 * margins.size * leaps(margins, duels)


def _epoch(precision: Array, gaps: Array, exploration: Array, time: Array, horizon: Array) -> Epoch:
    planned = exploration / gaps**2
    totals, none = running_total(planned), jnp.zeros((gaps.size, gaps.size), int)
    # Rounding dust on a whole N must not add a duel.
    length = jnp.ceil(totals[-1] * (1 - 4 * jnp.finfo(totals.dtype).eps))
    end = time + jnp.minimum(length, horizon + 1).astype(int)
    return Epoch(precision, end, gaps, planned, totals, none[0], none)


def _gaps(epoch: Epoch) -> Array:
    """Lines 22 to 29: the gaps, as estimated at the end of an epoch."""
    arms, shares = arms_of(epoch.gaps), epoch.anchored / epoch.totals[-1]
    main = first(shares >= 0.5)
    against_main = jnp.where(
        arms == main, 0.5, epoch.points[main] / (2 * shares[main] * epoch.planned)
    )
    chances = jnp.where(
        shares[main] >= 0.5, against_main, epoch.points.sum(0) / (2 * epoch.planned)
    )
    gaps = jnp.maximum(epoch.precision, 0.5 - chances - epoch.gaps / 8)
    return jnp.where(arms == first_smallest(gaps), epoch.precision, gaps)


def _threats(state: State) -> Array:
    """[K] the fewest duels in which each arm could replace the anchor."""
    duels = jnp.maximum(state.lead(ALL), 0) + 1.0
    return jnp.where(arms_of(duels) == state.anchor, jnp.inf, duels)


def _until_a_cap(key: Array, draws: Array, weights: Array, caps: Array) -> Array:
    """Counts of independent draws by weight, stopped early when an arm reaches its cap.

    Give each of all the draws a uniform time. An arm's last allowed draw then falls at a Beta time,
    and its earlier draws are uniform before that. Keep what comes before the first such time.
    """
    counts_key, times_key, keep_key = derive(key, jnp.arange(3))
    counts = multinomial(counts_key, draws, weights)
    capped = counts >= caps
    times = beta(times_key, jnp.where(capped, caps, 0), jnp.where(capped, counts - caps + 1, 0))
    times = jnp.where(capped, times, 1)
    stopper = first_smallest(times)
    earlier = jnp.where(capped, caps - 1, counts).astype(int)
    kept = binomial(keep_key, earlier, times[stopper] / times)
    return kept + (capped & (arms_of(caps) == stopper))
