"""A sweep's trials in memory, and the shapes in which users take them out."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


@dataclasses.dataclass(frozen=True)
class Results:
    """A manifest, as in docs/results.md, and a [cells, trials] array for each column."""

    manifest: dict[str, Any]
    columns: dict[str, np.ndarray]
    curves: dict[str, np.ndarray]  # [cells, trials, times]; NaN at times that a cell lacks
    done: np.ndarray  # [cells, trials] bool

    @staticmethod
    def empty(manifest: dict[str, Any]) -> "Results":
        """Room for every trial."""
        shape = (len(manifest["cells"]), manifest["trials"])
        columns = {name: np.zeros(shape, dtype) for name, dtype in manifest["columns"].items()}
        with_times = (*shape, len(manifest.get("times", ())))
        curves = {name: np.full(with_times, np.nan) for name in manifest.get("curves", ())}
        return Results(manifest, columns, curves, np.zeros(shape, bool))

    def put(self, cell: int, start: int, chunk: dict[str, np.ndarray]) -> None:
        """Take in a chunk. Each trial has one place, so none can be counted twice."""
        place = (cell, slice(start, start + len(chunk["status"])))
        for name, column in self.columns.items():
            column[place] = chunk[name][: column[place].size]
        for name, curve in self.curves.items():
            times = np.searchsorted(self.manifest["times"], self.manifest["cells"][cell]["times"])
            curve[place][:, times] = chunk[name][: len(curve[place])]
        self.done[place] = True

    def gaps(self, cell: int) -> np.ndarray:
        """The [start, stop] of each stretch of a cell's trials that is not done."""
        return np.flatnonzero(np.diff(self.done[cell], prepend=True, append=True)).reshape(-1, 2)

    def cells(self) -> pd.DataFrame:
        """One row for each cell, with its place on each axis."""
        at = [cell["at"] for cell in self.manifest["cells"]]
        return pd.DataFrame(
            {axis: pd.array([cell.get(axis) for cell in at]) for axis in self.manifest["axes"]}
        )

    def rows(self, cells: slice, trials: slice) -> pd.DataFrame:
        """One row for each trial of a block."""
        block = {name: column[cells, trials] for name, column in self.columns.items()}
        count, length = block["status"].shape
        labels = self.cells()[cells]
        frame = labels.iloc[np.repeat(np.arange(count), length)].reset_index(drop=True)
        frame.insert(2, "trial", np.tile(np.arange(length) + (trials.start or 0), count))
        frame = frame.assign(**{name: column.ravel() for name, column in block.items()})
        return frame.assign(status=pd.array(self.manifest["statuses"]).take(frame["status"]))

    def summary(self) -> pd.DataFrame:
        """One row for each cell: means, the first column's standard error, and odd endings."""
        table, trials = self.cells(), self.manifest["trials"]
        for index, (name, column) in enumerate(self.columns.items()):
            if name != "status":
                table[name] = column.mean(axis=1)
            if index == 0:
                errors = [row.std(ddof=1) / trials**0.5 if trials > 1 else np.nan for row in column]
                table["s.e."], table["worst"] = errors, column.max(axis=1)
        for code, status in enumerate(self.manifest["statuses"]):
            if code and (count := (self.columns["status"] == code).sum(axis=1)).any():
                table[status] = count
        return table

    def dataset(self) -> xr.Dataset:
        """The trials on the grid's axes. A player without a swept parameter repeats along it."""
        manifest, axes = self.manifest, self.manifest["axes"]
        places = {axis: {value: i for i, value in enumerate(axes[axis])} for axis in axes}
        index = np.full([len(values) for values in axes.values()], -1)
        for number, cell in enumerate(manifest["cells"]):
            at = cell["at"]
            index[tuple(places[a][at[a]] if a in at else slice(None) for a in axes)] = number

        def spread(values: np.ndarray) -> np.ndarray:
            if np.array_equal(index.ravel(), np.arange(len(values))):
                return values.reshape(index.shape + values.shape[1:])
            found = values[index]
            if (index < 0).any():  # players that sweep one parameter over different values
                text = found.dtype.kind in "OU"
                found = found if text else found.astype(float)
                found[index < 0] = "" if text else np.nan
            return found

        coords: dict[str, Any] = {axis: _array(values) for axis, values in axes.items()}
        coords["trial"] = np.arange(manifest["trials"])
        for name in manifest["cells"][0]["facts"].keys() - axes.keys():
            facts = [cell["facts"][name] for cell in manifest["cells"]]
            values = spread(_array(facts))
            coords[name] = _without_constant_axes(xr.Variable(list(axes), values))
        names = np.array(manifest["statuses"], object)
        columns = {**self.columns, "status": names[self.columns["status"]]}
        data = {name: ([*axes, "trial"], spread(column)) for name, column in columns.items()}
        for name, curve in self.curves.items():
            data[name], coords["time"] = (
                ([*axes, "trial", "time"], spread(curve)),
                manifest["times"],
            )
        attrs = {"game": manifest["game"], **manifest["made_with"]}
        return xr.Dataset(data, dict(sorted(coords.items())), attrs)


def _array(values: list[Any]) -> np.ndarray:
    return np.array([np.nan if value is None else value for value in values])


def _without_constant_axes(variable: xr.Variable) -> xr.Variable:
    for axis in variable.dims:
        first = variable.isel({axis: 0})
        if variable.broadcast_equals(first):
            variable = first
    return variable
