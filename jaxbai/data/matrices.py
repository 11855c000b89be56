"""A preference matrix from a file."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from jaxbai.core.checks import InputError, checked_fields
from jaxbai.data.tables import read_rows
from jaxbai.dueling.preferences import Instance, Matrix, instance

_BLANKS = ("", "-", "—", "na", "n/a", "nan")


@checked_fields
@dataclasses.dataclass(frozen=True)
class MatrixFile:
    """The chance that each row's arm beats each column's, as `values` or in a file at `path`.

    The file is text or a workbook. Arms' names may stand above the columns, before the rows, or
    both.
    """

    name: ClassVar[str] = "matrix"
    path: Path | str | None = None
    values: Any = None
    names: Any = None

    def build(self) -> Instance:
        if (self.path is None) == (self.values is None):
            raise InputError("A matrix needs either `values` or a `path`, and not both.")
        if self.path is None:
            return Matrix(self.values, self.names).build()
        if not isinstance(self.path, Path | str) or not Path(self.path).is_file():
            raise InputError(f"There is no file at {self.path}. Correct the path.")
        rows = read_rows(Path(self.path))
        try:
            values, names = _matrix(rows)
            return instance(values, names if self.names is None else self.names)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def _matrix(rows: dict[int, list[str]]) -> tuple[list[list[float]], list[str] | None]:
    """The numbers, and the names if there are any. Rows are known by their number in the file."""
    # Titles and comments go, and so do empty columns.
    rows = {
        n: r
        for n, r in rows.items()
        if not r[0].startswith("#") and (sum(map(bool, r)) > 1 or not _are_names(r))
    }
    used = {place for row in rows.values() for place, cell in enumerate(row) if cell}
    if len(rows) < 2:
        raise InputError("it holds no matrix. Is it the right file?")
    rows = {n: [cell for place, cell in enumerate(row) if place in used] for n, row in rows.items()}

    above, beside = None, None
    if len(rows) > 2 and _are_names(rows[min(rows)][1:]):
        header = rows.pop(min(rows))
        above = header[-len(rows) :]  # without the corner
    if _are_names(column := [row[0] for row in rows.values()]) and len(rows[max(rows)]) > len(rows):
        beside, rows = column, {number: row[1:] for number, row in rows.items()}
    for number, row in rows.items():
        if len(row) != len(rows):
            raise InputError(
                f"the matrix must be square, but it has {len(rows)} rows, and row {number} of the "
                f"file has {len(row)} entries."
            )
        for cell in (cell for cell in row if _number(cell) is None):
            raise InputError(f"row {number} holds {cell!r}, which is not a number.")
    order: Sequence[int] = range(len(rows))
    if above and beside:
        places = {name.casefold(): place for place, name in enumerate(above)}
        for name in (name for name in beside if name.casefold() not in places):
            raise InputError(
                f"the arm {name!r} has a row, but no column. Give both the same names."
            )
        order = [places[name.casefold()] for name in beside]
    return [[_number(row[place]) for place in order] for row in rows.values()], beside or above


def _are_names(cells: list[str]) -> bool:
    """Whether cells hold text, or count up as a table's default labels do."""
    numbers = [_number(cell) for cell in cells]
    return None in numbers or (numbers[0] in (0, 1, 2) and all(np.diff(numbers) == 1))


def _number(cell: str) -> Any:
    """A chance, perhaps with a decimal comma or a percent sign; NaN if blank; None if text."""
    if cell.casefold() in _BLANKS:
        return math.nan
    try:
        return float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return None
