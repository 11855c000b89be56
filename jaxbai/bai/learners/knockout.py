"""A knockout in groups so small that no stage's budget buys an arm."""

import math

from jax import Array

from jaxbai.bai.estimators import trimmed_count
from jaxbai.bai.learners.uniform import UniformSampling, breakdown, expected_budget, resists
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import InputError, check_count
from jaxbai.core.records import record


@record
class Knockout(UniformSampling):
    """Plays the last winner against a few new arms in each stage: too few to fund a takeover.

    Theorem 1 needs every arm not yet dropped to be sampled in every stage, so it does not apply.
    """

    assumed_epsilon: float | None = None
    group_size: int | None = None

    order_free = True

    def depth(self, problem: Problem, trim: float) -> int:
        return 1

    def design(self, problem: Problem) -> Design:
        epsilon, size = expected_budget(problem, self.assumed_epsilon), problem.num_arms
        estimator = self.chosen(problem, 2 * epsilon)
        pulls = self.pulls_per_arm(problem, estimator, self.gap(problem, estimator))
        price = trimmed_count(pulls, estimator.trim) + 1
        if estimator.groups > 1:
            price = math.ceil(breakdown(estimator, pulls, epsilon) * pulls)
        if self.group_size is not None:
            group = min(check_count("group_size", self.group_size, 2, 2**31 - 1), size)
        elif (
            group := min(math.ceil(price / (epsilon * pulls)) - 1 if epsilon else size, size)
        ) < 2:
            raise InputError(
                f"With the {estimator}, even a group of two pays for a takeover unless epsilon is "
                f"below {price / (2 * pulls):g}; got {float(epsilon):g}. Lower it, or give the "
                "learner a group_size and do without its guarantee."
            )
        stages = math.ceil((size - 1) / (group - 1))
        return Design(
            pulls,
            constants=stages,
            max_stages=stages,
            guarantee=1 if problem.epsilon * pulls * group < price and resists(problem) else None,
            seats=group,
            punctual=True,
            **self.ranking(problem, estimator),
        )

    def init(self, view: View) -> None:
        return None

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        return Decision(view.top(key, 1), stop=view.stage == view.constants), None
