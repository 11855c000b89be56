"""The usual figures of the dueling game."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbai.core.checks import InputError
from jaxbai.plot import layout, summaries
from jaxbai.plot.means import Extra, means


@layout.styled()
def regret(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean regret with 95% intervals: over time, or at the horizon against the parameter `x`."""
    return _plot(results, "regret", x or "time", "Mean regret")


@layout.styled()
def corruption(results: xr.Dataset, x: str | None = None) -> Figure:
    """The mean number of flips, C, as in `regret`."""
    return _plot(results, "corruption", x or "time", "Mean flips C")


@layout.styled()
def regret_beside(results: xr.Dataset, x: str, label: str, bound: Any) -> Figure:
    """Regret, and a bound that has one value for each value of `x`."""

    def draw(ax: Axes, at: np.ndarray, panel: xr.Dataset, x: str) -> None:
        ax.plot(at, bound, "--", color="0.15", lw=1.1, label=label)
        _log_if_wide(ax, at, panel, x)

    return _plot(results, "regret", x, "Mean regret", draw)


def _plot(
    results: xr.Dataset, name: str, x: str, y_label: str, extra: Extra | None = None
) -> Figure:
    results = summaries.stand_in(results)
    if not isinstance(results, xr.Dataset) or name not in results:
        raise InputError("Plot the Dataset of a dueling sweep, or a .sel of it.")
    if "regret_by" in results.coords and (results["regret_by"] == "copeland").all():
        y_label = y_label.replace("regret", "Copeland regret")
    shown = results[f"{name}_curve" if x == "time" else name].rename("shown")
    if x == "time" and x not in shown.dims:
        shown = shown.expand_dims(x)
    return means(shown.to_dataset(), x, y_label, extra or _log_if_wide)


def _log_if_wide(ax: Axes, at: np.ndarray, panel: xr.Dataset, x: str) -> None:
    values = panel["shown"].mean("trial").values
    positive = values[values > 0]
    if ax.get_xscale() == "log" and positive.size and positive.max() > 30 * positive.min():
        ax.set_yscale("log", nonpositive="mask")
        layout.plain_powers(ax.yaxis)


def usual(results: xr.Dataset, x: str | None = None) -> dict[str, Figure]:
    """Regret and any corruption, against `x`, or the last swept parameter, and over time."""
    swept = [str(d) for d in results["regret"].dims[2:-1] if results.sizes[d] > 1]
    x = x or (swept[-1] if swept else "time")
    # An axis whose last value some player lacks stays, and gets a line for each value.
    played = results["regret"].notnull()
    last = {axis: -1 for axis in swept if (played.any(axis) == played[{axis: -1}]).all()}
    figures = {}
    for plot in (regret, corruption)[: 1 + bool(results["corruption"].max() > 0)]:
        if x != "time":
            figures[f"{plot.__name__}-by-{x}"] = plot(results, x)
        figures[plot.__name__] = plot(results.isel(last))
        if titled := ", ".join(f"{axis} = {results[axis].values[-1]}" for axis in last):
            figures[plot.__name__].suptitle(titled, parse_math=False, size=10)
    return figures
