"""What a best-arm learner is told of real arms, whose means nobody knows."""

import math
from typing import Any

import numpy as np

from jaxbai.bai import setup
from jaxbai.bai.arms import MAX_REWARD, MIN_GAP, Means, numbers
from jaxbai.bai.ordering import Estimator
from jaxbai.bai.protocol import Design, Problem, Reading
from jaxbai.core.checks import InputError, check_number


def design_for(
    learner: Any, size: int, epsilon: float, gap: float, sigma: float | None, bounds: Any
) -> Design:
    """The learner's design for the hardest case: every other arm is `gap` behind the best."""
    problem = _problem(size, epsilon, check_number("gap", gap, MIN_GAP, MAX_REWARD), sigma, bounds)
    design = setup.checked_design(learner, problem)
    if design.random_order and bounds is None:
        raise InputError("This learner scales rewards by their range. Give bounds=(low, high).")
    if design.ordered != 0 and problem.reading(design.trim).leads.min() <= 0:
        raise InputError(
            f"On rewards from {problem.low:g} to {problem.high:g}, the {Estimator(design.trim)} "
            f"may tie or swap arms that are {gap:g} apart. Use the mean or a trim below "
            f"{gap / (problem.high - problem.low) / 2:g}; or, if the rewards are symmetric, give "
            "sigma and no bounds."
        )
    return design


def _problem(size: int, epsilon: float, gap: float, sigma: float | None, bounds: Any) -> Problem:
    if bounds is None and sigma is None:
        raise InputError(
            "Say how noisy a reward is: bounds=(0, 1) for clicks, ratings and the like, or sigma, "
            "the standard deviation of rewards that are symmetric about their mean."
        )
    low, high = -math.inf, math.inf
    if bounds is not None:
        if (ends := numbers("bounds", bounds)).size != 2 or not gap <= np.diff(ends) <= MAX_REWARD:
            raise InputError(f"bounds must be (low, high), at least gap apart; got {bounds!r}.")
        low, high = ends.tolist()
    noise = (high - low) / 2 if sigma is None else sigma
    hardest: Any = np.append(gap, np.zeros(size - 1))
    problem = setup.problem_for(Means(hardest, noise, ties="share").build(), epsilon)

    def reading(trim: float) -> Reading:
        # Trimming moves a mean by at most the trim times the range.
        leads = np.full(size - 1, gap - 2 * trim * (high - low))
        return Reading(leads, noise / (1 - 2 * min(trim, 0.49)))

    # The paper's number of pulls, for `homoscedastic` rewards, takes no account of the noise.
    problem = problem._replace(low=low, high=high, bounded=bounds is not None, homoscedastic=False)
    return problem if bounds is None else problem._replace(reading=reading)
