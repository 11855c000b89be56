"""Auer, Cesa-Bianchi, Freund and Schapire 2002, in the stages that Sridhar and Devadas give it."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.bai.learners.estimating import noise_scale
from jaxbai.bai.learners.planned import DELTA, settle_budget
from jaxbai.bai.ordering import Estimator
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import InputError, check_choice, check_count, check_number
from jaxbai.core.dealing import deal, room_for
from jaxbai.core.records import record
from jaxbai.core.selection import largest

_LONGEST = 10**6  # automatic budget
_HUGE = 1e38  # keeps corrupted sums finite


@record
class Tuning:
    gamma: float
    low: float  # rewards are scaled from [low, low + span] to [0, 1], and not clipped
    span: float
    stages: int
    pulls: Any  # in each stage
    last: Any  # in the last
    room: int | None = jax.tree.static()


class Tally(NamedTuple):
    log_weights: Array  # [K], the largest being 0
    chances: Array  # [K] of being drawn in the next stage
    totals: Array  # [K] of the rewards less `low`
    pulls: Array  # [K]


@record
class Exp3:
    """Draws each stage's arms by exponential weights, and returns the best mean or weight."""

    budget: int | None = None
    gamma: float | None = None
    stage_pulls: int = 40
    recommend: str = jax.tree.static(default="mean")

    order_free = True

    def design(self, problem: Problem) -> Design:
        check_choice("recommend", self.recommend, ("mean", "weight"))
        size, pulls = problem.num_arms, check_count("stage_pulls", self.stage_pulls, 1, 10**12)
        close = (noise_scale(problem, Estimator(0)) / problem.gaps[0]) ** 2
        each = max(100, 2 * close * math.log(size / DELTA))
        budget = settle_budget(self.budget, 1, size * each, max(_LONGEST, 10 * size))
        gamma = min(1, math.sqrt(size * math.log(size) / ((math.e - 1) * budget)))
        if self.gamma is not None:
            gamma = check_number("gamma", self.gamma, 1e-9, 1)
        if (stages := -(-budget // pulls)) > 10**8:
            raise InputError(f"Exp3 would play {stages:,} stages. Raise stage_pulls.")
        last, span = budget - (stages - 1) * pulls, problem.high - problem.low
        tuning = Tuning(float(gamma), problem.low, span, stages, pulls, last, room_for(pulls, size))
        return Design(
            pulls,
            0,
            tuning,
            stages,
            tolerance=problem.gap / max(stages / 2**14, 1),  # long sums need more digits
            horizon=budget,
            random_order=True,
            punctual=True,
        )

    def init(self, view: View) -> Tally:
        zeros = jnp.zeros_like(view.estimates)
        return Tally(zeros, (view.active / view.size).astype(zeros.dtype), zeros, zeros)

    def select(self, key: Array, view: View, state: Tally) -> Array:
        tuning = view.constants
        pulls = jnp.where(view.stage == tuning.stages, tuning.last, tuning.pulls)
        return deal(key, pulls.astype(view.pulls.dtype), tuning.room, state.chances)

    def update(self, key: Array, view: View, state: Tally) -> tuple[Decision, Tally]:
        tuning, real = view.constants, view.estimates.dtype
        pulls, floor = view.pulls.astype(real), (tuning.gamma / view.size).astype(real)
        gains = jnp.where(pulls > 0, pulls * (view.estimates - tuning.low), 0)
        gains = jnp.clip(gains, -_HUGE, _HUGE)
        steps = jnp.clip(gains / tuning.span, -_HUGE, _HUGE) * (floor / state.chances)
        log_weights = state.log_weights + steps
        log_weights = jnp.where(view.active, log_weights, -_HUGE)
        log_weights = jnp.maximum(log_weights - largest(log_weights), -_HUGE)
        weights = jnp.exp(log_weights)
        chances = view.active * ((1 - tuning.gamma) * weights / weights.sum() + floor)
        totals = jnp.clip(state.totals + gains, -_HUGE, _HUGE)
        state = Tally(log_weights, chances, totals, state.pulls + pulls)

        def recommended() -> Array:
            by_mean = self.recommend == "mean"
            return view.top(key, 1, by=state.totals / state.pulls if by_mean else log_weights)

        stop = view.stage == tuning.stages
        return Decision(lax.cond(stop, recommended, lambda: view.active), stop), state
