"""Figures of a sweep that is known by its summary alone."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import special

from jaxbai.core.checks import InputError
from jaxbai.plot import layout
from jaxbai.plot.means import interval


def is_summary(results: object) -> bool:
    """Whether this is a sweep's summary, and not its trials."""
    return isinstance(results, xr.Dataset) and "status_share" in results


def stand_in(summary: xr.Dataset) -> xr.Dataset:
    """Two trials for each cell, with the summary's means and 95% intervals, for plots of means.

    Anything but a summary is returned as it is.
    """
    if not is_summary(summary):
        return summary
    sides = xr.DataArray([-1, 1], dims="trial") / special.stdtrit(1, 0.975)
    pairs = {}
    for name in (str(n).removesuffix("_mean") for n in summary if str(n).endswith("_mean")):
        mean, half, low = (summary[f"{name}_{part}"] for part in ("mean", "interval", "min"))
        pair = (mean + sides * half.fillna(0)).clip(min=low)  # against rounding
        pairs[name] = pair.transpose(*(d for d in mean.dims if d != "time"), "trial", ...)
    return xr.Dataset(pairs)


@layout.styled()
def histograms(summary: xr.Dataset, x: str | None = None) -> Figure:
    """Sideways histograms of the normalised rank or the regret, at each value of `x`."""
    results, name = _scored(summary)
    results, x, others = layout.arrange(results, x)
    title = "Normalised rank" if name == "rank" else "Regret"
    figure, panels = layout.panels(results, x, ["learner", *others], title)
    for ax, panel in panels:
        at = layout.places(ax, panel[x], evenly=True)
        for place in at:
            cell = panel.isel({x: place})
            share, edges = cell["share"].values.ravel(), cell["edges"].values.ravel()
            if (filled := share > 0).any():
                widths, heights = 0.85 * share[filled] / share.max(), np.diff(edges)[filled]
                middle = edges[:-1][filled] + heights / 2
                ax.barh(middle, widths, heights, place - widths / 2, color="#7FB8DC")
        ax.errorbar(at, *interval(panel["shown"]), fmt="o", c="#B33A00", label="Mean, 95% interval")
        if "guarantee" in panel.coords and panel["guarantee"].notnull().any():
            bound = (panel["guarantee"] / panel["num_arms"]).broadcast_like(panel[x])
            ax.plot(at, bound.values.ravel(), "--_", c="0.15", lw=1.1, ms=12, label="Guarantee")
    return layout.finish(figure)


@layout.styled()
def usual_histograms(summary: xr.Dataset, x: str | None = None) -> Figure:
    """`histograms` at the last value of each other parameter that all players have."""
    results, x, others = layout.arrange(_scored(summary)[0], x)
    played = results["shown"].notnull()
    shared = (axis for axis in others if (played.any(axis) == played[{axis: -1}]).all())
    last = {axis: results[axis].values[-1] for axis in shared}
    figure = histograms(summary.isel(dict.fromkeys(last, -1)), x)
    figure.suptitle(", ".join(f"{axis} = {value}" for axis, value in last.items()), size=10)
    return figure


def _scored(summary: xr.Dataset) -> tuple[xr.Dataset, str]:
    """The score's stand-in as `shown`, with its histogram; and its name."""
    if (trials := stand_in(summary)) is summary:
        raise InputError("Plot the Dataset that jaxbai.summarise returns, or a .sel of it.")
    name = "rank" if "rank" in trials else "regret"
    unit = summary["num_arms"] if name == "rank" else 1
    share, edges = summary[f"{name}_histogram"], summary[f"{name}_edges"] / unit
    return xr.Dataset({"shown": trials[name] / unit, "share": share, "edges": edges}), name
