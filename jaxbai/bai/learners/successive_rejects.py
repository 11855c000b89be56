"""Audibert, Bubeck and Munos 2010."""

import math
from fractions import Fraction

import numpy as np
from jax import Array

from jaxbai.bai.learners.estimating import Estimating, noise_scale
from jaxbai.bai.learners.planned import DELTA, MAX_BUDGET, by_stage, hardness, settle_budget
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.bai.sampling.choice import MAX_MEMORY
from jaxbai.core.checks import check_count
from jaxbai.core.records import record

_KEPT = 2**20  # the largest automatic budget, if every sample must be kept


@record
class SuccessiveRejects(Estimating):
    """Spends `budget` over K - 1 ever longer phases, and drops the worst-looking arm after each.

    A phase that adds no pulls belongs to the stage before it.
    """

    budget: int | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        estimator, size = self.chosen(problem), problem.num_arms
        left = np.arange(size, 1, -1)  # the arms in each phase
        log = 0.5 + (1 / left).sum()
        variance = noise_scale(problem, estimator) ** 2
        enough = size + 4 * variance * log * hardness(problem) * math.log(size**2 / 2 / DELTA)
        budget = settle_budget(
            self.budget, size + 1, enough, _KEPT if estimator.trim else MAX_BUDGET
        )
        if estimator.trim:
            check_count("budget", budget, 1, MAX_MEMORY, f"The {estimator} keeps every sample.")
        if size <= 64:  # only with few arms can the quotient be whole, where floats may err
            exactly = Fraction(1, 2) + sum(Fraction(1, int(arms)) for arms in left)
            totals = np.array([math.ceil((budget - size) / (exactly * int(n))) for n in left])
        else:
            totals = np.ceil((budget - size) / (log * left)).astype(np.int64)
        ends = np.flatnonzero(np.diff(totals, append=0))  # the last phase of each stage
        pulls = np.diff(totals[ends], prepend=0)
        return Design(
            int(pulls.max()),
            constants=(by_stage(pulls), by_stage(left[ends] - 1)),
            max_stages=ends.size,
            pooled=True,
            memory=max(2**12, 1 << (budget - 1).bit_length()),
            horizon=budget,
            shrinks=True,
            **self.reading(estimator, 1),
        )

    def init(self, view: View) -> None:
        return None

    def select(self, key: Array, view: View, state: None) -> Array:
        return view.constants[0][view.stage]

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        kept = view.constants[1][view.stage]
        return Decision(view.top(key, kept), stop=kept == 1), None
