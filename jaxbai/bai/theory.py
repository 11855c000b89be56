"""The bounds of Sridhar and Devadas, exact for the decimals given.

`epsilon` is the adversary's share of a stage's samples. `breakdown` is the paper's ε₀, the share
of an arm's samples that breaks the estimator: the `trim` of a trimmed mean. Ranks start at 1.
"""

import functools
import math
from fractions import Fraction

import numpy as np
from scipy import special

from jaxbai.core.checks import InputError, check_count, check_number
from jaxbai.core.exact import exact

Number = float | Fraction


def check_epsilon(epsilon: Number, name: str = "epsilon") -> Fraction:
    """The fraction that `epsilon` stands for, if it is a valid budget."""
    check_number(name, epsilon, 0, 1, hint="It is a share of the samples: for 5%, pass 0.05.")
    return exact(epsilon)


def arm_share(epsilon: Number, breakdown: Number = 0.49) -> Fraction:
    """ε₁ = ε/ε₀, the share of the arms in contention that the adversary could take over."""
    check_number("trim (the breakdown point)", breakdown, 1e-15, 0.5)
    return check_epsilon(epsilon) / exact(breakdown)


def corruptible(num_arms: int, epsilon: Number, breakdown: Number = 0.49) -> int:
    """f = floor(ε₁K), the most arms that the adversary can take over in one stage.

    >>> corruptible(700, 0.07)
    100
    """
    return math.floor(arm_share(epsilon, breakdown) * _check_arms(num_arms))


def exact_c(epsilon: Number, breakdown: Number = 0.49) -> Fraction:
    """`c` as a fraction: exact where c is rational, and otherwise right to 40 digits."""
    share = arm_share(epsilon, breakdown)
    if share > Fraction(1, 4):
        raise InputError(
            f"Algorithm 3 needs epsilon <= trim / 4 = {float(breakdown) / 4:g}, or its constant c "
            f"is not real; got epsilon = {float(epsilon):g}. Lower it. To face a larger budget "
            "than it expects, give the learner an assumed_epsilon within that limit."
        )
    return _solve_c(share)


@functools.lru_cache(maxsize=4096)
def _solve_c(share: Fraction) -> Fraction:
    square = 1 - 4 * share
    scale = square.denominator * 10**40
    return 2 / (1 + Fraction(math.isqrt(int(square * scale**2)), scale))


def c(epsilon: Number, breakdown: Number = 0.49) -> float:
    """c = (1 - sqrt(1 - 4ε₁)) / (2ε₁): Algorithm 3 keeps c arms for each corruptible one.

    >>> c(0), c(0.1), c(0.1225)
    (1.0, 1.4, 2.0)
    """
    return float(exact_c(epsilon, breakdown))


def lam(epsilon: Number, breakdown: Number = 0.49) -> float:
    """λ = c - 1, as in Section IV.

    >>> lam(0.1)
    0.4
    """
    return float(exact_c(epsilon, breakdown) - 1)


def guarantee(
    num_arms: int, epsilon: Number, breakdown: Number = 0.49, *, loose_gap: bool = False
) -> int:
    """The worst rank that Algorithm 3 returns while its estimator succeeds.

    Theorem 3 gives ceil((1 + λ)f), and Proposition 1 (`loose_gap`) ceil((2 + λ)f). With f = 0 it
    is the best arm.

    >>> guarantee(200, 0.1), guarantee(200, 0.1, loose_gap=True)
    (56, 96)
    """
    factor = exact_c(epsilon, breakdown) + loose_gap
    return max(1, math.ceil(factor * corruptible(num_arms, epsilon, breakdown)))


def impossibility(num_arms: int, epsilon: Number, breakdown: Number = 0.49) -> int:
    """Theorem 1: no learner reliably returns a rank of floor(εK / (1 + ε₀)) or better.

    >>> impossibility(200, 0.1)
    13
    """
    check_number("breakdown", breakdown, 0, 0.5)
    return math.floor(check_epsilon(epsilon) * _check_arms(num_arms) / (1 + exact(breakdown)))


def pulls_per_arm(num_arms: int, gap: Number, delta: float = 1e-12) -> int:
    """n = ceil(ln(2K/δ) / Δ²), the pulls of each arm in each stage (Appendix E).

    >>> pulls_per_arm(100, 1.0)
    33
    """
    check_number("gap", gap, 0, strict=True)
    check_number("delta", delta, 0, 1, strict=True, hint="It is a probability of failure.")
    log = math.log(2 * _check_arms(num_arms)) - math.log(delta)
    return math.ceil(Fraction(log) / Fraction(gap) ** 2)


def sample_bound(num_arms: int, epsilon: Number, pulls: int, breakdown: Number = 0.49) -> int:
    """Theorem 4: Algorithm 3 draws at most n(K + 1/ε₁ - 1)(K - 1/ε₁ + 2)/2 samples.

    Where the adversary can take over no arm, the formula does not apply and the one stage takes nK.

    >>> sample_bound(100, 0.07, 33)
    166155
    """
    if corruptible(num_arms, epsilon, breakdown) == 0:
        return pulls * num_arms
    least = 1 / arm_share(epsilon, breakdown)
    return math.floor(pulls * (num_arms + least - 1) * (num_arms - least + 2) / 2)


def subset_failure(
    num_arms: int, epsilon: Number, shortlist: int, subset: int, breakdown: Number = 0.49
) -> float:
    """The chance that a random subset of stage 1's shortlist holds too few honest arms.

    Up to f of the shortlist were taken over. Algorithm 3 goes on with the subset, and ends on an
    honest arm if there are more of those than the adversary can take over in all later stages.

    >>> round(subset_failure(200, 0.1, shortlist=80, subset=4), 4)
    0.0578
    """
    share, factor = arm_share(epsilon, breakdown), exact_c(epsilon, breakdown)
    fake = min(corruptible(num_arms, epsilon, breakdown), shortlist)
    lost, size = 0, subset
    while taken := math.floor(share * size):
        lost, size = lost + taken, math.ceil(factor * taken)
    honest = np.arange(max(subset - fake, 0), min(lost, shortlist - fake) + 1)
    ways = _log_choose(shortlist - fake, honest) + _log_choose(fake, subset - honest)
    return min(float(np.exp(ways - _log_choose(shortlist, subset)).sum()), 1.0)


def _log_choose(size: int, chosen: np.ndarray | int) -> np.ndarray:
    return -math.log(size + 1) - special.betaln(size - chosen + 1, chosen + 1)


def _check_arms(num_arms: int) -> int:
    return check_count("num_arms", num_arms, 2, 2**53)
