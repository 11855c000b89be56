"""The usual figures of the best-arm game."""

import math

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbai.core.checks import InputError
from jaxbai.plot import layout, summaries
from jaxbai.plot.means import interval, means

_BINS = 60


@layout.styled()
def ranks(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean rank over K with 95% intervals, between the guarantee and the impossibility bound."""
    results = _per_arm(results, "rank")
    return means(results, x, "Mean normalised rank", _bounds)


@layout.styled()
def samples(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean samples for each arm of the instance, with 95% intervals."""
    results = _per_arm(results, "samples")
    return means(results, x, "Mean samples per arm")


@layout.styled()
def histograms(results: xr.Dataset, x: str | None = None) -> Figure:
    """The distribution of the rank: a sideways histogram at each value of the horizontal axis."""
    if summaries.is_summary(results):
        return summaries.histograms(results, x)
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
        mean, error = interval(panel["shown"])
        if np.isnan(mean).all():
            ax.text(0.5, 0.5, "not played", color="0.5", ha="center", transform=ax.transAxes)
        ax.errorbar(at, mean, error, fmt="o", color="#B33A00", label="Mean, 95% interval")
        ax.plot([], [], "s", color="#7FB8DC", markersize=7, label="Histogram of trials")
        _bounds(ax, at, panel, x)
    return layout.finish(figure)


@layout.styled()
def trade_off(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean rank against mean samples and against mean stages. A line follows a learner along x."""
    results, x, others = layout.arrange(_per_arm(results, "rank"), x)
    costs = {
        "Mean samples per arm": results["samples"] / results["num_arms"],
        "Mean stages": results["stages"],
    }
    over = [*others, "adversary"]
    rows = list(np.ndindex(*(results.sizes[axis] for axis in over)))
    if (size := len(rows)) > layout.MAX_PANELS:
        raise InputError(f"The figure would have {size} rows. Plot a .sel of the results.")
    figure, axes = plt.subplots(
        size, 2, figsize=(10.5, 0.9 + 2.4 * size), sharex="col", sharey="row", squeeze=False
    )
    figure.set_layout_engine("constrained")
    for row, places in zip(axes, rows, strict=True):
        for ax, (name, cost) in zip(row, costs.items(), strict=True):
            panel = results.assign(paid=cost).isel(dict(zip(over, places, strict=True)))
            title = "".join(f"{axis} = {panel[axis].item()}, " for axis in others)
            title += f"against {panel['adversary'].item()}"
            for label, colour, marker, line in layout.lines(panel, ["learner"]):
                (rank, error), paid = interval(line["shown"]), interval(line["paid"])[0]
                ax.plot(paid, rank, color=colour, lw=1.2, label=label, **marker)
                ax.errorbar(paid, rank, error, fmt="none", color=colour, lw=0.8)
            ax.set(title=title, xlabel=name, ylabel="Mean normalised rank")
            if cost.mean("trial").max() > 10 * cost.mean("trial").min():
                ax.set_xscale("log")
                ax.xaxis.set_major_formatter("{x:g}")
            ax.label_outer()
    if results.sizes[x] > 1:
        first, last = results[x].values[[0, -1]]
        figure.supxlabel(f"Each line follows {x} from {first} to {last}", size=9, color="0.3")
    return layout.finish(figure)


def _per_arm(results: xr.Dataset, name: str) -> xr.Dataset:
    results = summaries.stand_in(results)
    if not isinstance(results, xr.Dataset) or name not in results:
        raise InputError(
            "Plot the Dataset that jaxbai.run or jaxbai.load returns, or a .sel of it."
        )
    return results.assign(shown=results[name] / results["num_arms"])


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


def usual(results: xr.Dataset, x: str | None = None) -> dict[str, Figure]:
    """Ranks and samples; and at the last value of any other parameter, the other figures."""
    shown = _per_arm(results, "rank")
    played = shown["rank"].notnull()
    # An axis whose last value some player lacks stays, and gets a row of panels for each value.
    others = [a for a in layout.arrange(shown, x)[2] if (played.any(a) == played[{a: -1}]).all()]
    titled = ", ".join(f"{axis} = {results[axis].values[-1]}" for axis in others)
    figures = {"ranks": ranks(results, x), "samples": samples(results, x)}
    last = results.isel(dict.fromkeys(others, -1))
    sliced = {"histograms": histograms(last, x)}
    if results.sizes.get("learner", 1) > 1:
        sliced["trade-off"] = trade_off(last, x)
    for figure in sliced.values() if titled else ():
        figure.suptitle(titled, parse_math=False, size=10)
    return figures | sliced
