"""The usual figures of the best-arm game."""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbai.core.checks import InputError
from jaxbai.plot import layout
from jaxbai.plot.means import interval, means
from jaxbai.plot.summaries import showing


@layout.styled()
def ranks(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean rank over K with 95% intervals, between the guarantee and the impossibility bound."""
    results = per_arm(results, "rank")
    return means(results, x, "Mean normalised rank", bounds)


@layout.styled()
def samples(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean samples for each arm of the instance, with 95% intervals."""
    results = per_arm(results, "samples")
    return means(results, x, "Mean samples per arm")


@layout.styled()
def trade_off(results: xr.Dataset, x: str | None = None) -> Figure:
    """Mean rank against mean samples and against mean stages. A line follows a learner along x."""
    results, x, others = layout.arrange(per_arm(results, "rank"), x)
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


def per_arm(results: xr.Dataset, name: str) -> xr.Dataset:
    """The trials, with a variable over K as `shown`."""
    results = showing(results, name)
    return results.assign(shown=results["shown"] / results["num_arms"])


def bounds(ax: Axes, at: np.ndarray, panel: xr.Dataset, x: str) -> None:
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
