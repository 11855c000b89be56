"""Which figures a sweep of each game gets."""

from collections.abc import Callable, Iterable

import xarray as xr
from matplotlib.figure import Figure

from jaxbai.plot import best_arm, dueling, layout, spread
from jaxbai.plot.summaries import showing


def figures(results: xr.Dataset, x: str | None) -> dict[str, Figure]:
    """The usual figures of the game that was played, by their files' names."""
    return (_dueling if layout.is_dueling(results) else _best_arm)(results, x)


def _best_arm(results: xr.Dataset, x: str | None) -> dict[str, Figure]:
    """Ranks and samples; and at the last value of any other parameter, the other figures."""
    results = showing(results, "rank")
    others = layout.arrange(results, x)[2]
    found = {"ranks": best_arm.ranks(results, x), "samples": best_arm.samples(results, x)}
    found["histograms"] = _at_last(spread.histograms, results, others, x)
    if results.sizes.get("learner", 1) > 1:
        found["trade-off"] = _at_last(best_arm.trade_off, results, others, x)
    return found


def _dueling(results: xr.Dataset, x: str | None) -> dict[str, Figure]:
    """Regret and any corruption, against `x`, or the last swept parameter, and over time."""
    results = showing(results, "regret")
    swept = layout.several(results)
    x, found = x or (swept[-1] if swept else "time"), {}
    for draw in (dueling.regret, dueling.corruption)[: 1 + bool(results["corruption"].max() > 0)]:
        if x != "time":
            found[f"{draw.__name__}-by-{x}"] = draw(results, x)
        found[draw.__name__] = _at_last(draw, results, swept, None)
    return found


def _at_last(
    draw: Callable[[xr.Dataset, str | None], Figure],
    results: xr.Dataset,
    axes: Iterable[str],
    x: str | None,
) -> Figure:
    """Draw at the last value of these axes. One whose last value some player lacks stays whole."""
    played = results["shown"].notnull()
    last = {axis: -1 for axis in axes if (played.any(axis) == played[{axis: -1}]).all()}
    figure = draw(results.isel(last), x)
    if last:
        title = ", ".join(f"{axis} = {results[axis].values[-1]}" for axis in last)
        figure.suptitle(title, parse_math=False, size=10)
    return figure
