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
        return Design(self.pulls_per_arm(problem, self.gap(problem.gap)), self.trim, max_stages=1)

    def init(self, view: View) -> None:
        return None

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        return Decision(view.top(key, 1), stop=True), None
