"""Figures of a training: how it went, and where its adversary spends the budget."""

import math
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxbai.plot import layout
from jaxbai.plot.files import save

MAX_PANELS = 24
_OBJECTIVES = {
    "rank": "Mean rank",
    "guarantee": "Chance of passing the guarantee",
    "target": "Chance that the target is picked",
    "regret": "Mean regret",
}
_ROWS = ("1", "2", "3", "4-7", "8-15", "16-31", "32-63", "64+")


def _panels(trained: Any) -> tuple[Figure, list[tuple[Axes, dict[str, Any]]]]:
    """A titled panel for each cell; of a large grid, for cells spread evenly over it."""
    size = len(trained.members)
    chosen = np.linspace(0, size - 1, min(size, MAX_PANELS)).round().astype(int)
    reports = [trained.members[number].report for number in chosen]
    columns = min(len(reports), 3)
    rows = math.ceil(len(reports) / columns)
    figure = plt.figure(figsize=(0.6 + 4 * columns, 3 * rows), layout="constrained")
    panels = [(figure.add_subplot(rows, columns, i + 1), r) for i, r in enumerate(reports)]
    for axes, report in panels:
        at = (v if n == "learner" else f"{n} = {v}" for n, v in report["at"].items())
        axes.set_title(", ".join(at), wrap=True)
    return figure, panels


@layout.styled()
def training_curve(trained: Any) -> Figure:
    """The objective on the hard game, for each restart, against the step of training."""
    figure, panels = _panels(trained)
    for axes, report in panels:
        lines = axes.plot(report["steps"], np.transpose(report["curves"]), color="#56B4E9", lw=1)
        lines[0].set_label("restarts")
        axes.axhline(report["mean"], color="#D55E00", ls="--", label="kept, on new trials")
        axes.set(xlabel="Step", ylabel=_OBJECTIVES[report["objective"]])
    panels[0][0].legend()
    return figure


@layout.styled()
def spending(trained: Any) -> Figure:
    """Samples replaced, by stage and rank; in the dueling game, flips against time."""
    figure, panels = _panels(trained)
    for axes, report in panels:
        spent = {name: np.array(values) for name, values in report["spending"].items()}
        (_flips if "times" in spent else _samples)(axes, **spent)
    return figure


def _flips(axes: Axes, times: np.ndarray, flips: np.ndarray, winner_flips: np.ndarray) -> None:
    axes.plot(times, flips, color="#0072B2", label="all pairs")
    axes.plot(times, winner_flips, color="#D55E00", ls="--", label="the winner's pairs")
    axes.set(xscale="log", xlabel="Duels t", ylabel="Flips so far")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()


def _samples(axes: Axes, ranks: np.ndarray, down: np.ndarray, up: np.ndarray) -> None:
    """Each stage has two strips, since an arm may be raised in one trial and lowered in another."""
    stages = 1 + max(np.flatnonzero((down + up).any(1)), default=0)
    strips = np.stack([up, -down], 1)[:stages].reshape(2 * stages, -1)
    most, heights = max(np.abs(strips).max(), 1), np.arange(2 * stages + 1) / 2
    mesh = axes.pcolormesh(ranks + 0.5, heights, strips, cmap="RdBu_r", vmin=-most, vmax=most)
    axes.hlines(np.arange(1, stages), 0.5, ranks[-1] + 0.5, color="0.6", lw=0.6)
    axes.set_yticks(np.arange(stages) + 0.5, _ROWS[:stages])
    axes.set(xlabel="Rank of the arm", ylabel="Stage", ylim=(stages, 0))
    axes.grid(False)
    axes.figure.colorbar(mesh, label="Samples replaced: up (+), down (-)")


def save_training(trained: Any, folder: Path | str) -> list[Path]:
    """Save both figures."""
    figures = {"training": training_curve, "spending": spending}
    return [save(draw(trained), Path(folder) / name) for name, draw in figures.items()]
