"""Refusing, before it starts, work that would take too long."""

import math
from collections.abc import Sequence

from jaxbai.core.checks import InputError, check_number
from jaxbai.sweep.resources import workers

MAX_HOURS = 24


def check_hours(
    what: str, nanoseconds: Sequence[float], trials: Sequence[int], max_hours: float, fix: str
) -> None:
    """Each cell has some `trials`, of which one takes its `nanoseconds` on one core."""
    limit = math.inf if max_hours == math.inf else check_number("max_hours", max_hours, 0)
    shared = sum(each * count for each, count in zip(nanoseconds, trials, strict=True)) / workers()
    if (hours := max(shared, *nanoseconds) / 3.6e12) > limit:
        raise InputError(
            f"This {what} would take about {hours:,.0f} hours ({hours / 24:,.0f} days) on this "
            f"machine's CPU. {fix}, or raise max_hours, which is {limit:g}."
        )
