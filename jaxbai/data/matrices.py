"""A preference matrix from a file."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from jaxbai.core.checks import InputError, check_choice, checked_fields
from jaxbai.core.names import names_for
from jaxbai.data import numerals
from jaxbai.data.tables import read_rows
from jaxbai.data.text import checked_file
from jaxbai.data.wins import Compared, Wins, check_arms
from jaxbai.dueling.arms import labelled

_BLANKS = ("", "-", "\u2013", "—", "na", "n/a", "#n/a", "nan")
_MAX_BYTES = 2**25  # a thousand arms, with every digit


@checked_fields
@dataclasses.dataclass(frozen=True)
class MatrixFile(Compared):
    """Each row's chance of beating each column, or its wins, as `values` or in a file at `path`.

    The file is text or a workbook. Arms' names may stand above the columns, before the rows, or
    both. The `entries` are taken for "wins" if some pass 1 and all are whole or halves.
    """

    name: ClassVar[str] = "matrix"
    path: Any = None
    values: Any = None
    names: Any = None
    entries: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def read(self) -> Wins:
        if (self.path is None) == (self.values is None):
            raise InputError("A matrix needs either `values` or a `path`, and not both.")
        values, names = self.values if self.path is None else self.path, self.names
        if isinstance(self.path, Path | str):
            rows, delimiter = read_rows(checked_file(self.path, "matrix", _MAX_BYTES), self.sheet)
            try:
                values, found = _matrix(rows, delimiter, self.decimal)
            except InputError as error:
                raise InputError(f"{self.path}: {error}") from None
            names = found if names is None else names
        table, names = labelled(values, names)
        return self._wins(
            table, names_for(len(table), range(len(table)) if names is None else names)
        )

    def _wins(self, table: np.ndarray, names: list[str]) -> Wins:
        known, apart = np.nan_to_num(table), ~np.eye(len(table), dtype=bool)
        if self.entries is None:
            percent = np.allclose((known + known.T)[apart], 100, 0, 0.11)
            counted = known[apart].max() > 1 and (percent or not (known % 0.5).any())
        else:
            counted = check_choice("entries", self.entries, ("chances", "wins")) == "wins"
        lonely = np.isnan(table) & ~np.isnan(table.T)
        for i, j in np.argwhere((table < 0) | np.isinf(table) | (lonely & counted))[:1]:
            raise InputError(
                f"The entry of {names[i]} against {names[j]} is {table[i, j]:g}, and must be a "
                "number from 0 up. Leave both entries blank for a pair that never met."
            )
        if counted:
            return Wins(known * apart, names, "A matrix of wins, by each row over each column.")
        account = "A matrix of the chances that each row beats each column."
        return Wins(np.where(lonely, 1 - known.T, known), names, account, chances=True)


def _matrix(
    rows: dict[int, list[str]], delimiter: str, decimal: str | None
) -> tuple[np.ndarray, list[str] | None]:
    """The numbers, and the names if there are any. Rows are known by their number in the file."""
    # Titles and comments go, and so do empty columns.
    rows = {number: row for number, row in rows.items() if not _is_remark(row)}
    used = {place for row in rows.values() for place, cell in enumerate(row) if cell}
    if len(rows) < 2:
        raise InputError("it holds no matrix. Is it the right file?")
    check_arms("it", max(len(rows) - 1, 2))
    rows = {n: [cell for place, cell in enumerate(row) if place in used] for n, row in rows.items()}

    above, beside = None, None
    if len(rows) > 2 and _is_header(*rows.values()):
        header = rows.pop(min(rows))
        above = header[-len(rows) :]  # without the corner
    column = [row[0] for row in rows.values()]
    if len(rows[max(rows)]) == len(rows) and sum(map(_is_text, column)) > 1:
        raise InputError(
            f"rows {min(rows)} to {max(rows)} are {len(rows)} rows of {len(rows) - 1} entries, but "
            "the matrix must be square. Delete any row of totals or units, or second header."
        )
    if len(rows[max(rows)]) > len(rows) and (_are_names(column) or set(column) == set(above or ())):
        beside, rows = column, {number: row[1:] for number, row in rows.items()}
    for number, row in rows.items():
        if len(row) != len(rows):
            raise InputError(
                f"the matrix must be square, but it has {len(rows)} rows, and row {number} of the "
                f"file has {len(row)} entries."
            )
    table = _numbers(rows, delimiter, decimal)
    if above and beside:
        folded = {name.casefold(): place for place, name in enumerate(above)}
        for name in (name for name in beside if name.casefold() not in folded):
            raise InputError(
                f"the arm {name!r} has a row, but no column. Give both the same names."
            )
        table = table[:, [above.index(n) if n in above else folded[n.casefold()] for n in beside]]
    return table, beside or above


def _numbers(rows: dict[int, list[str]], delimiter: str, decimal: str | None) -> np.ndarray:
    """A square of cells as numbers, with NaN for a blank."""
    cells = pd.Series([cell for row in rows.values() for cell in row], dtype="string[pyarrow]")
    texts, table = cells[~cells.str.lower().isin(_BLANKS)], np.full(len(cells), np.nan)
    counts = bool(texts.str.fullmatch(r"0*([2-9]|[1-9]\d+)").any())

    def place(text: int) -> str:
        return f"row {list(rows)[texts.index[text] // len(rows)]}"

    table[texts.index] = numerals.numbers(texts.array, place, delimiter, decimal, counts)
    return table.reshape(len(rows), -1)


def _is_remark(row: list[str]) -> bool:
    """Whether a row is a title, a comment or a note, and no part of the matrix."""
    filled = [cell for cell in row if cell]
    if row[0].startswith("#"):
        return len(filled) < 2 or row[0][1:2] in ("", " ") or all(map(_is_text, filled))
    return len(filled) == 1 and _is_text(filled[0])


def _is_header(first: list[str], *rest: list[str]) -> bool:
    """Whether the first row holds names. Numbers do only where no matrix could begin so."""
    if any(map(_is_text, first[1:])):
        return True
    if len(first) == len(rest):  # it has no corner
        return _are_names(first)
    # A corner that is text, or blank where the diagonal is not or labels count up.
    odd = _is_text(first[0]) or (not first[0] and (any(rest[-1][-1:]) or _are_names(first[1:])))
    return odd and sorted(first[1:]) == sorted(row[0] for row in rest)


def _are_names(cells: list[str]) -> bool:
    """Whether cells hold text, or count up as a table's default labels do."""
    counting = ([str(first + i) for i in range(len(cells))] for first in (0, 1))
    return any(map(_is_text, cells)) or cells in counting


def _is_text(cell: str) -> bool:
    return cell.casefold() not in _BLANKS and numerals.any_number(cell) is None
