"""Choosing the way of sampling that suits the rewards, the estimator and the adversary."""

import numpy as np

from jaxbai.bai.arms import Instance
from jaxbai.bai.estimators import trimmed_count
from jaxbai.bai.habits import Habits
from jaxbai.bai.ordering import reading
from jaxbai.bai.protocol import Design
from jaxbai.bai.rewards import Normal
from jaxbai.bai.sampling import law
from jaxbai.bai.sampling.fast import Fast, few_pulls
from jaxbai.bai.sampling.grouped import Grouped
from jaxbai.bai.sampling.held import Held
from jaxbai.bai.sampling.plain import Plain
from jaxbai.bai.sampling.pool import Pool
from jaxbai.bai.sampling.request import Sampling
from jaxbai.bai.sampling.running import Running
from jaxbai.core.checks import InputError, check_choice, check_count

MAX_HELD = 2**26  # samples of one stage in memory at once under plain sampling
MEMORY, MAX_MEMORY = 2**23, 2**27  # samples kept for a pooled trimmed mean


def choose(
    choice: str, instance: Instance, design: Design, habits: Habits, varied: bool
) -> tuple[Sampling, bool]:
    """The sampling, and whether it needs 64 bits for over a million pulls."""
    check_choice("sampling", choice, ("auto", "fast", "plain"))
    pool = design.pooled and design.trim > 0
    reads = habits.reads_samples or (habits.reads_estimates and (habits.plans or pool))
    if reads and choice == "fast":
        raise InputError(
            "This adversary's plan depends on the samples, which fast sampling does not draw. "
            'Use sampling = "auto" or "plain".'
        )
    if pool:
        return _pool(instance, design, habits, reads, choice), True
    size, pulls = instance.means.size * design.groups, -(-design.pulls // design.groups)
    varied = (varied and not design.even) or design.groups > 1
    stages: Held | Plain | Fast
    if habits.reads_samples:
        stages = _held(pulls, design.trim, varied, size)
    elif reads or choice == "plain":
        _check_samples(pulls)
        stages = Plain(_roughly(pulls), design.trim == 0)
    else:
        stages = _fast(instance, pulls, design.trim, varied, habits)
    way: Sampling = Running(stages) if design.pooled else stages
    if design.groups > 1:
        way = Grouped(way, design.groups, design.pulls * habits.reads_samples)
    return way, isinstance(stages, Plain) or (isinstance(stages, Fast) and stages.many)


def _roughly(pulls: int) -> int:
    """Up to a power of 16, so that games with other pulls share a program."""
    return 16 ** -(-pulls.bit_length() // 4)


def _check_samples(samples: int) -> None:
    if samples > MAX_HELD:
        raise InputError(
            f"Plain sampling would draw {samples:,} samples at once, and the limit is "
            f"{MAX_HELD:,}. Lower the learner's pulls or budget, or use fast sampling with an "
            "adversary that does not read the samples."
        )


def _held(pulls: int, trim: float, varied: bool, size: int) -> Held:
    _check_samples(pulls * size)
    # Fewer pulls can keep one more sample, where the floor drops a step.
    return Held(pulls, min(pulls - 2 * trimmed_count(pulls, trim) + varied, pulls), trim == 0)


def _fast(instance: Instance, pulls: int, trim: float, varied: bool, habits: Habits) -> Fast:
    normal, averaged = type(instance.rewards) is Normal, trim == 0
    fitted = normal and not varied
    by_arm = habits.plans or not (normal and (averaged or (fitted and not habits.blind)))
    few = min(pulls, few_pulls(instance.rewards, averaged))
    return Fast(
        law=law.fit(pulls, trimmed_count(pulls, trim)).astype(np.float32) if fitted else None,
        few=_roughly(few) if by_arm and (varied or few == pulls) else 0,
        many=by_arm and few < pulls,
        averaged=averaged,
    )


def _pool(instance: Instance, design: Design, habits: Habits, reads: bool, choice: str) -> Pool:
    size = instance.means.size
    first, lag = design.warm_up or (0, 0.0)
    pilot, contenders = None, size
    if first and not reads and choice != "plain":
        leads, spread = reading(instance, design.trim)
        # Two independent looks at a difference of estimates agree to eight standard errors.
        lag += 16 * max(spread, instance.sigma) / first**0.5
        pilot = _fast(instance, first, design.trim, False, habits)
        contenders = 1 + int(np.sum(np.cumsum(np.maximum(leads, 0)) <= lag))
    needed = first * contenders * (contenders > 1)
    roomy = min(max(MEMORY, 1 << (2 * needed).bit_length()), MAX_MEMORY)
    memory = check_count("memory", roomy if design.memory is None else design.memory, 1, MAX_MEMORY)
    if needed > memory:
        raise InputError(
            f"The warm-up would keep {needed:,} samples, and the learner's memory is {memory:,} "
            f"(at most {MAX_MEMORY:,}). Shorten the warm-up, raise the memory, or use fewer arms."
        )
    kept = (design.horizon or 0) - first * size + needed
    load = (kept > 2**16) + (kept > 2**19)
    reader = _held(design.pulls, design.trim, True, size) if reads else None
    page = min(1024 if load else 512, max(16, 1 << (2**21 // size).bit_length() >> 1))
    return Pool(
        pilot,
        np.float32(lag),
        reader,
        habits.reads_estimates,
        memory,
        page,
        design.trim == 0.5,
        load,
    )
