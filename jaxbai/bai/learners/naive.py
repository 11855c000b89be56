"""Sridhar and Devadas, Algorithm 1."""

from jax import Array

from jaxbai.bai.learners.uniform import UniformSampling
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.records import record


@record
class Naive(UniformSampling):
    """Algorithm 1: samples every arm in one stage and returns the one that looks best."""

    order_free = True

    def design(self, problem: Problem) -> Design:
        estimator = self.chosen(problem)
        pulls = self.pulls_per_arm(problem, estimator, self.gap(problem, estimator))
        return Design(pulls, max_stages=1, **self.ranking(problem, estimator))

    def init(self, view: View) -> None:
        return None

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        return Decision(view.top(key, 1), stop=True), None
