"""Sridhar and Devadas, Algorithm 3."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbai.bai import theory
from jaxbai.bai.learners.uniform import UniformSampling, breakdown, expected_budget, resists
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import InputError, check_flag, check_number
from jaxbai.core.exact import Ratio
from jaxbai.core.records import record


class Constants(NamedTuple):
    arm_share: Ratio  # ε₁
    minus_c: Ratio  # ceil(c f) is -floor(-c f)
    shift_threshold: float


class Range(NamedTuple):
    """The extremes of each arm's earlier estimates, which are all that the shift test needs."""

    lowest: Array  # [K]
    highest: Array  # [K]


@record
class RobustElimination(UniformSampling):
    """Algorithm 3: eliminates in stages until the adversary cannot afford an arm.

    An arm whose estimate moves by more than `shift_threshold`, by default Δ/2, is dropped. With
    `loose_gap`, Δ is Proposition 1's gap below the guaranteed rank instead of the least gap.
    """

    shift_threshold: float | None = None
    loose_gap: bool = False
    assumed_epsilon: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        epsilon = expected_budget(problem, self.assumed_epsilon)
        loose = check_flag("loose_gap", self.loose_gap)
        if loose and self.assumed_gap is not None:
            raise InputError("loose_gap and assumed_gap both set the gap. Give only one of them.")
        estimator = self.chosen(problem, 4 * epsilon)
        most = self.pulls_per_arm(problem, estimator, self.gap(problem, estimator))
        limit = breakdown(estimator, most, epsilon)
        guarantee = theory.guarantee(problem.num_arms, epsilon, limit, loose_gap=loose)
        gap = self.gap(problem, estimator, guarantee if loose else None)
        threshold = gap / 2 if self.shift_threshold is None else self.shift_threshold
        constants = Constants(
            Ratio.of(theory.arm_share(epsilon, limit)),
            Ratio.of(-theory.exact_c(epsilon, limit)),
            check_number("shift_threshold", threshold, 0),
        )
        return Design(
            self.pulls_per_arm(problem, estimator, gap),
            constants=constants,
            max_stages=problem.num_arms.bit_length() + 1,  # c ε₁ <= 1/2, so contention halves
            tolerance=2 * threshold,
            survivors=theory.guarantee(problem.num_arms, epsilon, limit),
            guarantee=guarantee if epsilon >= problem.epsilon and resists(problem) else None,
            **self.ranking(problem, estimator),
        )

    def init(self, view: View) -> Range:
        unseen = jnp.full_like(view.estimates, jnp.inf)
        return Range(unseen, -unseen)

    def update(self, key: Array, view: View, state: Range) -> tuple[Decision, Range]:
        steady, number, stop, seen = judge(view.constants, view, state)
        return Decision(view.top(key, number, steady), stop), seen


def judge(constants: Constants, view: View, state: Range) -> tuple[Array, Array, Array, Range]:
    """The arms that pass the shift test, how many to keep, whether to stop, and the new ranges."""
    arm_share, minus_c, shift_threshold = constants
    shift = jnp.maximum(view.estimates - state.lowest, state.highest - view.estimates)
    corruptible = arm_share.floor(view.size)
    stop = corruptible < 1
    seen = Range(
        jnp.minimum(state.lowest, view.estimates), jnp.maximum(state.highest, view.estimates)
    )
    return shift <= shift_threshold, jnp.where(stop, 1, -minus_c.floor(corruptible)), stop, seen
