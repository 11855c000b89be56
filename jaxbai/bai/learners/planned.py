"""What the fixed-budget learners share."""

import math

import numpy as np

from jaxbai.bai.protocol import Problem
from jaxbai.core.checks import check_count

MAX_BUDGET = 10**12
DELTA = 0.05  # the chance of error that an automatic budget allows


def settle_budget(given: int | None, least: int, enough: float, most: int = MAX_BUDGET) -> int:
    """The budget that was given, or else `enough`, kept from `least` to `most`."""
    if given is None:
        return max(least, math.ceil(min(enough, most)))
    return check_count("budget", given, least, MAX_BUDGET, "It is the number of pulls in all.")


def hardness(problem: Problem, stretch: float = 1) -> float:
    """H₂, the largest i / Δᵢ² for the arm of rank i; `stretch` multiplies i, up to K."""
    ranks = np.minimum(stretch * np.arange(2, problem.num_arms + 1), problem.num_arms)
    return float((ranks / np.cumsum(problem.gaps) ** 2).max())


def by_stage(values: list[int] | np.ndarray) -> np.ndarray:
    """A table to index by stage, from 1. It is padded, so that similar games share a program."""
    size = max(32, 1 << len(values).bit_length())
    table = np.pad(np.asarray(values, np.int64), (1, size - len(values) - 1), mode="edge")
    return table.astype(np.int32) if table.max() < 2**31 else table
