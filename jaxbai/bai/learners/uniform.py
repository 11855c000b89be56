"""What Algorithms 1 to 3 share: every arm in contention gets the same number of pulls."""

from fractions import Fraction

from jaxbai.bai import theory
from jaxbai.bai.protocol import Problem
from jaxbai.core.checks import check_number
from jaxbai.core.records import record


@record
class UniformSampling:
    """The sampling parameters. Each that is left at None is worked out from the true problem."""

    delta: float = 1e-12
    trim: float = 0.49
    assumed_gap: float | None = None
    pulls: int | None = None

    def gap(self, known: float) -> float:
        """Δ as the learner takes it to be."""
        if self.assumed_gap is None:
            return known
        return check_number("assumed_gap", self.assumed_gap, 0, strict=True)

    def pulls_per_arm(self, problem: Problem, gap: float) -> int:
        """g(Δ, ε, δ), unless `pulls` overrides it."""
        pulls = theory.pulls_per_arm(problem.num_arms, gap, self.delta)
        return pulls if self.pulls is None else self.pulls


def expected_budget(problem: Problem, assumed_epsilon: float | None) -> Fraction:
    """ε as the learner takes it to be."""
    if assumed_epsilon is None:
        return problem.epsilon
    return theory.check_epsilon(assumed_epsilon, "assumed_epsilon")
