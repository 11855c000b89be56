"""Opening a stored sweep."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import xarray as xr

from jaxbai.core.checks import InputError
from jaxbai.sweep import results, store
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.results import Results
from jaxbai.sweep.summary import QUANTILES, Summary

Sink = TypeVar("Sink", Results, Summary)

_PLOTTED = 2**27  # bytes of trials, past which plots come from the summary
_TOO_LARGE = "Use jaxbai.summarise, or export it to .csv or .parquet, which take any size."


def load(folder: Path | str) -> xr.Dataset:
    """Open a stored sweep as the Dataset that running it returned."""
    manifest = manifest_of(folder)
    if manifest["keep"] == "summary":
        return filled(Summary(manifest), folder).dataset()
    return filled(Results(manifest, _TOO_LARGE), folder).dataset()


def summarise(folder: Path | str, quantiles: Sequence[float] = QUANTILES) -> xr.Dataset:
    """Summarise each cell of a stored sweep of any size, reading one chunk at a time."""
    return filled(Summary(manifest_of(folder), quantiles), folder).dataset()


def load_for_plots(folder: Path | str) -> xr.Dataset:
    """A sweep's trials if they are few, and else its summary."""
    return (load if results.bytes_needed(manifest_of(folder)) <= _PLOTTED else summarise)(folder)


def manifest_of(folder: Path | str) -> Manifest:
    """The manifest in a folder that a user named."""
    if isinstance(folder, xr.Dataset):
        raise InputError("This reads a folder: pass `out` to run, or use results.to_dataframe().")
    return store.read_manifest(Path(folder))


def filled(sink: Sink, folder: Path | str) -> Sink:
    """The sink, with all of a finished sweep put into it."""
    for piece in store.read_all(Path(folder), sink.manifest, isinstance(sink, Summary)):
        sink.put(piece)
    return sink
