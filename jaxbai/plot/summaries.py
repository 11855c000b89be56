"""Plotting a sweep's trials and its summary alike."""

import xarray as xr
from scipy import special

from jaxbai.core.checks import InputError


def showing(results: xr.Dataset, name: str) -> xr.Dataset:
    """The trials, or those that stand in for a summary, with one variable as `shown`."""
    if isinstance(results, xr.Dataset) and "status_share" in results:
        results = _stand_in(results)
    if not isinstance(results, xr.Dataset) or name not in results:
        raise InputError(
            f"Plot the Dataset of a sweep that has a {name.removesuffix('_curve')}, as jaxbai.run "
            "or jaxbai.load returns it, or a .sel of it."
        )
    return results.assign(shown=results[name])


def _stand_in(summary: xr.Dataset) -> xr.Dataset:
    """Two trials for each cell, with the summary's means and 95% intervals; and its histogram."""
    sides = xr.DataArray([-1, 1], dims="trial") / special.stdtrit(1, 0.975)
    found = {n: summary[n] for n in map(str, summary) if n.endswith(("_histogram", "_edges"))}
    for name in (str(n).removesuffix("_mean") for n in summary if str(n).endswith("_mean")):
        mean, half, low = (summary[f"{name}_{part}"] for part in ("mean", "interval", "min"))
        pair = (mean + sides * half.fillna(0)).clip(min=low)  # against rounding
        found[name] = pair.transpose(*(d for d in mean.dims if d != "time"), "trial", ...)
    return xr.Dataset(found)
