"""The quick way to read delimited text, for a table that needs none of the care of tables.py."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv


def columns(
    data: bytes, delimiter: str, header: list[str], start: int, places: Sequence[int]
) -> pd.DataFrame | None:
    """The text of these columns below the header, which is row `start`, by the rows' numbers.

    It is None if there may be a remark, a second header, a ragged row or a stray quotation mark.
    """
    quoted, names = b'"' in data, list(map(str, range(len(header))))
    if delimiter == " " or (quoted and not _quotes_enclose_cells(data, delimiter)):
        return None
    block = len(data) + 1 if quoted else 2**20  # so that no quoted line end falls between two
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(block_size=block, skip_rows=start - 1, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                include_columns=[names[place] for place in sorted({0, *places})],
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    first = compute.utf8_ltrim(table["0"], " ")
    odd = compute.or_(compute.equal(first, header[0]), compute.starts_with(first, "#"))
    if compute.indices_nonzero(odd).to_pylist() != [0] or first[0].as_py() != header[0]:
        return None
    frame = table[1:].select([names[place] for place in places])
    rows = pd.RangeIndex(start + 1, start + len(table))
    return frame.to_pandas(types_mapper=pd.ArrowDtype).set_axis(rows)


def _quotes_enclose_cells(data: bytes, delimiter: str) -> bool:
    """Whether each quotation mark opens a cell, closes one, or is doubled inside one."""
    letters = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    outside = letters.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    return len(quotes) % 2 == 0 and bool(np.isin(outside, [*f'{delimiter}\r\n"'.encode()]).all())
