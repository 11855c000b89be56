"""Each cell's means, intervals, quantiles and histogram, made piece by piece."""

import threading
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # whose parts load on first use
import xarray as xr

from jaxbai.core.checks import InputError, check_number
from jaxbai.sweep import axes, digests
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.pieces import Arrays, Piece

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
BINS = 100
_MOMENTS = ("mean", "interval", "std", "min", "max")


def cell_bytes(manifest: Manifest) -> int:
    """About the memory that a finished cell's summary takes."""
    times = len(manifest.get("curves", ())) * len(manifest.get("times", ()))
    return 8 * (2 * BINS + 12 * len(manifest["columns"]) + len(_MOMENTS) * times)


class Summary:
    """Holds a digest for each cell under way, and a few numbers for each that is finished."""

    def __init__(self, manifest: Manifest, quantiles: Sequence[float] = QUANTILES) -> None:
        self.manifest, self._measures = manifest, digests.measures(manifest)
        given = np.ravel(np.array(quantiles, object))
        self._levels = np.unique([check_number("A quantile", q, 0, 1) for q in given])
        if not len(self._levels):
            raise InputError("quantiles is empty. Give shares from 0 to 1, such as [0.5, 0.99].")
        self._quantile = "summary_quantile" if "quantile" in manifest["axes"] else "quantile"
        self._check_fits(len(manifest["cells"]) * cell_bytes(manifest))
        self._variables: dict[str, tuple[list[str], np.ndarray]] = {}
        self._under_way: dict[int, Arrays] = {}
        self._lock = threading.Lock()

    def put(self, piece: Piece) -> None:
        """Take in trials that no other piece holds, from any thread."""
        data = digests.digest(self.manifest, piece).data
        with self._lock:
            if earlier := self._under_way.pop(piece.cell, None):
                data = digests.merge(self.manifest, earlier, data)
            if data["trials"].item() < self.manifest["trials"]:
                self._under_way[piece.cell] = data
                return
            for name, (own, values) in self._finish(piece.cell, data).items():
                if name not in self._variables:
                    shape = (len(self.manifest["cells"]), *np.shape(values))
                    self._variables[name] = own, np.empty(shape)
                self._variables[name][1][piece.cell] = values

    def _finish(self, cell: int, data: Arrays) -> dict[str, tuple[list[str], np.ndarray]]:
        manifest, trials, count = self.manifest, self.manifest["trials"], len(self._measures)
        std = np.sqrt(data["squares"] / (trials - 1 or np.nan))
        interval = scipy.special.stdtrit(trials - 1, 0.975) * std / trials**0.5
        moments = np.array([data["sum"] / trials, interval, std, data["min"], data["max"]])
        found: dict[str, tuple[list[str], np.ndarray]] = {}
        for index, name in enumerate(self._measures):
            found |= {f"{name}_{m}": ([], moments[i, index]) for i, m in enumerate(_MOMENTS)}
            whole = np.dtype(manifest["columns"][name]).kind == "i"
            low, high, counts = digests.ranges(data, name, whole)
            low, high = np.maximum(low, data["min"][index]), np.minimum(high, data["max"][index])
            found[f"{name}_quantile"] = (
                [self._quantile],
                _quantiles(low, high, counts, self._levels),
            )
            if index == 0:
                shares, edges = _histogram(low, high, counts, whole)
                found[f"{name}_histogram"] = [f"{name}_bin"], shares
                found[f"{name}_edges"] = [f"{name}_edge"], edges
        if "guarantee" in (facts := manifest["cells"][cell]["facts"]):
            share = np.nan if facts["guarantee"] is None else data["past_guarantee"].item() / trials
            found["past_guarantee"] = [], np.array(share)
        found["status_share"] = ["status"], data["statuses"] / trials
        if curves := manifest.get("curves"):
            padded = np.full((len(_MOMENTS), len(curves), len(manifest["times"])), np.nan)
            own = moments[:, count:].reshape(len(_MOMENTS), len(curves), -1)
            padded[..., axes.time_places(manifest, cell)] = own
            for index, name in enumerate(curves):
                found |= {
                    f"{name}_{m}": (["time"], padded[i, index]) for i, m in enumerate(_MOMENTS)
                }
        return found

    def _check_fits(self, size: int) -> None:
        axes.check_fits(size, "The summary", "Split the grid, or lower checkpoints.")

    def check_dataset_fits(self) -> None:
        """Refuse a grid whose axes span too much."""
        self._check_fits(axes.dataset_bytes(self.manifest, cell_bytes(self.manifest)))

    def dataset(self) -> xr.Dataset:
        """The summary on the grid's axes, as docs/results.md describes it."""
        self.check_dataset_fits()
        coords = {self._quantile: self._levels, "status": np.array(self.manifest["statuses"])}
        found = axes.dataset(self.manifest, self._variables, coords)
        return found.assign_attrs(trials=self.manifest["trials"])

    def rows(self) -> pd.DataFrame:
        """One row for each cell, with all but its histogram and its curves."""
        columns = {"trials": np.full(len(self.manifest["cells"]), self.manifest["trials"])}
        along = {self._quantile: self._levels.tolist(), "status": self.manifest["statuses"]}
        for name, (own, values) in self._variables.items():
            if not own:
                columns[name] = values
            elif own[0] in along:
                columns |= {f"{name}_{at}": values[:, i] for i, at in enumerate(along[own[0]])}
        return pd.concat([axes.labels(self.manifest), pd.DataFrame(columns)], axis=1)

    def table(self) -> pd.DataFrame:
        """A short row for each cell: means, the score's standard error, and odd endings."""
        table, trials = axes.labels(self.manifest), self.manifest["trials"]
        values = {name: variable[1] for name, variable in self._variables.items()}
        for index, name in enumerate(self._measures):
            table[name] = values[f"{name}_mean"]
            if index == 0:
                table["s.e."] = values[f"{name}_std"] / trials**0.5
                table["worst"] = values[f"{name}_max"].astype(self.manifest["columns"][name])
        shares = dict(zip(self.manifest["statuses"][1:], values["status_share"].T[1:], strict=True))
        shares["past-guarantee"] = values.get("past_guarantee", np.zeros(1))
        for name, share in shares.items():
            if (share > 0).any():
                table[name] = pd.array(np.rint(share * trials), "Int64")
        return table


def _quantiles(
    low: np.ndarray, high: np.ndarray, counts: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Those of `np.quantile`, were each trial in the middle of its range."""
    middle, ends = (low + high) / 2, counts.cumsum()
    place = levels * (ends[-1] - 1)
    below, above = (middle[ends.searchsorted(f(place), "right")] for f in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)


def _histogram(
    low: np.ndarray, high: np.ndarray, counts: np.ndarray, whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The share in each of `BINS` equal bins, and their edges. A count spreads over its range."""
    if whole:
        low, high = low - 0.5, high + 0.5
        width = np.ceil((high[-1] - low[0]) / BINS)
    else:
        high = np.nextafter(high, np.inf)
        width = max((high[-1] - low[0]) / BINS, 1e-9 * max(high[-1], 1))
    edges, ends = low[0] + width * np.arange(BINS + 1), counts.cumsum()
    before = np.interp(edges, np.c_[low, high].ravel(), np.c_[ends - counts, ends].ravel())
    before[-1] = ends[-1]
    return np.diff(before) / ends[-1], edges
