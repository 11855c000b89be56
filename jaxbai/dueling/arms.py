"""The arms of the dueling game: a matrix of preferences, and the regret of each arm."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy import special

from jaxbai.core.checks import (
    InputError,
    check_choice,
    check_count,
    check_number,
    checked_fields,
    listing,
)
from jaxbai.core.names import names_for

MAX_ARMS = 1000


@dataclasses.dataclass(frozen=True, eq=False)
class Instance:
    """Checked preferences, with the arms in the order given."""

    preferences: np.ndarray  # [K, K] float64, the chance that i beats j
    names: list[str]  # or positions, from 0
    winner: int
    gaps: np.ndarray  # [K] the winner's chance against each arm, less 1/2
    copeland: bool = False  # if so, the gaps are those of Copeland scores, and others may be 0 too

    @property
    def runner_up(self) -> int:
        """The best arm that has regret."""
        return int(np.where(self.gaps > 0, self.gaps, np.inf).argmin())

    def find(self, arm: int | str) -> int:
        """The position of an arm, given by its name or its position."""
        if isinstance(arm, str):
            return self.names.index(check_choice("arm", arm, self.names))
        return check_count("arm", arm, 0, len(self.names) - 1)


class Arms(Protocol):
    """A recipe for an instance."""

    def build(self) -> Instance: ...


def instance(
    values: Any, names: Sequence[str] | None = None, regret: str = "condorcet"
) -> Instance:
    """Check a matrix, and even out its rounding. The diagonal may hold 1/2, 0 or NaN."""
    table = _square(values)
    size = len(table)
    labels = names_for(size, range(size) if names is None else names)

    def entry(i: Any, j: Any) -> str:
        return f"P[{labels[i]}, {labels[j]}] = {table[i, j]:.10g}"

    diagonal = table.diagonal()
    np.fill_diagonal(table, np.where(np.isnan(diagonal) | (diagonal == 0), 0.5, diagonal))
    for i, j in np.argwhere(~((table >= 0) & (table <= 1)))[:1]:
        raise InputError(f"{entry(i, j)}, but a chance lies from 0 to 1. For 55%, write 0.55.")
    for i, j in np.argwhere(np.abs(table + table.T - 1) > _rounding(table))[:1]:
        if i == j:
            raise InputError(f"{entry(i, i)}, but an arm beats itself with chance 0.5.")
        raise InputError(f"{entry(i, j)} and {entry(j, i)} must sum to 1. Correct one of them.")
    # Rounding the margins makes 0.55 and 1 - 0.45 one number, and a tie exactly 1/2.
    table = 0.5 + np.round((table - table.T) / 2, 14)

    if check_choice("regret", regret, ("condorcet", "copeland")) == "copeland":
        scores = copeland_scores(table)
        if scores.min() == scores.max():
            raise InputError(
                f"The arms {listing(labels)} all beat equally many others, so even by Copeland "
                "scores no choice has any regret."
            )
        return Instance(table, labels, int(scores.argmax()), scores.max() - scores, True)
    beaten = (table > 0.5).sum(1)
    winner = int(beaten.argmax())
    if beaten[winner] < size - 1:
        rivals = [j for j in np.flatnonzero(table[winner] <= 0.5) if j != winner]
        raise InputError(
            f"No arm beats every other, so there is no Condorcet winner to measure regret by. Arm "
            f"{labels[winner]} beats the most, but not {listing(labels[j] for j in rivals)}: "
            f'{entry(winner, rivals[0])}. Set regret = "copeland" to score each arm by the number '
            "of arms that it beats."
        )
    return Instance(table, labels, winner, table[winner] - 0.5)


def copeland_scores(preferences: np.ndarray) -> np.ndarray:
    """The share of the other arms that each arm beats. An even pair counts half for both.

    >>> copeland_scores(np.array([[0.5, 0.6, 0.5], [0.4, 0.5, 0.7], [0.5, 0.3, 0.5]])).tolist()
    [0.75, 0.5, 0.25]
    """
    return 0.5 + np.sign(preferences - 0.5).sum(1) / (2 * (len(preferences) - 1))


def _square(values: Any) -> np.ndarray:
    rows = np.asarray(values) if hasattr(values, "ndim") else values
    try:
        size, lengths = _check_size("The number of arms", len(rows)), [len(row) for row in rows]
    except TypeError:
        raise InputError("values must be rows of numbers: [[0.5, 0.6], [0.4, 0.5]].") from None
    for row in np.flatnonzero(np.not_equal(lengths, size))[:1]:
        raise InputError(
            f"The matrix must be square, but it has {size} rows, and row {row} (from 0) has "
            f"{lengths[row]} entries."
        )
    try:
        return np.array(rows, np.float64).reshape(size, size)
    except (TypeError, ValueError) as error:
        raise InputError(f"Each entry of the matrix must be one number: {error}.") from None


def _rounding(table: np.ndarray) -> float:
    """How far a sum can be from 1, given the decimals that the entries were rounded to."""
    fits = (10.0**-d for d in range(2, 7) if np.allclose(table, table.round(d), 0, 1e-7))
    return next(fits, 1e-6) + 2e-7


def _check_size(name: str, size: int) -> int:
    return check_count(name, size, 2, MAX_ARMS, "A duel needs two arms." * (size == 1))


@checked_fields
@dataclasses.dataclass(frozen=True)
class Matrix:
    """Given chances: `values[i][j]` is the chance that arm i beats arm j.

    A DataFrame's index names the arms, and its columns are matched to those names.
    """

    values: Any
    names: Sequence[str] | None = None
    regret: str = "condorcet"

    def build(self) -> Instance:
        return instance(*labelled(self.values, self.names), self.regret)


def labelled(values: Any, names: Any) -> tuple[np.ndarray, Any]:
    """A square array of numbers and its names, which by default are a DataFrame's labels."""
    if hasattr(values, "columns"):
        rows, columns = (list(map(str, labels)) for labels in (values.index, values.columns))
        numbered = list(map(str, range(len(rows))))
        if sorted(rows) == sorted(columns):
            values = values.iloc[:, [columns.index(name) for name in rows]]
        elif len(rows) == len(columns) and numbered not in (rows, columns):
            raise InputError(
                f"The matrix has the rows {listing(rows)} but the columns {listing(columns)}. Give "
                "both the same names."
            )
        if names is None:
            names = columns if rows == numbered and sorted(rows) != sorted(columns) else rows
    return _square(values), names


