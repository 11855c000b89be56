"""The progress bar."""

import sys
from collections.abc import Sequence
from typing import Any, Self

from tqdm import tqdm

from jaxbai.sweep.engine import Task
from jaxbai.sweep.pieces import Span


def bar(wanted: bool, **options: Any) -> tqdm:
    """A bar that shows in a terminal or a notebook, and not in a log."""
    notebook = "ipykernel" in sys.modules  # whose output is no terminal, yet can be redrawn
    return tqdm(
        bar_format="{l_bar}{bar}| {remaining} left{postfix}",
        smoothing=0,
        miniters=0,
        leave=False,
        disable=True if not wanted else False if notebook else None,
        **options,
    )


class Progress:
    """A sweep's bar. A trial counts by its cost, so the time left is fair."""

    def __init__(self, tasks: Sequence[Task], trials: int, wanted: bool) -> None:
        self._costs = [float(task.work) for task in tasks]
        self._total, self._done = trials * len(tasks), 0
        self._bar = bar(wanted, desc="reading", total=trials * sum(self._costs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def begin(self, left: Sequence[Span]) -> None:
        """Count all but these spans as done, and show that programs are being made."""
        self._done = self._total - sum(span.stop - span.start for span in left)
        self._bar.n = self._bar.initial = max(self._bar.total - sum(map(self._cost, left)), 0)
        self._bar.set_description("compiling")

    def restart(self) -> None:
        """Leave all that came before out of the time left."""
        self._bar.unpause()
        self._bar.set_description("playing")

    def advance(self, span: Span) -> None:
        """Count a finished chunk."""
        self._done += span.stop - span.start
        self._bar.set_postfix_str(f"{self._done:,} of {self._total:,} trials", refresh=False)
        self._bar.update(min(self._cost(span), self._bar.total - self._bar.n))

    def _cost(self, span: Span) -> float:
        return (span.stop - span.start) * self._costs[span.cell]
