"""Writing figures."""

from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.figure import Figure

from jaxbai.core.files import replacing
from jaxbai.plot import best_arm, dueling, layout, summaries


@layout.styled()
def save(figure: Figure, stem: Path | str) -> Path:
    """Write a figure as PNG and PDF, close it, and return the PNG's path."""
    for kind in ("pdf", "png"):
        with replacing(path := Path(f"{stem}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, dpi=200)
    plt.close(figure)
    return path


def save_all(results: xr.Dataset, folder: Path | str, x: str | None = None) -> list[Path]:
    """Save the usual figures of the game that was played, from its trials or its summary."""
    trials = summaries.stand_in(results)
    figures = (dueling if "regret" in trials else best_arm).usual(trials, x)
    if trials is not results and "histograms" in figures:
        plt.close(figures["histograms"])
        figures["histograms"] = summaries.usual_histograms(results, x)
    return [save(figure, Path(folder) / name) for name, figure in figures.items()]
