"""Opening a stored sweep, and writing it out for other tools."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import xarray as xr

from jaxbai.core.checks import InputError, check_choice
from jaxbai.core.files import replacing
from jaxbai.sweep import store
from jaxbai.sweep.results import Results

_ROWS = 2**20  # written at a time


def load(folder: Path | str) -> xr.Dataset:
    """Open a stored sweep as the Dataset that running it returned."""
    return store.read(folder).dataset()


def export(folder: Path | str, file: Path | str) -> None:
    """Write a stored sweep to .csv or .parquet, one row per trial, or to netCDF (.nc)."""
    if isinstance(folder, xr.Dataset):
        raise InputError("export reads a folder: pass `out` to run, or use results.to_dataframe().")
    path = Path(file)
    kind = check_choice("file type", path.suffix.lower(), (".csv", ".parquet", ".nc"))
    results = store.read(folder)
    with replacing(path) as scratch:
        if kind == ".nc":
            results.dataset().to_netcdf(scratch, engine="h5netcdf")
            return
        frames = _blocks(results) if kind == ".parquet" else map(_as_text, _blocks(results))
        tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
        first = next(tables)
        writer = pyarrow.csv.CSVWriter if kind == ".csv" else pyarrow.parquet.ParquetWriter
        with writer(scratch, first.schema.remove_metadata()) as out:
            out.write(first)
            for table in tables:
                out.write(table)


def _blocks(results: Results) -> Iterator[pd.DataFrame]:
    cells, trials = results.done.shape
    step = max(_ROWS // trials, 1)
    for cell in range(0, cells, step):
        for trial in range(0, trials, _ROWS):
            yield results.rows(slice(cell, cell + step), slice(trial, trial + _ROWS))


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep a spreadsheet from running a user's label as a formula."""
    for name in frame.select_dtypes("string"):
        risky = frame[name].str.startswith(("=", "+", "-", "@", "\t", "\r"), na=False)
        if risky.any():
            frame[name] = frame[name].mask(risky, "'" + frame[name])
    return frame
