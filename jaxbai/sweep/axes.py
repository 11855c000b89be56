"""Laying out what is known of each cell along the grid's axes."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxbai.core.checks import InputError
from jaxbai.core.memory import free_bytes

Manifest = dict[str, Any]  # as in docs/results.md


def labels(manifest: Manifest) -> pd.DataFrame:
    """One row for each cell, with its place on each axis."""
    at = [cell["at"] for cell in manifest["cells"]]
    return pd.DataFrame(
        {axis: pd.array([cell.get(axis) for cell in at]) for axis in manifest["axes"]}
    )


def time_places(manifest: Manifest, cell: int) -> np.ndarray:
    """Where a cell's own times stand among the sweep's."""
    return np.searchsorted(manifest["times"], manifest["cells"][cell]["times"])


def points(manifest: Manifest) -> int:
    """The combinations of all axes' values. A cell fills several if it lacks an axis."""
    return math.prod(map(len, manifest["axes"].values()))


def dataset_bytes(manifest: Manifest, each: int) -> int:
    """The memory that it takes to make a Dataset with `each` bytes for each cell."""
    cells, places = len(manifest["cells"]), points(manifest)
    return each * (cells if places == cells else cells + 2 * places)


def check_fits(size: int, what: str, fix: str) -> None:
    """Refuse to allocate more than the machine has free."""
    if size > (free := free_bytes()):
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB of memory; the limit is the "
            f"{free / 1e9:,.1f} GB that are free. {fix}"
        )


def dataset(
    manifest: Manifest,
    variables: dict[str, tuple[list[str], np.ndarray]],
    coords: dict[str, Any],
) -> xr.Dataset:
    """Arrays of [cells, *own dimensions] on the axes. A cell repeats along an axis it lacks."""
    axes = manifest["axes"]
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

    coords = coords | {axis: _array(values) for axis, values in axes.items()}
    if "times" in manifest:
        coords["time"] = manifest["times"]
    facts = [cell["facts"] for cell in manifest["cells"]]
    for name in set().union(*facts) - axes.keys():
        values = spread(_array([own.get(name, "") for own in facts]))
        coords[name] = _without_constant_axes(xr.Variable(list(axes), values))
    data = {name: ([*axes, *own], spread(values)) for name, (own, values) in variables.items()}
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
