"""The arms of the best-arm game, and the paper's: Gaussian rewards with one sigma."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from jaxbai.bai.rewards import Normal, Rewards
from jaxbai.core.checks import (
    InputError,
    check_choice,
    check_count,
    check_number,
    checked_fields,
    listing,
)
from jaxbai.core.names import names_for

MAX_ARMS = 1_000_000
MAX_REWARD = 1e12
MIN_GAP = 1e-12


@dataclasses.dataclass(frozen=True, eq=False)
class Instance:
    """Checked arms, best first, so that `names[rank - 1]` is an arm of that rank."""

    means: np.ndarray  # [K] float64, falling
    names: np.ndarray  # [K] names, or positions in the list that was given
    sigma: float  # the largest standard deviation of a reward
    gaps: np.ndarray  # [K - 1] each mean less the next
    gap: float  # the least difference between two means that differ
    order: np.ndarray  # [K] each arm's position in the list that was given
    law: Rewards | None = None  # None: Gaussian rewards with that one sigma

    @property
    def rewards(self) -> Rewards:
        return Normal(np.asarray(self.sigma)) if self.law is None else self.law

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """[K] one more than the number of better arms, so tied arms share a rank: 1, 2, 2, 4."""
        return np.searchsorted(-self.means, -self.means) + 1

    @property
    def tied(self) -> bool:
        return not self.gaps.all()

    def name_of(self, rank: int) -> str:
        """The name of the arm that has a rank, or the names of those that share it."""
        end = self.ranks.searchsorted(rank, "right")
        return listing(self.names[rank - 1 : end], separator=" | ")


class Arms(Protocol):
    """A recipe for an instance."""

    def build(self) -> Instance: ...


def numbers(name: str, values: Any) -> np.ndarray:
    """A flat list of numbers, as float64."""
    try:
        found = np.asarray(values)
    except ValueError:
        found = np.asarray(None)
    if found.ndim != 1 or found.dtype.kind not in "biuf":
        raise InputError(f"{name} must be one flat list of numbers, such as [0.9, 0.5, 0.1].")
    return found.astype(np.float64)


def instance(
    values: Any, sigma: float | None, names: Sequence[str] | None = None, ties: str = "refuse"
) -> Instance:
    """Check means and sort them. `sigma` defaults to a tenth of the least gap."""
    means = numbers("values", values)
    _check_size("The number of arms", means.size)
    labels = np.arange(means.size)
    if names is not None:  # as objects, or the longest name would set the width of all
        labels = np.array(names_for(means.size, names), object)
    for bad in np.flatnonzero(~(np.abs(means) <= MAX_REWARD))[:1]:
        raise InputError(
            f"The mean of arm {labels[bad]} is {means[bad]}. Each mean must be a finite number of "
            f"size at most {MAX_REWARD:g}: correct it or leave the arm out."
        )
    order = np.argsort(-means, kind="stable")
    means, labels = means[order], labels[order]
    gaps = means[:-1] - means[1:]
    # Below these, the difference is rounding dust, or too small for the noise's float32.
    tied = gaps < np.maximum(1e-12 * np.abs(means[1:]), MIN_GAP / 2)
    if check_choice("ties", ties, ("refuse", "share")) == "refuse" and tied.any():
        tie = tied.argmax()
        raise InputError(
            f"Arms {labels[tie]} and {labels[tie + 1]} have tied means ({means[tie]:.15g} and "
            f'{means[tie + 1]:.15g}). Separate them, or set ties = "share" to give them one rank.'
        )
    if tied.all():
        raise InputError(f"All arms have tied means ({means[0]:.15g}), so none is the best.")
    means = np.minimum.accumulate(np.where(np.append(False, tied), np.inf, means))
    gaps = means[:-1] - means[1:]
    gap = float(gaps[~tied].min())
    sigma = gap / 10 if sigma is None else check_number("sigma", sigma, 0, MAX_REWARD)
    return Instance(means, labels, sigma, gaps, gap, order)


def _check_size(name: str, size: int) -> int:
    return check_count(
        name, size, 2, MAX_ARMS, "A best arm needs at least one rival." * (size == 1)
    )


@checked_fields
@dataclasses.dataclass(frozen=True)
class Ladder:
    """Evenly spaced means, as in the paper's synthetic experiments; sigma defaults to gap / 10.

    >>> Ladder(num_arms=3).build().means.tolist()
    [2.0, 1.0, 0.0]
    """

    num_arms: int = 100
    gap: float = 1.0
    sigma: float | None = None

    def build(self) -> Instance:
        size = _check_size("num_arms", self.num_arms)
        gap = check_number("gap", self.gap, MIN_GAP, MAX_REWARD / size)
        built = instance(gap * np.arange(size), gap / 10 if self.sigma is None else self.sigma)
        return dataclasses.replace(built, gap=gap)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Listed:
    """Arms that the user lists. With `ties="share"`, arms of one mean share a rank."""

    names: Sequence[str] | None = None
    ties: str = "refuse"


@checked_fields
@dataclasses.dataclass(frozen=True)
class Means(Listed):
    """Given means, in any order; sigma defaults to a tenth of the least gap."""

    values: Sequence[float]
    sigma: float | None = None

    def build(self) -> Instance:
        return instance(self.values, self.sigma, self.names, self.ties)
