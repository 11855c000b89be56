"""Bounds on regret, which counts both arms' gaps."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbai.core.checks import InputError, check_number
from jaxbai.dueling.arms import Arms, Instance
from jaxbai.dueling.setup import built


class Terms(NamedTuple):
    """The terms of Theorem 1. It bounds WIWR's regret by an unstated multiple of their sum."""

    corruption: float  # K² ln(1/δ) C_1 / Δ_min
    isolation: float  # K² ln(1/δ) Σ ln(K / (δ Δ_i)) / Δ_i², for finding the winner
    exploration: float  # ln T ln(K ln T / δ) Σ 1 / Δ_i


def _built(arms: Arms | Instance) -> Instance:
    instance = built(arms)
    if instance.copeland:
        raise InputError("This bound is on regret against a Condorcet winner, not Copeland regret.")
    return instance


def theorem_1(
    arms: Arms | Instance, horizon: float, winner_corruption: float = 0, delta: float = 0.05
) -> Terms:
    """The terms of Agarwal, Agarwal and Patil's bound, which holds with probability 1 - δ."""
    instance = _built(arms)
    gaps, size = np.delete(instance.gaps, instance.winner), len(instance.gaps)
    log_time = math.log(check_number("horizon", horizon, 2))
    scale = -(size**2) * math.log(check_number("delta", delta, 0, 1, strict=True))
    return Terms(
        scale * check_number("winner_corruption", winner_corruption, 0) / float(gaps.min()),
        scale * float(np.sum(np.log(size / (delta * gaps)) / gaps**2)),
        log_time * math.log(size * log_time / delta) * float(np.sum(1 / gaps)),
    )


def lower_bound(corruption: float, clean_regret: float | None = None) -> float:
    """The least expected regret under a reversal of two arms that costs `corruption` flips.

    Section 5 makes it exact: over the reversed duels, the regret and the same learner's clean
    regret sum to C. Without `clean_regret`, this bounds the larger of the two.

    >>> lower_bound(1000), lower_bound(1000, clean_regret=50)
    (500.0, 950.0)
    """
    flips = check_number("corruption", corruption, 0)
    if clean_regret is None:
        return flips / 2
    return max(flips - check_number("clean_regret", clean_regret, 0), 0.0)


def clean_lower_bound(arms: Arms | Instance, horizon: float) -> float:
    """The leading term of any consistent learner's regret without corruption (Komiyama et al.).

    It is ln T Σ_i min_j (Δ_i + Δ_j) / d(P_ij, 1/2), over the arms j that beat i.
    """
    instance = _built(arms)
    table, gaps = instance.preferences, instance.gaps
    divergence = special.rel_entr(table, 0.5) + special.rel_entr(1 - table, 0.5)
    costs = np.full_like(table, np.inf)
    np.divide(gaps[:, None] + gaps, divergence, out=costs, where=table < 0.5)
    cheapest = np.delete(costs.min(1), instance.winner)
    return math.log(check_number("horizon", horizon, 1)) * float(cheapest.sum())
