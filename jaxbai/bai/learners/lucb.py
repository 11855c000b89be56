"""Kalyanakrishnan, Tewari, Auer and Stone 2012, LUCB1 for one best arm."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbai.bai.learners.confident import Confident, Radius
from jaxbai.bai.learners.estimating import Estimating, noise_scale
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import check_number
from jaxbai.core.records import record
from jaxbai.core.selection import highest


class Next(NamedTuple):
    arms: Array  # [K] bool, those that the next stage pulls
    pulls: Array  # of each of them
    rounds: Array  # that will then have been played


@record
class Lucb(Estimating, Confident):
    """Pulls the leader and its most hopeful rival, until their confidence bounds part.

    After t rounds the radius of an arm with n pulls is σ sqrt(2 ln(5Kt⁴ / 4δ) / n). It stops once
    the bounds overlap by at most `slack`.
    """

    slack: float = 0.0
    assumed_sigma: float | None = None

    order_free = True

    def design(self, problem: Problem) -> Design:
        estimator = self.chosen(problem)
        sigma = noise_scale(problem, estimator, self.assumed_sigma)
        radius = Radius(2**0.5 * sigma, math.log(5 / 4) + self.log_odds(problem), 4.0)
        pace, limits = self.limits(problem, radius, first=1)
        constants = (radius, pace, check_number("slack", self.slack, 0, 1e15))
        return Design(pace.longest, constants=constants, **self.reading(estimator, 1), **limits)

    def init(self, view: View) -> Next:
        one = jnp.ones((), view.pulls.dtype)
        return Next(view.active, one, one)

    def select(self, key: Array, view: View, state: Next) -> Array:
        return state.arms * state.pulls

    def update(self, key: Array, view: View, state: Next) -> tuple[Decision, Next]:
        radius, pace, slack = view.constants
        width = radius(state.rounds, jnp.maximum(view.pulls, 1))
        leader = view.top(key, 1)
        rival = view.top(key, 1, among=~leader, by=view.estimates + width)
        overlap = width + jnp.where(rival, view.estimates, -view.estimates)
        stop = jnp.sum(overlap, where=leader | rival) <= slack
        lag = highest(jnp.where(leader | rival, state.rounds - view.pulls, 0))
        pulls = pace.after(state.rounds - lag)
        return Decision(leader | ~stop, stop), Next(leader | rival, pulls, state.rounds + pulls)
