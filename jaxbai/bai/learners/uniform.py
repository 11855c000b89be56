"""What the learners of Sridhar and Devadas share: each arm pulled gets the same number of pulls."""

import dataclasses
from fractions import Fraction
from typing import Any

import jax

from jaxbai.bai import theory
from jaxbai.bai.learners.estimating import Checked
from jaxbai.bai.ordering import TRIMS, Estimator, choose
from jaxbai.bai.protocol import Problem
from jaxbai.core.checks import InputError, check_count, check_number
from jaxbai.core.exact import exact
from jaxbai.core.records import record


@record
class UniformSampling(Checked):
    """The sampling parameters. Each that is left at None is worked out from the true problem."""

    delta: float = 1e-12
    trim: float | None = None
    assumed_gap: float | None = None
    pulls: int | None = None
    estimator: str | None = jax.tree.static(default=None, kw_only=True)
    groups: int | None = dataclasses.field(default=None, kw_only=True)

    def chosen(self, problem: Problem, least: Fraction | int = 0) -> Estimator:
        """The estimator. An automatic trim must be at least `least`, for the learner's sake."""
        name = self.estimator or ("trimmed-mean" if self.groups is None else None)
        found = choose(problem, name, self.trim, self.groups)
        if name != "trimmed-mean" or self.trim is not None or found.trim == TRIMS[0]:
            return found
        if not self.check_order:
            return Estimator(TRIMS[0])
        if exact(found.trim) >= least:
            return found
        for trim in TRIMS:  # settle for the order of the ranks that the learner can end on
            leads = problem.reading(trim).leads[: self.depth(problem, trim)]
            if exact(trim) >= least and leads.min() > 0:
                return Estimator(trim)
        raise InputError(
            f"Against this epsilon the learner needs a trim of at least {float(least):g}, but on "
            "these rewards such a trimmed mean ties arms or orders them against their means. "
            f"A trim of {found.trim:g} keeps their order. Lower epsilon, or use a learner that "
            "takes the mean. To study this very effect, set the learner's check_order to false."
        )

    def depth(self, problem: Problem, trim: float) -> int | None:
        """The ranks that the estimator must place: an honest arm returned is within 3f + 1."""
        return 3 * theory.corruptible(problem.num_arms, problem.epsilon, trim) + 1 if trim else None

    def ranking(self, problem: Problem, estimator: Estimator) -> dict[str, Any]:
        """The fields of a `Design` that state the estimator."""
        return self.reading(estimator, self.depth(problem, estimator.trim))

    def gap(self, problem: Problem, estimator: Estimator, below: int | None = None) -> float:
        """Δ as the learner takes it to be: the estimator's least gap, or that `below` a rank."""
        if self.assumed_gap is not None:
            return check_number("assumed_gap", self.assumed_gap, 0, strict=True)
        leads = problem.reading(estimator.trim).leads
        needed = leads[: self.depth(problem, estimator.trim)]
        if leads is problem.gaps or needed.min() <= 0:
            return problem.gap if below is None else float(problem.gaps[below - 1])
        if below is not None and leads[below - 1] > 0:
            return float(leads[below - 1])
        return float(leads.min() if leads.min() > 0 else needed.min())

    def pulls_per_arm(self, problem: Problem, estimator: Estimator, gap: float) -> int:
        """g(Δ, ε, δ), unless `pulls` overrides it.

        The paper's number is for its own rewards. Any others get enough for an estimate to lie
        within Δ/2, by the normal tail bound at the estimator's spread.
        """
        if not problem.homoscedastic:
            gap = gap / max(8**0.5 * estimator.spread(problem), gap)
        pulls = theory.pulls_per_arm(problem.num_arms, gap, self.delta)
        return pulls if self.pulls is None else check_count("pulls", self.pulls, 1, 10**12)


def breakdown(estimator: Estimator, pulls: int, epsilon: Fraction) -> Fraction:
    """ε₀, the share of an arm's samples that takes its estimate over."""
    if estimator.groups > 1:
        return min(Fraction((min(estimator.groups, pulls) + 1) // 2, pulls), Fraction(1, 2))
    if estimator.trim == 0 and epsilon > 0:
        raise InputError(
            "One corrupted sample takes the mean over, and this learner needs an estimator that "
            "resists some. Use a trim above 0, the median or the median of means."
        )
    return exact(estimator.trim) or Fraction(1, pulls + 1)


def resists(problem: Problem) -> bool:
    """Whether guarantees can hold. On discrete rewards, less than a takeover can swap two arms."""
    return not (problem.bounded and problem.epsilon)


def expected_budget(problem: Problem, assumed_epsilon: float | None) -> Fraction:
    """ε as the learner takes it to be."""
    if assumed_epsilon is None:
        return problem.epsilon
    return theory.check_epsilon(assumed_epsilon, "assumed_epsilon")