@checked_fields
@dataclasses.dataclass(frozen=True)
class Arithmetic:
    """P[i, j] = 1/2 + step (j - i). The step defaults to 0.05, or past 8 arms to 0.35 / (K - 1).

    >>> Arithmetic(num_arms=3).build().preferences[0].tolist()
    [0.5, 0.55, 0.6]
    """

    num_arms: int = 6
    step: float | None = None

    def build(self) -> Instance:
        size = _check_size("num_arms", self.num_arms)
        step = min(0.05, 0.35 / (size - 1)) if self.step is None else self.step
        hint = f"With {size} arms, a larger step would take a chance past 1."
        step = check_number("step", step, 1e-9, 0.5 / (size - 1) + 1e-15, hint=hint)
        places = np.arange(size)
        return instance(np.clip(0.5 + step * (places - places[:, None]), 0, 1))


@checked_fields
@dataclasses.dataclass(frozen=True)
class BradleyTerry:
    """P[i, j] = s_i / (s_i + s_j), for given `strengths` or with logarithms `step` apart."""

    num_arms: int | None = None
    step: float | None = None
    strengths: Sequence[float] | None = None

    def build(self) -> Instance:
        if self.strengths is None:
            size = _check_size("num_arms", 6 if self.num_arms is None else self.num_arms)
            step = check_number("step", 0.2 if self.step is None else self.step, 1e-9)
            scores = -step * np.arange(size)
        elif self.num_arms is not None or self.step is not None or np.ndim(self.strengths) != 1:
            raise InputError("Give either strengths, as one flat list, or num_arms and step.")
        else:
            _check_size("The number of strengths", len(self.strengths))
            scores = np.log([check_number("A strength", s, 0, strict=True) for s in self.strengths])
        return instance(special.expit(scores[:, None] - scores))


@checked_fields
@dataclasses.dataclass(frozen=True)
class Cyclic:
    """Arm 0 beats all by `gap`. The rest stand in a ring, and beat the half ahead by `margin`."""

    num_arms: int = 4
    gap: float = 0.1
    margin: float = 0.4

    def build(self) -> Instance:
        ring = check_count("num_arms", self.num_arms, 4, MAX_ARMS, "A cycle takes three.") - 1
        ahead = (np.arange(ring) - np.arange(ring)[:, None]) % ring
        margins = np.sign(ahead) * np.sign(ring - 2 * ahead)
        margins = np.pad(check_number("margin", self.margin, 0, 0.5) * margins, (1, 0))
        margins[0, 1:] = check_number("gap", self.gap, 1e-9, 0.5)
        return instance(0.5 + np.triu(margins) - np.triu(margins).T)


@checked_fields
@dataclasses.dataclass(frozen=True)
class Random:
    """Uniform chances, except that arm 0 beats each other arm by at least `gap`.

    The matrix depends on its own `seed`, and is the same in every trial.
    """

    num_arms: int = 6
    gap: float = 0.05
    seed: int = 0

    def build(self) -> Instance:
        size, gap = _check_size("num_arms", self.num_arms), check_number("gap", self.gap, 1e-9, 0.5)
        # The raw stream of a bit generator, unlike NumPy's distributions, never changes.
        words = np.random.PCG64(check_count("seed", self.seed, 0, 2**63 - 1)).random_raw(size**2)
        shares = words.reshape(size, size) / 2.0**64
        margins = np.vstack([gap + (0.5 - gap) * shares[0], shares[1:] - 0.5])
        return instance(0.5 + np.triu(margins, 1) - np.triu(margins, 1).T)
