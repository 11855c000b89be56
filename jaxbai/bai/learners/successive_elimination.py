"""Even-Dar, Mannor and Mansour 2006, Algorithm 3."""

import math

from jaxbai.bai.learners.confident import Radius
from jaxbai.bai.learners.estimating import Estimating, noise_scale
from jaxbai.bai.learners.racing import Racing
from jaxbai.bai.protocol import Design, Problem
from jaxbai.core.records import record


@record
class SuccessiveElimination(Estimating, Racing):
    """Pulls every arm once a round, and drops those that fall two radii behind the leader.

    The radius after r rounds is 2σ sqrt(ln(5Kr²/δ) / r).
    """

    assumed_sigma: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        estimator = self.chosen(problem)
        sigma = noise_scale(problem, estimator, self.assumed_sigma)
        radius = Radius(2 * sigma, math.log(5) + self.log_odds(problem), 2.0)
        return self.race(problem, radius, self.reading(estimator, 1))
