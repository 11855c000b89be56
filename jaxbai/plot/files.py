"""Writing figures."""

from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.figure import Figure

from jaxbai.core.files import replacing
from jaxbai.plot import layout, usual


@layout.styled()
def save(figure: Figure, stem: Path | str) -> Path:
    """Write a figure as PNG and PDF, close it, and return the PNG's path."""
    for kind in ("png", "pdf"):
        with replacing(Path(f"{stem}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, dpi=200)
        figure.set_layout_engine(None)  # laying it out again would take as long as drawing it
    plt.close(figure)
    return Path(f"{stem}.png")


def save_all(results: xr.Dataset, folder: Path | str, x: str | None = None) -> list[Path]:
    """Save the usual figures of the game that was played, from its trials or its summary."""
    figures = usual.figures(results, x)
    return [save(figure, Path(folder) / name) for name, figure in figures.items()]
