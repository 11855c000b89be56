"""A sweep's trials in memory."""

import numpy as np
import xarray as xr

from jaxbai.sweep import axes
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.pieces import Piece


def trial_bytes(manifest: Manifest) -> int:
    """The memory that one trial's columns and curves take."""
    curves = len(manifest.get("curves", ())) * len(manifest.get("times", ()))
    return sum(np.dtype(kind).itemsize for kind in manifest["columns"].values()) + 8 * curves


def bytes_needed(manifest: Manifest) -> int:
    """The memory that the Dataset of all trials takes, with their numbers and statuses' names."""
    trials = manifest["trials"]
    return axes.dataset_bytes(manifest, trials * (trial_bytes(manifest) + 8)) + 8 * trials


def check_fits(manifest: Manifest, fix: str) -> None:
    """Refuse a Dataset that memory cannot hold, and suggest the `fix`."""
    rows = len(manifest["cells"]) * manifest["trials"]
    axes.check_fits(bytes_needed(manifest), f"A Dataset of {rows:,} trials", fix)


class Results:
    """A [cells, trials] array for each column, and a [cells, trials, times] one for each curve."""

    def __init__(self, manifest: Manifest, fix: str) -> None:
        """Make room for every trial, or else refuse, and suggest the `fix`."""
        self.manifest = manifest
        shape = (len(manifest["cells"]), manifest["trials"])
        check_fits(manifest, fix)
        self.columns = {name: np.zeros(shape, kind) for name, kind in manifest["columns"].items()}
        with_times = (*shape, len(manifest.get("times", ())))
        self.curves = {name: np.full(with_times, np.nan) for name in manifest.get("curves", ())}

    def put(self, piece: Piece) -> None:
        """Take in some trials, from any thread."""
        place = (piece.cell, slice(piece.start, piece.stop))
        for name, column in self.columns.items():
            column[place] = piece.data[name]
        for name, curve in self.curves.items():
            curve[place][:, axes.time_places(self.manifest, piece.cell)] = piece.data[name]

    def dataset(self) -> xr.Dataset:
        """The trials on the grid's axes."""
        names = np.array(self.manifest["statuses"], object)
        columns = {**self.columns, "status": names[self.columns["status"]]}
        variables = {name: (["trial"], column) for name, column in columns.items()}
        variables |= {name: (["trial", "time"], curve) for name, curve in self.curves.items()}
        return axes.dataset(self.manifest, variables, {"trial": np.arange(self.manifest["trials"])})
