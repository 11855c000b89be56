"""The usual figures of the dueling game."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbai.plot import layout
from jaxbai.plot.means import Extra, means
from jaxbai.plot.summaries import showing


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
    results = showing(results, f"{name}_curve" if x == "time" else name)
    if "regret_by" in results.coords and (results["regret_by"] == "copeland").all():
        y_label = y_label.replace("regret", "Copeland regret")
    shown = results["shown"]
    if x == "time" and x not in shown.dims:
        shown = shown.expand_dims(x)
    return means(shown.to_dataset(), x, y_label, extra or _log_if_wide)


def _log_if_wide(ax: Axes, at: np.ndarray, panel: xr.Dataset, x: str) -> None:
    values = panel["shown"].mean("trial").values
    positive = values[values > 0]
    if ax.get_xscale() == "log" and positive.size and positive.max() > 30 * positive.min():
        ax.set_yscale("log", nonpositive="mask")
        layout.plain_powers(ax.yaxis)
