"""Mukherjee, Tajer, Chen and Das 2021, Algorithm 2. Its constants are unchecked."""

import math

from jaxbai.bai.learners.confident import Radius
from jaxbai.bai.learners.estimating import Checked, noise_scale
from jaxbai.bai.learners.racing import Racing
from jaxbai.bai.learners.uniform import expected_budget
from jaxbai.bai.ordering import Estimator, choose
from jaxbai.bai.protocol import Design, Problem
from jaxbai.core.checks import check_count, check_number
from jaxbai.core.records import record


@record
class SeCbai(Checked, Racing):
    """Successive elimination on trimmed means after a long warm-up, for contaminated rewards.

    The trim α is ε/2, the warm-up is 2 ln(1/δ) / α² rounds, and the radius after r rounds is
    radius_scale × σ / (1 - ε) × sqrt(2 ln(Kπ²r² / (union_constant × δ)) / r).
    """

    trim: float | None = None
    warm_up: int | None = None
    radius_scale: float = 1.0
    union_constant: float = 12.0
    assumed_epsilon: float | None = None
    assumed_sigma: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        log_odds, epsilon = self.log_odds(problem), expected_budget(problem, self.assumed_epsilon)
        hint = "To face a larger budget, give se-cbai an assumed_epsilon within that limit."
        check_number("For se-cbai, epsilon", float(epsilon), 0, 0.499999, hint=hint)
        trim = float(epsilon / 2) if self.trim is None else self.trim
        estimator = choose(problem, "trimmed-mean", trim, None)
        if self.warm_up is None:
            warm_up = math.ceil(-2 * math.log(self.delta) / trim / trim) if trim else 1
        else:
            warm_up = max(check_count("warm_up", self.warm_up, 0, 10**12), 1)
        union = check_number("union_constant", self.union_constant, 1e-9, 18)
        scale = check_number("radius_scale", self.radius_scale, 0, 1e6) * 2**0.5 / (1 - epsilon)
        sigma = noise_scale(problem, Estimator(0), self.assumed_sigma)
        radius = Radius(scale * sigma, math.log(math.pi**2 / union) + log_odds, 2.0)
        return self.race(problem, radius, self.reading(estimator, 1), opening=warm_up)
