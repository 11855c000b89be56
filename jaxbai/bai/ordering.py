"""Choosing an estimator that puts the arms in the order of their means, on the host.

On skewed or discrete rewards a trimmed mean tends to something other than the mean. It may then
swap arms or tie them, however many samples it gets.
"""

import functools
import warnings
from typing import NamedTuple

import numpy as np

from jaxbai.bai.arms import Instance
from jaxbai.bai.protocol import Design, Problem, Reading
from jaxbai.bai.rewards import MEDIAN, Skewed, Table
from jaxbai.core.checks import InputError, check_choice, check_count, check_number

ESTIMATORS = ("mean", "trimmed-mean", "median", "median-of-means")
TRIMS = (0.49, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.07, 0.04, 0.02, 0.01, 0.004, 0.001)
MAX_GROUPS = 255


class Estimator(NamedTuple):
    """An estimator as a `Design` states it."""

    trim: float  # 0 is the mean and 0.5 the median
    groups: int = 1  # more than one makes a median of their means

    def __str__(self) -> str:
        if self.groups > 1:
            return f"median of {self.groups} means"
        return {0: "mean", 0.5: "median"}.get(self.trim, f"mean trimmed by {self.trim:g}")

    def spread(self, problem: Problem) -> float:
        """√n times its standard error on the noisiest arm."""
        return problem.reading(self.trim).spread * (np.pi / 2 if self.groups > 1 else 1) ** 0.5


def choose(problem: Problem, name: str | None, trim: float | None, groups: int | None) -> Estimator:
    """The estimator that a learner's parameters ask for. With no name, `trim` or `groups` tell."""
    if trim is not None:
        check_number("trim", trim, 0, 0.499999, hint="It is the share dropped at each end.")
    if groups is not None:
        groups = check_count("groups", groups, 1, MAX_GROUPS)
    if name is None:
        if trim is not None and groups is not None:
            raise InputError("trim and groups belong to different estimators. Name the estimator.")
        name = "median-of-means" if groups else "mean" if trim is None else "trimmed-mean"
    match check_choice("estimator", name, ESTIMATORS):
        case "mean":
            return Estimator(0)
        case "median":
            return Estimator(0.5)
        case "median-of-means":
            return Estimator(0, groups or 9)
    return Estimator(safe_trim(problem) if trim is None else trim)


def safe_trim(problem: Problem, ranks: int | None = None) -> float:
    """The largest usual trim that leaves the first `ranks` arms half of their least gap, or 0."""
    gaps = problem.gaps[:ranks]
    needed = gaps[gaps > 0].min() / 2
    return next((t for t in TRIMS if problem.reading(t).leads[:ranks].min() >= needed), 0.0)


@functools.lru_cache(maxsize=64)
def reading(instance: Instance, trim: float) -> Reading:
    """How a trimmed mean sees the arms."""
    rewards = instance.rewards
    # A median's spread is 0 or infinite on discrete rewards; this trim's stands in for it.
    centres, spreads = rewards.trimmed(instance.means, min(trim, 0.49))
    if trim == 0 or not isinstance(rewards, Skewed | Table):
        leads = _leads(instance, instance.means) if instance.tied else instance.gaps
        return Reading(leads, float(spreads.max()))
    if trim > 0.49:
        centres = rewards.trimmed(instance.means, min(trim, MEDIAN))[0]
    leads, dust = _leads(instance, centres), 1e-13 * np.abs(centres).max()
    return Reading(np.where(np.abs(leads) > dust, leads, 0), float(spreads.max()))


def _leads(instance: Instance, centres: np.ndarray) -> np.ndarray:
    """Each arm's lead over the arms of lower mean. Arms tied for last repeat the lead before."""
    lower = np.searchsorted(-instance.means, -instance.means, "right")
    lower = lower[lower < lower.size]
    leads = centres[: lower.size] - np.maximum.accumulate(centres[::-1])[::-1][lower]
    return np.pad(leads, (0, instance.gaps.size - leads.size), "edge")


def check_order(instance: Instance, problem: Problem, design: Design) -> None:
    """Refuse an estimator that misplaces a rank which the learner relies on; warn of any other."""
    leads = problem.reading(design.trim).leads
    if design.ordered == 0 or leads.min() > 0:
        return
    first, estimator = int(np.argmax(leads <= 0)), Estimator(design.trim)
    fault = (
        f"On these rewards the {estimator} {'puts' if leads[first] else 'ties'} arm "
        f"{instance.names[first]}, of rank {instance.ranks[first]}, "
        f"{'behind' if leads[first] else 'with'} an arm of lower mean, however many samples it "
        "gets."
    )
    if design.ordered is not None and first >= design.ordered:
        warnings.warn(f"{fault} The ranks that the learner aims at are in order.", stacklevel=1)
        return
    safe = safe_trim(problem, design.ordered)
    fix = f"a trim of {safe:g}, " * (safe > 0)
    raise InputError(
        f"{fault} The ranks would say more of the estimator than of the learner. Use {fix}the "
        "mean or the median of means, which order the arms. To study this very effect, set the "
        "learner's check_order to false."
    )
