"""The parameters that choose a learner's estimator."""

import dataclasses
from typing import Any

import jax

from jaxbai.bai.ordering import Estimator, choose
from jaxbai.bai.protocol import Problem
from jaxbai.core.checks import check_flag, check_number
from jaxbai.core.records import record


@record
class Checked:
    """With `check_order`, rewards that the estimator cannot put in order are refused."""

    check_order: bool = dataclasses.field(default=True, kw_only=True)

    def reading(self, estimator: Estimator, ranks: int | None) -> dict[str, Any]:
        """The fields of a `Design` whose estimator must place the first `ranks` arms, or all."""
        checked = check_flag("check_order", self.check_order)
        return {**estimator._asdict(), "ordered": ranks if checked else 0}


@record
class Estimating(Checked):
    """The mean, unless `estimator`, a `trim` or a number of `groups` asks for another."""

    estimator: str | None = jax.tree.static(default=None, kw_only=True)
    trim: float | None = dataclasses.field(default=None, kw_only=True)
    groups: int | None = dataclasses.field(default=None, kw_only=True)

    def chosen(self, problem: Problem) -> Estimator:
        return choose(problem, self.estimator, self.trim, self.groups)


def noise_scale(problem: Problem, estimator: Estimator, assumed: float | None = None) -> float:
    """The σ of a confidence radius: half of a bounded range, or else the standard deviation.

    It is raised to the estimator's own spread, which for a Gaussian median is 1.25σ.
    """
    if assumed is not None:
        return check_number("assumed_sigma", assumed, 0, 1e15)
    usual = (problem.high - problem.low) / 2 if problem.bounded else problem.sigma
    return max(usual, estimator.spread(problem))
