"""Sridhar and Devadas, Algorithm 2."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbai.bai import theory
from jaxbai.bai.learners.uniform import UniformSampling, breakdown, expected_budget
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import check_number
from jaxbai.core.draws import below, derive
from jaxbai.core.exact import exact
from jaxbai.core.records import record


@record
class SingleStage(UniformSampling):
    """Algorithm 2: samples once and returns a random one of the ceil(c f) arms that look best."""

    c: float = 2.0
    assumed_epsilon: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        c = exact(check_number("c", self.c, 1))
        epsilon = expected_budget(problem, self.assumed_epsilon)
        estimator = self.chosen(problem, 2 * c * epsilon)  # so that it shortlists half at most
        pulls = self.pulls_per_arm(problem, estimator, self.gap(problem, estimator))
        limit = breakdown(estimator, pulls, epsilon)
        corruptible = theory.corruptible(problem.num_arms, epsilon, limit)
        shortlist = min(max(math.ceil(c * corruptible), 1), problem.num_arms)
        return Design(pulls, constants=shortlist, max_stages=1, **self.ranking(problem, estimator))

    def init(self, view: View) -> None:
        return None

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        place_key, tie_key, last_key = derive(key, jnp.arange(3))
        place = below(place_key, view.constants) + 1
        ahead = view.top(tie_key, place)
        return Decision(view.top(last_key, 1, among=ahead, by=-view.estimates), stop=True), None
