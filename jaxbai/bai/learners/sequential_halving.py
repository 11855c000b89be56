"""Karnin, Koren and Somekh 2013, Algorithm 2."""

import math

from jax import Array

from jaxbai.bai.learners.estimating import Estimating, noise_scale
from jaxbai.bai.learners.planned import DELTA, by_stage, hardness, settle_budget
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.records import record


@record
class SequentialHalving(Estimating):
    """Spends `budget` evenly over ceil(log₂ K) stages, and keeps the better half after each."""

    budget: int | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        estimator, size = self.chosen(problem), problem.num_arms
        stages = (size - 1).bit_length()
        variance = noise_scale(problem, estimator) ** 2
        enough = 32 * variance * hardness(problem) * stages * math.log(3 * stages / DELTA)
        budget = settle_budget(self.budget, size * stages, enough)
        pulls = [budget // (-(-size // 2**stage) * stages) for stage in range(stages)]
        return Design(
            pulls[-1],
            constants=by_stage(pulls),
            max_stages=stages,
            horizon=budget,
            shrinks=True,
            **self.reading(estimator, 1),
        )

    def init(self, view: View) -> None:
        return None

    def select(self, key: Array, view: View, state: None) -> Array:
        return view.constants[view.stage]

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        half = (view.size + 1) // 2
        return Decision(view.top(key, half), stop=half == 1), None
