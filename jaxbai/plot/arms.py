"""Figures that call the arms by their names."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from jaxbai import dueling
from jaxbai.data import views
from jaxbai.plot import layout

_SHOWN, _LETTERS = 30, 40  # arms in a figure, and letters of a name


@layout.styled()
def instance(arms: Any) -> Figure:
    """The best 30 arms: their means and standard deviations, or chances against each other."""
    built = views.built(arms)
    table = views.describe(built)
    shown, size = table.head(_SHOWN), min(len(table), _SHOWN)
    figure, ax = plt.subplots(figsize=(8, 1.6 + 0.22 * size), layout="constrained")
    names = _short(shown["arm"])
    if isinstance(built, dueling.Instance):
        order = [built.find(name) for name in shown["arm"]]
        chances = built.preferences[order][:, order]
        reach = max(np.abs(chances - 0.5).max(), 0.01)
        image = ax.imshow(chances, "RdBu", vmin=0.5 - reach, vmax=0.5 + reach, aspect="auto")
        figure.colorbar(image, label="Chance that the row wins")
        figure.set_figheight(figure.get_figheight() + 0.06 * max(map(len, names)) + 0.6)
        ax.set_xticks(range(size), names, rotation=60, ha="right", rotation_mode="anchor")
        ax.grid(False)
    else:
        ax.errorbar(shown["mean"], range(size), None, shown["sd"], "o", ms=5, ecolor="0.75")
        ax.set(xlabel="Mean reward, and one standard deviation", ylim=(size - 0.5, -0.5))
    ax.set_yticks(range(size), names)
    if len(table) > size:
        ax.set_title(f"The best {size} of {len(table):,} arms")
    return figure


@layout.styled()
def picks(results: xr.Dataset, arms: Any, x: str | None = None) -> Figure:
    """Which arms a best-arm sweep returned, as stacked shares of the trials at each value of x."""
    table = views.picks(results, arms)
    common = table.groupby(["rank", "arm"])["share"].sum().nlargest(9).sort_index().index
    labels = [
        f"{r}. {name}" for (r, _), name in zip(common, _short(a for _, a in common), strict=True)
    ]
    colours = plt.colormaps["turbo"](np.linspace(0.08, 0.95, len(common)))
    results, x, others = layout.arrange(results.assign(shown=results["rank"]), x)
    figure, panels = layout.panels(results, x, ["learner", *others], "Share of trials")
    for ax, panel in panels:
        at, ranks = layout.places(ax, panel[x], evenly=True), panel["rank"]
        shares = [(ranks == rank).mean("trial").values for rank, _ in common]
        tops = np.cumsum(shares, axis=0)
        for share, top, label, colour in zip(shares, tops, labels, colours, strict=True):
            ax.bar(at, share, bottom=top - share, color=colour, label=label)
        if len(common) < table["rank"].nunique():
            rest = ranks.notnull().mean("trial").values - tops[-1]
            ax.bar(at, rest, bottom=tops[-1], color="0.8", label="Other arms")
    figure.set_figwidth(figure.get_figwidth() + 1.5)  # for the names
    return layout.finish(figure)


def _short(names: Any) -> list[str]:
    lines = (" ".join(str(name).split()) for name in names)
    return [line if len(line) <= _LETTERS else line[: _LETTERS - 1] + "…" for line in lines]
