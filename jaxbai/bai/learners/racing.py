"""Successive elimination, which three learners run with their own estimators and radii."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.bai.learners.confident import Confident, Pace, Radius
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.records import record
from jaxbai.core.selection import count, largest


class Race(NamedTuple):
    radius: Radius
    pace: Pace
    opening: int  # the rounds of stage 1
    per_round: int  # an arm has r × per_round + extra[r] pulls after round r
    extra: Any  # its last entry holds from there on


@record
class Racing(Confident):
    """Pulls all arms in contention alike, and drops those more than two radii behind the leader."""

    def race(
        self,
        problem: Problem,
        radius: Radius,
        reading: dict[str, Any],
        opening: int = 1,
        per_round: int = 1,
        extra: np.ndarray | None = None,
    ) -> Design:
        extra = np.zeros(1, np.int32) if extra is None else extra
        first = opening * per_round + int(extra[min(opening, extra.size - 1)])
        pace, limits = self.limits(problem, radius, first, per_round)
        later = pace.longest * per_round + int(extra[-1] - extra[0])
        lag = 2 * radius.scale * ((radius.offset + radius.power * np.log(opening)) / opening) ** 0.5
        return Design(
            max(first, later),
            constants=Race(radius, pace, opening, per_round, extra),
            warm_up=(first, float(lag)) if first > 1 else None,
            shrinks=True,
            **reading,
            **limits,
        )

    def init(self, view: View) -> Array:
        """The rounds that will have been played after the next stage."""
        return jnp.asarray(view.constants.opening, view.pulls.dtype)

    def select(self, key: Array, view: View, rounds: Array) -> Array:
        race = view.constants
        due = rounds * race.per_round + race.extra[jnp.minimum(rounds, race.extra.size - 1)]
        return due - view.pulls

    def update(self, key: Array, view: View, rounds: Array) -> tuple[Decision, Array]:
        race = view.constants
        keep = view.estimates >= largest(view.estimates) - 2 * race.radius(rounds, rounds)
        return Decision(keep, stop=count(keep) == 1), rounds + race.pace.after(rounds)
