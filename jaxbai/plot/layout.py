"""Laying a sweep's axes out as panels, lines and a horizontal axis."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from jaxbai.core.checks import InputError, check_choice

MAX_PANELS, MAX_LINES = 64, 120
_ALWAYS = ("learner", "adversary", "trial")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # users' names stay text
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SYMBOLS = {
    "epsilon": "ε",
    "num_arms": "K",
    "sigma": "σ",
    "gap": "Δ",
    "horizon": "T",
    "exploration": "λ",
}
_TITLES = {
    "epsilon": "Corruption budget ε",
    "num_arms": "Number of arms K",
    "sigma": "Noise σ",
    "time": "Duels t",
    "horizon": "Horizon T",
    "budget": "Budget in flips",
}
_DISTINCT: tuple[str, ...] = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)  # Okabe and Ito
_DISTINCT += ("#000000", "#882255", "#999933", "#332288", "#888888", "#44AA99")  # and Tol


class Line(NamedTuple):
    """A slice of the results that has only the horizontal axis and the trials left."""

    label: str
    colour: Any
    marker: dict[str, Any]
    results: xr.Dataset


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Use the house style for a while, leaving the user's settings alone."""
    with plt.rc_context(_STYLE):
        yield
        # A notebook turns this on at its first figure, and without it would show no later one.
        interactive = plt.isinteractive()
    plt.rcParams["interactive"] = interactive


def is_dueling(results: object) -> bool:
    """Whether these are the trials or the summary of a dueling sweep."""
    return isinstance(results, xr.Dataset) and ("regret" in results or "regret_mean" in results)


def several(results: xr.Dataset) -> list[str]:
    """The parameters of `shown` that take several values."""
    return [axis for axis in _swept(results) if results.sizes[axis] > 1]


def arrange(results: xr.Dataset, x: str | None) -> tuple[xr.Dataset, str, list[str]]:
    """Choose the horizontal axis, and list the other parameters that take several values."""
    varied, usual = several(results), "epsilon" if "epsilon" in results.coords else "horizon"
    if x is None:
        x = usual if usual in varied or not varied else varied[-1]
    results = results.expand_dims([axis for axis in _ALWAYS if axis not in results.dims])
    if x == usual and x not in results.dims:
        results = results.expand_dims(x)
    check_choice("axis", x, swept := _swept(results))
    results = results.squeeze([axis for axis in swept if axis not in (x, *varied)])
    others = [axis for axis in varied if axis != x]
    return results.sortby(x) if _is_numeric(results[x]) else results, x, others


def _swept(results: xr.Dataset) -> list[str]:
    return [str(axis) for axis in results["shown"].dims if axis not in _ALWAYS]


def panels(
    results: xr.Dataset, x: str, rows: Sequence[str], y_label: str
) -> tuple[Figure, list[tuple[Axes, xr.Dataset]]]:
    """A column for each adversary and a row for each combination of `rows`."""
    shape = (math.prod(results.sizes[axis] for axis in rows), results.sizes["adversary"])
    _check_room("panels", math.prod(shape), MAX_PANELS)
    if shape[0] == 1 and rows:  # one above the other reads better on a page
        shape = shape[::-1]
    size = (1.9 + 4.3 * shape[1], 0.7 + 2.4 * shape[0])
    figure, axes = plt.subplots(
        *shape, figsize=size, sharex=True, sharey="row", squeeze=False, layout="constrained"
    )
    found = []
    for ax, (title, part) in zip(axes.flat, _slices(results, [*rows, "adversary"]), strict=True):
        ax.set_title(
            title.replace(f", {part['adversary'].item()}", f" against {part['adversary'].item()}")
        )
        found.append((ax, part))
    for ax in axes[-1]:
        ax.set_xlabel(_TITLES.get(x, x))
    for ax in axes[:, 0]:
        ax.set_ylabel(y_label)
    return figure, found


def lines(results: xr.Dataset, over: Sequence[str]) -> list[Line]:
    """A line for each combination of `over`: shades for numbers, distinct colours for names."""
    count = math.prod(results.sizes[axis] for axis in over)
    _check_room("lines", count, MAX_LINES)
    ordered = count > len(_DISTINCT) or (len(over) == 1 and _is_numeric(results[over[0]]))
    colours = plt.colormaps["viridis"](np.linspace(0.88, 0, count)) if ordered else _DISTINCT
    # Hollow shapes keep a line visible where another lies exactly on it.
    style = {
        "markersize": 5.5,
        "fillstyle": "none",
        "markevery": 4 if "time" in results.dims else 1,
    }
    hollow = ({"marker": shape, **style} for shape in "os^vDXP<>hp*")
    markers: Iterator[dict[str, Any]] = itertools.repeat({"marker": "o"}) if ordered else hollow
    found = zip(_slices(results, over), colours, markers, strict=False)
    return [Line(label, colour, marker, part) for (label, part), colour, marker in found]


def places(ax: Axes, axis: xr.DataArray, evenly: bool = False) -> np.ndarray:
    """Horizontal positions for an axis's values, on a log scale if they span decades."""
    values = axis.values
    if evenly or not _is_numeric(axis) or axis.isnull().any():
        step = math.ceil(len(values) / 11)
        ax.set_xticks(range(0, len(values), step), [_text(value) for value in values[::step]])
        return np.arange(len(values))
    if values[0] > 0 and values[-1] > 30 * values[0] and values[-1] > 4 * np.median(values):
        ax.set_xscale("log")
        plain_powers(ax.xaxis)
    return values


def plain_powers(axis: Axis) -> None:
    """Label a log axis without the mathematical markup that the house style turns off."""

    def label(value: float, _: float) -> str:
        power = round(math.log10(value))
        return f"{value:g}" if abs(power) < 4 else f"10{str(power).translate(_RAISED)}"

    axis.set_major_formatter(label)
    axis.set_minor_formatter("")


def finish(figure: Figure) -> Figure:
    """Show zero, and add one legend for all panels, with the bounds last."""
    for ax in figure.axes:
        ax.update_datalim([(0, 0)], updatex=False)
        ax.use_sticky_edges = False  # leave a margin for marks that lie on zero
        ax.autoscale_view()
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(entries, key=lambda label: label.startswith(("Guarantee", "Impossibility")))
    if labels:
        columns = math.ceil(len(labels) / (5.5 * figure.get_figheight()))
        figure.set_figwidth(figure.get_figwidth() + 1.7 * (columns - 1))
        figure.legend(
            [entries[k] for k in labels], labels, loc="outside right center", ncols=columns
        )
    return figure


def _slices(results: xr.Dataset, over: Sequence[str]) -> Iterator[tuple[str, xr.Dataset]]:
    for index in itertools.product(*(range(results.sizes[axis]) for axis in over)):
        part = results.isel(dict(zip(over, index, strict=True)))
        names = (
            ("" if axis in ("learner", "adversary") else f"{_SYMBOLS.get(axis, axis)} = ")
            + _text(part[axis].item())
            for axis in over
        )
        yield ", ".join(names), part


def _check_room(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(
            f"The figure would have {count} {what}; the limit is {limit}. Plot a part of the "
            "sweep from Python: pass jaxbai.load(folder).sel(...) to a function of jaxbai.plot."
        )


def _is_numeric(axis: xr.DataArray) -> bool:
    return axis.dtype.kind in "iuf"


def _text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "automatic" if math.isnan(value) else f"{value:g}"
