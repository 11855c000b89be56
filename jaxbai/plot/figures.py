"""The usual figures of the best-arm game."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from jaxbai.core.checks import InputError
from jaxbai.core.files import replacing
from jaxbai.plot import layout

_BINS = 60


@layout.styled()
def ranks(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean rank over K with 95% intervals, between the guarantee and the impossibility bound."""
    results = _per_arm(results, "rank")
    return _means(results, x, "Mean normalised rank", bounds=True)


@layout.styled()
def samples(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean samples for each arm of the instance, with 95% intervals."""
    results = _per_arm(results, "samples")
    return _means(results, x, "Mean samples per arm", bounds=False)


@layout.styled()
def histograms(results: xr.Dataset, x: str | None = None) -> Figure:
    """The distribution of the rank: a sideways histogram at each value of the horizontal axis."""
    results = _per_arm(results, "rank")
    results, x, others = layout.arrange(results, x)
    figure, panels = layout.panels(results, x, ["learner", *others], "Normalised rank")
    highest = float(results["shown"].max())
    for ax, panel in panels:
        at = layout.places(ax, panel[x], evenly=True)
        for place in at:
            cell = panel.isel({x: place})
            if not np.isnan(rank := cell["rank"].values).any():
                size = int(cell["num_arms"])
                step = math.ceil(size * highest / _BINS)  # whole ranks
                share = np.bincount((rank.astype(int) - 1) // step) / rank.size
                filled = np.flatnonzero(share)
                low, high = filled * step + 0.5, np.minimum((filled + 1) * step, size) + 0.5
                widths, middle = 0.85 * share[filled] / share.max(), (low + high) / 2 / size
                ax.barh(middle, widths, (high - low) / size, place - widths / 2, color="#7FB8DC")
        mean, error = _interval(panel["shown"])
        if np.isnan(mean).all():
            ax.text(0.5, 0.5, "not played", color="0.5", ha="center", transform=ax.transAxes)
        ax.errorbar(at, mean, error, fmt="o", color="#B33A00", label="Mean, 95% interval")
        ax.plot([], [], "s", color="#7FB8DC", markersize=7, label="Histogram of trials")
        _bounds(ax, at, panel, x)
    return _finish(figure)


def _per_arm(results: xr.Dataset, name: str) -> xr.Dataset:
    if not isinstance(results, xr.Dataset) or name not in results:
        raise InputError(
            "Plot the Dataset that jaxbai.run or jaxbai.load returns, or a .sel of it."
        )
    return results.assign(shown=results[name] / results["num_arms"])


def _means(results: xr.Dataset, x: str | None, y_label: str, bounds: bool) -> Figure:
    results, x, others = layout.arrange(results, x)
    figure, panels = layout.panels(results, x, ["learner"] if others else [], y_label)
    for ax, panel in panels:
        at = layout.places(ax, panel[x])
        for label, colour, marker, line in layout.lines(panel, others or ["learner"]):
            mean, error = _interval(line["shown"])
            known = ~np.isnan(mean)
            ax.plot(at[known], mean[known], color=colour, lw=1.2, label=label, **marker)
            if known.sum() == 1:
                ax.errorbar(at, mean, error, fmt="none", color=colour, capsize=3)
            low, high = (mean - error)[known], (mean + error)[known]
            ax.fill_between(at[known], low, high, color=colour, alpha=0.12, linewidth=0)
        if bounds:
            _bounds(ax, at, panel, x)
    return _finish(figure)


def _interval(values: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over trials, and the half-width of Student's 95% interval."""
    table, trials = values.transpose(..., "trial").values, values.sizes["trial"]
    if trials == 1:
        return table[..., 0], np.zeros_like(table[..., 0])
    return table.mean(-1), special.stdtrit(trials - 1, 0.975) * table.std(-1, ddof=1) / trials**0.5


def _bounds(ax: Axes, at: np.ndarray, panel: xr.Dataset, x: str) -> None:
    """Draw each bound where it is weakest among the panel's lines."""
    for name, label, weakest, style in (
        ("guarantee", "Guarantee", np.fmax, "--"),
        ("impossibility", "Impossibility bound", np.fmin, ":"),
    ):
        bound = (panel[name] / panel["num_arms"]).broadcast_like(panel[x]).transpose(x, ...)
        values = weakest.reduce(bound.values.reshape(len(at), -1), axis=1)
        if not np.isnan(values).all():
            label = panel[name].attrs.get("long_name", label)
            marker = "_" if len(at) == 1 else ""
            ax.plot(at, values, style + marker, color="0.15", lw=1.1, markersize=25, label=label)


def _finish(figure: Figure) -> Figure:
    for ax in figure.axes:
        # Show zero, with a margin for marks that lie on it.
        ax.update_datalim([(0, 0)], updatex=False)
        ax.use_sticky_edges = False
        ax.autoscale_view()
    layout.legend(figure)
    return figure


@layout.styled()
def save(figure: Figure, stem: Path | str) -> Path:
    """Write a figure as PNG and PDF, close it, and return the PNG's path."""
    for kind in ("pdf", "png"):
        with replacing(path := Path(f"{stem}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, dpi=200)
    plt.close(figure)
    return path


def save_all(results: xr.Dataset, folder: Path | str, x: str | None = None) -> list[Path]:
    """Save the ranks, the samples, and histograms at the last value of any other parameter."""
    played = _per_arm(results, "rank")["rank"].notnull()
    # An axis whose last value some player lacks stays, and gets a row of panels for each value.
    others = [a for a in layout.arrange(results, x)[2] if (played.any(a) == played[{a: -1}]).all()]
    titled = ", ".join(f"{axis} = {results[axis].values[-1]}" for axis in others)
    figures = {
        "ranks": ranks(results, x),
        "samples": samples(results, x),
        "histograms": histograms(results.isel(dict.fromkeys(others, -1)), x),
    }
    if titled:
        figures["histograms"].suptitle(titled, parse_math=False, size=10)
    return [save(figure, Path(folder) / name) for name, figure in figures.items()]
