"""Lines of means over trials, with their intervals."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from jaxbai.plot import layout

Extra = Callable[[Axes, np.ndarray, xr.Dataset, str], None]


def means(results: xr.Dataset, x: str | None, y_label: str, extra: Extra | None = None) -> Figure:
    """Plot the variable `shown`. `extra` draws on each panel, given its places and its results."""
    results, x, others = layout.arrange(results, x)
    figure, panels = layout.panels(results, x, ["learner"] if others else [], y_label)
    for ax, panel in panels:
        at = layout.places(ax, panel[x])
        for label, colour, marker, line in layout.lines(panel, others or ["learner"]):
            mean, error = interval(line["shown"])
            known = ~np.isnan(mean)
            ax.plot(at[known], mean[known], color=colour, lw=1.2, label=label, **marker)
            if known.sum() == 1:
                ax.errorbar(at, mean, error, fmt="none", color=colour, capsize=3)
            low, high = (mean - error)[known], (mean + error)[known]
            ax.fill_between(at[known], low, high, color=colour, alpha=0.12, linewidth=0)
        if extra:
            extra(ax, at, panel, x)
    return layout.finish(figure)


def interval(values: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over trials, and the half-width of Student's 95% interval."""
    table, trials = values.transpose(..., "trial").values, values.sizes["trial"]
    if trials == 1:
        return table[..., 0], np.zeros_like(table[..., 0])
    return table.mean(-1), special.stdtrit(trials - 1, 0.975) * table.std(-1, ddof=1) / trials**0.5
