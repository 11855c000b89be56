"""What an experiment reports."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from jaxbai import plot


class Claim(NamedTuple):
    """One statement of a paper, beside what was measured."""

    claim: str
    paper: str
    measured: str
    agrees: bool | None  # None where the paper says nothing
    note: str = ""


def save(figure: Figure, caption: str, stem: Path) -> None:
    """Write a figure, with a line on what was played."""
    figure.suptitle(caption, x=0.01, horizontalalignment="left", size=9, color="0.3")
    plot.save(figure, stem)
