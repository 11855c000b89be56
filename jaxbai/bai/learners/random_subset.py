"""The future work of Sridhar and Devadas, Section VI: Algorithm 3 on a random subset."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbai.bai import theory
from jaxbai.bai.learners import robust_elimination
from jaxbai.bai.learners.robust_elimination import Range, RobustElimination
from jaxbai.bai.learners.uniform import breakdown, expected_budget
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import InputError, check_count, check_number
from jaxbai.core.draws import derive
from jaxbai.core.exact import exact
from jaxbai.core.records import record


class Constants(NamedTuple):
    elimination: robust_elimination.Constants
    shortlist: int
    subset: int


@record
class RandomSubset(RobustElimination):
    """Algorithm 3, but after stage 1 it keeps a random subset of the ceil(c f) that look best.

    The subset is the smallest that holds too few honest arms with a chance of at most `failure`.
    """

    c: float = 2.0
    failure: float = 0.01
    subset: int | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        if self.loose_gap is not False:
            raise InputError("loose_gap is for robust-elimination. Leave it out here.")
        design = super().design(problem)
        epsilon = expected_budget(problem, self.assumed_epsilon)
        limit = breakdown(self.chosen(problem, 4 * epsilon), design.pulls, epsilon)
        size = problem.num_arms
        corruptible = theory.corruptible(size, epsilon, limit)
        c = exact(check_number("c", self.c, 1))
        shortlist = min(max(math.ceil(c * corruptible), 1), size)

        def failure(subset: int) -> float:
            return theory.subset_failure(size, epsilon, shortlist, subset, limit)

        if self.subset is None:
            allowed = check_number("failure", self.failure, 0, 1, hint="It is a probability.")
            subset = next((m for m in range(1, shortlist) if failure(m) <= allowed), shortlist)
        else:
            subset = min(check_count("subset", self.subset, 1, 2**31 - 1), shortlist)
        promised = min(shortlist + corruptible, size)
        return design._replace(
            constants=Constants(design.constants, shortlist, subset),
            max_stages=design.max_stages + 1,
            survivors=subset,
            guarantee=design.guarantee and promised,
            failure=design.guarantee and failure(subset),
        )

    def update(self, key: Array, view: View, state: Range) -> tuple[Decision, Range]:
        elimination, shortlist, subset = view.constants
        rank_key, subset_key = derive(key, jnp.arange(2))
        first = view.stage == 1
        steady, number, stop, seen = robust_elimination.judge(elimination, view, state)
        ahead = view.top(rank_key, jnp.where(first, shortlist, number), steady)
        return Decision(view.some(subset_key, jnp.where(first, subset, number), ahead), stop), seen
