"""Writing a stored sweep out for other tools."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from jaxbai.core.checks import InputError, check_choice
from jaxbai.core.files import replacing
from jaxbai.sweep import axes, store, stored
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.pieces import Arrays, Piece
from jaxbai.sweep.summary import Summary

_ROWS = 2**18  # written at a time


def export(
    folder: Path | str, file: Path | str, *, curves: bool = False, summary: bool = False
) -> None:
    """Write a stored sweep to .csv or .parquet, one row per trial, or to netCDF (.nc).

    With `curves` there is a row for each trial and time, and with `summary` one for each cell.
    """
    path = Path(file)
    kind = check_choice("file type", path.suffix.lower(), (".csv", ".parquet", ".nc"))
    manifest = stored.manifest_of(folder)
    if curves and "curves" not in manifest:
        raise InputError(f"The {manifest['game']} game has no curves. Export it without them.")
    if curves and summary and kind != ".nc":
        raise InputError("Choose curves or the summary. A summary's curves fit in a .nc file.")
    with replacing(path) as scratch:
        frames: Iterable[pd.DataFrame]
        if kind == ".nc":
            whole = stored.summarise(folder) if summary else stored.load(folder)
            whole.to_netcdf(scratch, engine="h5netcdf")
            return
        if summary:
            frames = [stored.filled(Summary(manifest), folder).rows()]
        else:
            frames = _frames(manifest, store.read_all(Path(folder), manifest, False), curves)
        frames = frames if kind == ".parquet" else map(_as_text, frames)
        tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
        first = next(tables)
        writer = pyarrow.csv.CSVWriter if kind == ".csv" else pyarrow.parquet.ParquetWriter
        with writer(scratch, first.schema.remove_metadata()) as out:
            out.write(first)
            for table in tables:
                out.write(table)


def _frames(manifest: Manifest, found: Iterable[Piece], curves: bool) -> Iterator[pd.DataFrame]:
    """The rows, about `_ROWS` at a time whatever the pieces' sizes."""
    labels, statuses = axes.labels(manifest), pd.array(manifest["statuses"])
    lists = manifest.get("names", [])
    names = pd.array([name for each in lists for name in each], "string")
    starts = np.cumsum([0, *map(len, lists)])[[cell.get("names", 0) for cell in manifest["cells"]]]

    def frame(parts: list[Arrays]) -> pd.DataFrame:
        block = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if lists:
            block["picked"] = names.take(starts[block["cell"]] + block["rank"] - 1)
        rows = labels.iloc[block.pop("cell")].reset_index(drop=True)
        rows.insert(2, "trial", block.pop("trial"))
        return rows.assign(
            **block if curves else block | {"status": statuses.take(block["status"])}
        )

    waiting, count = [], 0
    for piece in found:
        rows = _rows(manifest, piece, curves)
        for start in range(0, len(rows["trial"]), _ROWS):
            waiting.append({name: values[start : start + _ROWS] for name, values in rows.items()})
            if (count := count + len(waiting[-1]["trial"])) >= _ROWS:
                yield frame(waiting)
                waiting, count = [], 0
    if waiting:
        yield frame(waiting)


def _rows(manifest: Manifest, piece: Piece, curves: bool) -> Arrays:
    trials, kinds = np.arange(piece.start, piece.stop), manifest["columns"]
    if curves:
        times = manifest["cells"][piece.cell]["times"]
        rows = {"trial": trials.repeat(len(times)), "time": np.tile(times, len(trials))}
        for curve in manifest["curves"]:
            name = curve.removesuffix("_curve")
            rows[name] = piece.data[curve].ravel().astype(kinds.get(name, float))
    else:
        rows = {"trial": trials} | {name: piece.data[name] for name in kinds}
    return rows | {"cell": np.full(len(rows["trial"]), piece.cell)}


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep a spreadsheet from running a user's label as a formula."""
    for name in frame.select_dtypes("string"):
        risky = frame[name].str.startswith(("=", "+", "-", "@", "\t", "\r"), na=False)
        if risky.any():
            frame[name] = frame[name].mask(risky, "'" + frame[name])
    return frame
