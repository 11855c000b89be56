"""Arms with rewards like a user's own: unequal noise, heavy tails, ratings and observed values."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxbai.bai.arms import MAX_REWARD, Instance, Listed, instance, numbers
from jaxbai.bai.rewards import COMPARED, Normal, Resampled, Rewards, Skewed, Student, Table
from jaxbai.core.checks import InputError, check_number, checked_fields

MAX_TABLE = 2**24  # arms times the most distinct values of one arm
MAX_SKEW = 10  # sigma over the mean; past it, much of a log-normal mean lies beyond any draw


@checked_fields
@dataclasses.dataclass(frozen=True)
class Gaussian(Listed):
    """Gaussian rewards, with one standard deviation `sigma` or one for each arm in `sigmas`."""

    means: Sequence[float]
    sigma: float | None = None
    sigmas: Sequence[float] | None = None

    def build(self) -> Instance:
        if self.sigma is not None and self.sigmas is not None:
            raise InputError("sigma and sigmas both set the noise. Give only one of them.")
        built = instance(numbers("means", self.means), self.sigma, self.names, self.ties)
        if self.sigmas is None:
            sigma = np.asarray(built.sigma)
        elif (sigma := numbers("sigmas", self.sigmas)).size == built.means.size:
            _check_each("sigma", sigma, 0, MAX_REWARD)
            sigma = sigma[built.order]
        else:
            raise InputError(f"sigmas has {sigma.size} entries for {built.means.size} means.")
        return _with(built, self._rewards(built, sigma))

    def _rewards(self, built: Instance, sigma: np.ndarray) -> Rewards:
        return Normal(sigma)


@checked_fields
@dataclasses.dataclass(frozen=True)
class StudentT(Gaussian):
    """Heavy-tailed rewards: Student's t with `df` above 2, and standard deviation `sigma`."""

    df: float = 3.0

    def _rewards(self, built: Instance, sigma: np.ndarray) -> Rewards:
        hint = "With 2 degrees of freedom or fewer, a reward has no standard deviation."
        return Student.fit(sigma, check_number("df", self.df, 2, 1e6, strict=True, hint=hint))


@checked_fields
@dataclasses.dataclass(frozen=True)
class LogNormal(Gaussian):
    """Positive, skewed rewards. The means and `sigma` are the rewards', not their logarithms'."""

    def _rewards(self, built: Instance, sigma: np.ndarray) -> Rewards:
        for bad in np.flatnonzero((built.means <= 0) | (sigma > MAX_SKEW * built.means))[:1]:
            raise InputError(
                f"Log-normal arm {built.names[bad]} has the mean {built.means[bad]:g}. A mean must "
                f"be positive, and at least sigma / {MAX_SKEW}."
            )
        shape = np.sqrt(np.log1p((sigma / built.means) ** 2))
        return Skewed(sigma, np.maximum(shape, 1e-9))


@checked_fields
@dataclasses.dataclass(frozen=True)
class Bernoulli(Listed):
    """Rewards of 1 with the given chances, and otherwise 0."""

    means: Sequence[float]

    def build(self) -> Instance:
        chances = numbers("means", self.means)
        _check_each("mean", chances, 0, 1, "It is a probability: for 5%, pass 0.05.")
        return _tabled(self, np.array([0.0, 1.0]), np.stack([1 - chances, chances], axis=1))


@checked_fields
@dataclasses.dataclass(frozen=True)
class Ratings(Listed):
    """Ratings, in proportion to each arm's row of `counts`; `scores` default to 1, 2, 3, ..."""

    counts: Sequence[Sequence[float]]
    scores: Sequence[float] | None = None

    def build(self) -> Instance:
        rows = _rows("counts", self.counts)
        given = np.arange(rows[0].size) + 1 if self.scores is None else self.scores
        scores = numbers("scores", given)
        _check_each("score", scores, -MAX_REWARD, MAX_REWARD, owner="column")
        for arm, row in enumerate(rows):
            if row.size != scores.size or row.min() < 0 or row.max() == 0:
                raise InputError(
                    f"Row {arm} of counts is {row.tolist()!r:.200}. It needs one count for each of "
                    f"the {scores.size} scores, none negative and not all zero."
                )
        order = np.argsort(scores)
        return _tabled(self, scores[order], np.array(rows)[:, order])


@checked_fields
@dataclasses.dataclass(frozen=True)
class Observed(Listed):
    """Rewards drawn, with replacement, from each arm's list of observed `values`."""

    values: Sequence[Sequence[float]]

    def build(self) -> Instance:
        given = _rows("values", self.values)
        rows = [np.unique(row, return_counts=True) for row in given]
        size = max(values.size for values, _ in rows)
        if size * len(rows) > MAX_TABLE:
            raise InputError(
                f"{len(rows):,} arms with up to {size:,} distinct values pass the limit of "
                f"{MAX_TABLE:,} in all. Round the values, or keep a random part of them."
            )
        values = np.array([np.pad(v, (0, size - v.size), mode="edge") for v, _ in rows])
        counts = np.array([np.pad(n, (0, size - n.size)) for _, n in rows], float)
        built, longest = _tabled(self, values, counts), max(row.size for row in given)
        if size <= COMPARED or longest >= min(2**16, MAX_TABLE // len(rows)):
            return built
        sizes = np.array([given[arm].size for arm in built.order], np.uint32)
        listed = np.zeros((len(rows), longest))
        listed[np.arange(longest) < sizes[:, None]] = np.concatenate(
            [np.sort(given[arm]) for arm in built.order]
        )
        return _with(built, Resampled(**vars(built.rewards), listed=listed, sizes=sizes))


def _rows(name: str, given: Any) -> list[np.ndarray]:
    listed = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
    if not listed or not len(given):
        raise InputError(f"{name} must hold one list for each arm, such as [[1, 4], [3, 2]].")
    rows = given.to_numpy() if hasattr(given, "to_numpy") else given  # a DataFrame lists its header
    found = [numbers(f"Row {arm} of {name}", row) for arm, row in enumerate(rows)]
    for arm, row in enumerate(found):
        if not (row.size and (np.abs(row) <= MAX_REWARD).all()):
            raise InputError(
                f"Row {arm} of {name} must hold at least one number, and only finite ones of size "
                f"at most {MAX_REWARD:g}. Leave out missing values."
            )
    return found


def _check_each(
    name: str, values: np.ndarray, low: float, high: float, hint: str = "", owner: str = "arm"
) -> None:
    for bad in np.flatnonzero(~((low <= values) & (values <= high)))[:1]:
        check_number(f"The {name} of {owner} {bad}", values[bad], low, high, hint=hint)


def _tabled(arms: Listed, values: np.ndarray, weights: np.ndarray) -> Instance:
    values = np.broadcast_to(values, weights.shape)
    built = instance((values * weights).sum(1) / weights.sum(1), None, arms.names, arms.ties)
    return _with(built, Table.of(values[built.order], weights[built.order]))


def _with(built: Instance, rewards: Rewards) -> Instance:
    return dataclasses.replace(built, sigma=float(rewards.sigma.max()), law=rewards)
