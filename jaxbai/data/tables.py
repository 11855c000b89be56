"""Reading a table, from delimited text, a workbook or a DataFrame, as rows of text."""

import csv
import functools
import io
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from jaxbai.core.checks import InputError, check_choice, listing
from jaxbai.data import regular
from jaxbai.data.text import MAX_BYTES, checked_file, read_utf8, tidy

T = TypeVar("T")
Rows = Iterable[tuple[int, list[str]]]  # each with its number in the file

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_DELIMITERS = ";\t|, "  # in order of trust: a comma beside another may be a decimal mark
_TOP = 200  # rows in which the header must be


class NoHeader(InputError):
    """No row has a column name that was looked for."""


class Sheet(NamedTuple):
    """A header, and the rows below it that are not empty. The rows can be read once."""

    source: str
    header: list[str]
    rows: Rows | pd.DataFrame  # each as long as the header
    delimiter: str = ""  # none in a workbook or a DataFrame
    quickly: Callable[[Sequence[int]], pd.DataFrame | None] | None = None

    def cells(self, places: Sequence[int]) -> pd.DataFrame:
        """These columns, by the rows' numbers in the file or their labels in the DataFrame."""
        if isinstance(self.rows, pd.DataFrame):
            return self.rows.iloc[:, places]
        if self.quickly and (found := self.quickly(places)) is not None:
            return found
        pick, numbers, flat = operator.itemgetter(*places, 0), [], []
        for number, row in self.rows:  # one flat list, which gives the garbage collector no work
            numbers.append(number)
            flat.extend(pick(row))
        table = np.array(flat, object).reshape(-1, len(places) + 1)
        return pd.DataFrame(table[:, :-1], np.array(numbers, int), dtype=object)


class _Page(NamedTuple):
    """All the rows of a text, or of one sheet of a workbook."""

    rows: Iterator[tuple[int, list[str]]]
    delimiter: str = ""
    data: bytes = b""  # the text


def key(name: Any) -> str:
    """A column's name without case, spaces or punctuation.

    >>> key("Model A"), key("model_a")
    ('modela', 'modela')
    """
    return re.sub(r"[\W_]+", "", str(name).casefold())


def read_table(source: Any, known: Sequence[str], sheet: str | None = None) -> Sheet:
    """Read the table whose header is the row with the most of the `known` column names."""
    if isinstance(source, pd.DataFrame):
        return _framed(source)
    path, keys = checked_file(source), set(map(key, known)) - {""}

    def score(cells: list[str]) -> int:
        title = sum(map(bool, cells[1:])) < 1 + (len(cells) > 2 and not cells[0])
        return 0 if title else len(keys & set(map(key, cells)))

    def header_line(lines: list[str]) -> str:  # it has no decimal commas to mislead the sniffer
        return max(lines, key=lambda line: score(re.split(r"[;\t|,]", line)), default="")

    found, first = {}, ""
    for name, (rows, delimiter, data) in _sheets(path, sheet, header_line).items():
        top = list(itertools.islice(rows, _TOP))
        first = first or next((listing(row, 8) for _, row in top if len(row) > 1), "")
        start, header = max(top, key=lambda row: score(row[1]), default=(0, []))
        if score(header):
            header = list(map(tidy, header))
            while delimiter and not header[-1]:
                header.pop()
            below = _fitted(path, header, itertools.chain(top[start:], rows))
            quickly = functools.partial(regular.columns, data, delimiter, header, start)
            found[name] = Sheet(str(path), header, below, delimiter, quickly if data else None)
    if not found:
        seen = f" It begins: {first:.200}." if first else ""
        raise NoHeader(
            f"{path} has no header row with a column name that is known, such as {known[0]!r}."
            f"{seen} Add a header, or name the columns that it has."
        )
    return _only(path, found)


def read_rows(path: Path, sheet: str | None = None) -> tuple[dict[int, list[str]], str]:
    """The rows that are not empty, by number, of a table of numbers; and its delimiter."""

    def numbers_line(lines: list[str]) -> str:
        return max(lines[::-1], key=lambda line: len(re.findall(r"\d+", line)), default="")

    found = {}
    for name, (rows, delimiter, _) in _sheets(path, sheet, numbers_line).items():
        stripped = ((number, list(map(tidy, row))) for number, row in rows)
        filled = {number: row for number, row in stripped if any(row)}
        if any(sum(map(bool, row)) > 1 for row in filled.values()):
            found[name] = filled, delimiter
    return _only(path, found) if found else ({}, "")


def _only(path: Path, found: dict[str, T]) -> T:
    if len(found) > 1:
        raise InputError(f"{path} has a table on each of the sheets {listing(found)}. Set `sheet`.")
    return next(iter(found.values()))


def _framed(frame: pd.DataFrame) -> Sheet:
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        names = [name or "" for name in frame.index.names]
        if not set(names) & set(frame.columns):
            frame = frame.reset_index(names=names, allow_duplicates=True)
    return Sheet("The DataFrame", [str(name).strip() for name in frame.columns], frame)


def _fitted(path: Path, header: list[str], rows: Rows) -> Rows:
    width = len(header)
    for number, row in rows:
        if len(row) != width:
            if not any(map(str.strip, row)):
                continue
            if any(map(str.strip, row[width:])) or (width // 2 < len(row) < width):
                raise InputError(
                    f"{path}, row {number}, has {len(row)} cells where the header has {width}. "
                    "Look there for a stray or missing separator, a decimal comma without quotes, "
                    "or a file that was cut short."
                )
            row = row[:width] + [""] * (width - len(row))
        if any(row) and row != header and (row[0][:1] != "#" or any(row[1:])):
            yield number, row


def _sheets(path: Path, sheet: str | None, sample: Callable[[list[str]], str]) -> dict[str, _Page]:
    """Each sheet by its name. `sample` picks the line of a text that shows its delimiter."""
    if path.suffix.lower() not in _WORKBOOKS:
        return {"": _delimited(path, sample)}
    import python_calamine

    try:
        with python_calamine.load_workbook(path) as book:
            names = book.sheet_names
            names = names if sheet is None else [check_choice("sheet", sheet, names)]
            pages = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in names}
            cells = {name: page.to_python(skip_empty_area=False) for name, page in pages.items()}
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    return {
        name: _Page(enumerate((list(map(as_text, row)) for row in rows), 1))
        for name, rows in cells.items()
    }


def as_text(cell: Any) -> str:
    """A typed cell as its owner sees it, so that the arm 7 is not called 7.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _delimited(path: Path, sample: Callable[[list[str]], str]) -> _Page:
    data = read_utf8(path)
    top = data[: 2**20].decode(errors="ignore").splitlines()[:_TOP]
    shown = re.sub('"[^"]*"', "0", sample(top)).strip(" ")
    if not set(shown) & set(_DELIMITERS):
        return _Page(iter(()))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    marks = re.sub(f"[^{_DELIMITERS}]+", "0", shown)  # an apostrophe would be taken for a quote
    delimiter = sniffer.sniff(marks, _DELIMITERS).delimiter
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))  # a log may hold whole chats

    def rows() -> Iterator[tuple[int, list[str]]]:
        lines, number = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), 0
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for number, row in enumerate(reader, 1):
                yield number, row
        except csv.Error as error:
            raise InputError(
                f"{path}, row {number + 1}, is not readable ({error}). Look there for a stray "
                "quotation mark."
            ) from None

    return _Page(rows(), delimiter, data)
