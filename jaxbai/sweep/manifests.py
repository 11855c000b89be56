"""A sweep's manifest: all that its results need besides the trials, as in docs/results.md."""

from collections.abc import Sequence
from typing import Any

from jaxbai.sweep.adapter import Adapter, Ready
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.grid import Grid


def outline(game: Adapter, grid: Grid, trials: int, keep: str) -> Manifest:
    """What is known before any cell is prepared."""
    return {
        "game": game.NAME,
        "trials": trials,
        "keep": keep,
        "axes": grid.axes,
        "columns": {**game.COLUMNS, "status": "int8"},
        "statuses": game.STATUSES,
        "cells": [{"at": cell.at} for cell in grid.cells],
    }


def fill_in(manifest: Manifest, game: Adapter, ready: Sequence[Ready]) -> None:
    """Add each cell's facts, and any times of its curves and names of its arms."""
    lists: dict[Any, int] = {}
    named = any(cell.names for cell in ready)
    for entry, cell in zip(manifest["cells"], ready, strict=True):
        entry["facts"] = cell.facts
        if game.CURVES:
            entry["times"] = cell.times
        if named:
            entry["names"] = lists.setdefault(cell.names, len(lists))
    if game.CURVES:
        manifest |= {"curves": game.CURVES, "times": sorted({t for c in ready for t in c.times})}
    if named:
        manifest["names"] = list(lists)
