"""Playing an audit's cells side by side, and keeping all that a trial returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbai.audits.findings import Terms
from jaxbai.sweep import engine, resources
from jaxbai.sweep.hardware import Hardware
from jaxbai.sweep.pieces import Span
from jaxbai.sweep.progress import bar


class Setting(NamedTuple):
    """What the user chose. Anything that is None or empty is the game's to choose."""

    learners: Sequence[str]
    budgets: Sequence[float]
    trials: int | None
    horizon: int | None
    seed: int
    progress: bool


class Played(NamedTuple):
    """The last fields of `Findings`."""

    trials: pd.DataFrame
    refusals: dict[str, str]
    terms: Terms


def play(tasks: Sequence[engine.Task], trials: int, progress: bool) -> list[dict[str, np.ndarray]]:
    """Each task's outcomes, which include fields that a sweep does not store."""
    hardware = Hardware(tasks, engine.programs_for(tasks, trials))

    def one(number: int) -> tuple[int, dict[str, np.ndarray]]:
        return number, hardware.run(Span(number, 0, trials))[0]

    distinct, found = dict.fromkeys(hardware.programs), {}
    with bar(progress, desc="compiling", total=len(distinct)) as shown:
        for _ in resources.in_parallel(hardware.fitting, distinct):
            shown.update()
    with bar(progress, desc="playing", total=len(tasks)) as shown:
        for number, outcome in resources.in_parallel(one, range(len(tasks))):
            found[number] = outcome
            shown.update()
    return [found[number] for number in range(len(tasks))]
