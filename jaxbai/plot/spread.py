"""How a game's score is spread over the trials."""

import math

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from jaxbai.plot import best_arm, layout
from jaxbai.plot.means import interval
from jaxbai.plot.summaries import showing

_BINS = 60


@layout.styled()
def histograms(results: xr.Dataset, x: str | None = None) -> Figure:
    """Sideways histograms of the normalised rank, or of the regret, at each value of `x`."""
    duels = layout.is_dueling(results)
    results = showing(results, "regret") if duels else best_arm.per_arm(results, "rank")
    results, x, others = layout.arrange(results, x)
    title = "Regret" if duels else "Normalised rank"
    figure, panels = layout.panels(results, x, ["learner", *others], title)
    highest = float(results["shown"].max())
    for ax, panel in panels:
        at = layout.places(ax, panel[x], evenly=True)
        mean, error = interval(panel["shown"])
        for place in at[~np.isnan(mean)]:
            cell = panel.isel({x: place})
            share, edges = _regrets(cell) if duels else _ranks(cell, highest)
            filled = share > 0
            widths, heights = 0.85 * share[filled] / share.max(), np.diff(edges)[filled]
            middle = edges[:-1][filled] + heights / 2
            ax.barh(middle, widths, heights, place - widths / 2, color="#7FB8DC")
        if np.isnan(mean).all():
            ax.text(0.5, 0.5, "not played", color="0.5", ha="center", transform=ax.transAxes)
        ax.errorbar(at, mean, error, fmt="o", color="#B33A00", label="Mean, 95% interval")
        ax.plot([], [], "s", color="#7FB8DC", markersize=7, label="Histogram of trials")
        if not duels:
            best_arm.bounds(ax, at, panel, x)
    return layout.finish(figure)


def _ranks(cell: xr.Dataset, highest: float) -> tuple[np.ndarray, np.ndarray]:
    """The amount in each bin of whole ranks, and the bins' edges over K."""
    size = int(cell["num_arms"])
    if "rank_histogram" in cell:
        return cell["rank_histogram"].values, cell["rank_edges"].values / size
    step = math.ceil(size * highest / _BINS)
    counts = np.bincount((cell["rank"].values.astype(int) - 1) // step)
    return counts, (np.minimum(step * np.arange(len(counts) + 1), size) + 0.5) / size


def _regrets(cell: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The amount in each bin, and the bins' edges."""
    if "regret_histogram" in cell:
        return cell["regret_histogram"].values, cell["regret_edges"].values
    return np.histogram(cell["regret"].values, _BINS)
