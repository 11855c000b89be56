"""Altschuler, Brunel and Malek 2019, Algorithm 3."""

import math

import numpy as np

from jaxbai.bai.learners.confident import Radius
from jaxbai.bai.learners.estimating import Checked
from jaxbai.bai.learners.racing import Racing
from jaxbai.bai.learners.uniform import expected_budget
from jaxbai.bai.ordering import Estimator
from jaxbai.bai.protocol import Design, Problem
from jaxbai.core.checks import InputError, check_flag, check_number
from jaxbai.core.records import record

_LEAST_ROOM = 0.004  # between the reach and the median's bias; it bounds the table of pulls


@record
class MedianSuccessiveElimination(Checked, Racing):
    """Successive elimination on medians, with a warm-up and extra pulls, for contaminated rewards.

    `reach` is the paper's t̄, and `steepness` its B m̄: one over the least density of a reward within
    that many quantiles of its median.
    """

    reach: float | None = None
    steepness: float | None = None
    malicious: bool = False
    assumed_epsilon: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        epsilon = float(expected_budget(problem, self.assumed_epsilon))
        hint = "To face a larger budget, give the learner an assumed_epsilon within that limit."
        check_number("For median-successive-elimination, epsilon", epsilon, 0, 0.49, hint=hint)
        bias = epsilon if check_flag("malicious", self.malicious) else epsilon / (2 - 2 * epsilon)
        reach = (bias + 0.5) / 2 if self.reach is None else self.reach
        if check_number("reach", reach, 0, 0.5, strict=True) < bias + _LEAST_ROOM:
            raise InputError(f"At this epsilon, reach must be at least {bias + _LEAST_ROOM:g}.")
        steepness = problem.steepness(reach) if self.steepness is None else self.steepness

        n, log = 2 / (reach - bias) ** 2, math.log(math.pi**2 / 2) + self.log_odds(problem)
        # Round r pulls each arm 1 + ceil(2n ln((r + 1) / r)) times, which is twice once r > 2n.
        rounds = np.arange(1, max(256, 2 ** math.ceil(math.log2(2 * n + 2))))
        extra = np.cumsum([math.ceil(n * log), *(np.ceil(2 * n * np.log1p(1 / rounds)) - 1)])
        radius = Radius(2**0.5 * check_number("steepness", steepness, 0, 1e15), log, 2.0)
        reading = self.reading(Estimator(0.5), 1)
        return self.race(problem, radius, reading, per_round=2, extra=extra.astype(np.int32))
