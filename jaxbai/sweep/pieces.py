"""Consecutive trials of one cell, whole or digested, and their form as a Parquet file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Arrays = dict[str, np.ndarray]


class Span(NamedTuple):
    """Trials `start` to `stop` - 1 of a cell."""

    cell: int
    start: int
    stop: int


class Piece(NamedTuple):
    """The results of a span."""

    cell: int
    start: int
    stop: int
    data: Arrays  # a row for each trial, or else the arrays of digests.py
    digested: bool = False


def gaps(done: Iterable[Span], cells: int, trials: int) -> list[Span]:
    """The spans that are left, given those that are done, in order and apart."""
    left, reached = [], [0] * cells
    for cell, start, stop in done:
        left.append(Span(cell, reached[cell], start))
        reached[cell] = stop
    left += [Span(cell, start, trials) for cell, start in enumerate(reached)]
    return sorted(span for span in left if span.start < span.stop)


def encode(piece: Piece) -> pa.Buffer:
    """A file's bytes. A curve is a list in each row, and a digest is one row of lists."""

    def column(values: np.ndarray) -> Any:
        values = values[None] if piece.digested else values
        if values.ndim == 1:
            return values
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])

    table, file = pa.table({n: column(v) for n, v in piece.data.items()}), pa.BufferOutputStream()
    pq.write_table(table, file, compression="zstd", write_page_checksum=True)
    return file.getvalue()


def decode(path: Path, names: Iterable[str], trials: int, digested: bool) -> Arrays | None:
    """A file's arrays, or None if it is damaged."""

    def array(column: Any) -> np.ndarray:
        if not pa.types.is_nested(column.type):
            return column.to_numpy()
        flat = column.combine_chunks().flatten().to_numpy()
        return flat if digested else flat.reshape(len(column), -1)

    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
        data = {name: array(table[name]) for name in names}
        return data if (data["trials"].item() if digested else len(table)) == trials else None
    except (pa.ArrowException, OSError, KeyError, ValueError):
        return None
