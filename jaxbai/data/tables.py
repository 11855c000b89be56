"""Reading a table, from delimited text or a workbook, as rows of text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxbai.core.checks import InputError

MAX_BYTES = 2**28
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Table(NamedTuple):
    """A header, and the rows below it that are not empty."""

    header: list[str]
    rows: dict[int, list[str]]  # by row number in the file; each as long as the header


def read_table(path: Path, landmark: str) -> Table:
    """Read the table whose header is the first row with a cell that says `landmark`."""

    def header_line(text: str) -> str:  # it shows the delimiter best: it has no decimal commas
        found = re.search(rf"""(?i)[,;\t|]\s*["']?{landmark}\b|\b{landmark}["']? *[,;\t|]""", text)
        return found[0] if found else ""

    for rows in _read(path, header_line):
        for start, header in rows.items():
            if len(header) > 1 and landmark.casefold() in map(str.casefold, header):
                below = {n: row for n, row in rows.items() if n > start and any(row)}
                return Table(header, {n: _fit(path, n, row, header) for n, row in below.items()})
    raise InputError(f"{path} has no header row with a {landmark!r} column. Is it the right file?")


def read_rows(path: Path) -> dict[int, list[str]]:
    """The rows that are not empty, by number, of text or of a workbook's first sheet with any."""

    def numbers_line(text: str) -> str:
        line = max(text.splitlines()[::-1], key=lambda s: len(re.findall(r"[.,]\d", s)), default="")
        return re.sub('"[^"]*"', "0", line.strip())

    sheets = ({n: row for n, row in rows.items() if any(row)} for rows in _read(path, numbers_line))
    return next(filter(None, sheets), {})


def _read(path: Path, sample: Callable[[str], str]) -> Iterator[dict[int, list[str]]]:
    """Each sheet's rows. `sample` picks the part of a text that shows its delimiter."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB for a table.")
    for sheet in _sheets(path) if path.suffix.lower() in _WORKBOOKS else [_delimited(path, sample)]:
        yield {number: [cell.strip() for cell in row] for number, row in enumerate(sheet, 1)}


def _fit(path: Path, number: int, row: list[str], header: list[str]) -> list[str]:
    if any(row[len(header) :]) or (len(header) // 2 < len(row) < len(header) and header[len(row)]):
        raise InputError(
            f"{path}, row {number}, has {len(row)} cells where the header has {len(header)}. Look "
            "there for a stray or missing separator, or a file that was cut short."
        )
    return row[: len(header)] + [""] * (len(header) - len(row))


def _sheets(path: Path) -> list[list[list[str]]]:
    import python_calamine

    try:
        with python_calamine.load_workbook(path) as book:
            pages = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            sheets = [page.to_python(skip_empty_area=False) for page in pages]
    except python_calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    return [[list(map(str, row)) for row in sheet] for sheet in sheets]


def _delimited(path: Path, sample: Callable[[str], str]) -> list[list[str]]:
    import charset_normalizer

    text = str(charset_normalizer.from_bytes(path.read_bytes()).best())
    if not (shown := sample(text).replace('"', "")):
        return []
    sniffer = csv.Sniffer()
    sniffer.preferred = list(";\t|, ")  # a comma beside another may be a decimal mark
    try:
        delimiter = sniffer.sniff(shown, ";\t|, ").delimiter
        lines = io.StringIO(text, newline="")
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table ({error}). Save it as CSV.") from error
