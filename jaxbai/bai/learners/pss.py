"""Zhong, Cheung and Tan 2021, Algorithm 1: probabilistic sequential shrinking."""

import math
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.learners.planned import DELTA, by_stage, hardness, settle_budget
from jaxbai.bai.protocol import Decision, Design, Problem, View
from jaxbai.core.checks import check_number
from jaxbai.core.dealing import deal, room_for
from jaxbai.core.exact import exact
from jaxbai.core.records import record


@record
class Phases:
    kept: Any  # by stage
    pulls: Any  # in each phase
    low: float  # the reward that counts as 0
    room: int | None = jax.tree.static()


@record
class Pss:
    """Pulls arms at random, and keeps the 1/u with the largest reward totals after each phase."""

    budget: int | None = None
    u: float = 2.0

    order_free = True

    def design(self, problem: Problem) -> Design:
        size, u = problem.num_arms, exact(check_number("u", self.u, 1.01))
        kept, share = [], Fraction(size)
        while share > 1:
            kept.append(math.ceil(share := share / u))
        phases, span = len(kept), problem.high - problem.low
        log = math.log(4 * phases * (size - 1) / DELTA)
        enough = phases * 192 * hardness(problem, self.u) * span**2 * log
        budget = settle_budget(self.budget, phases, enough)
        pulls = budget // phases
        constants = Phases(by_stage(kept), pulls, problem.low, room_for(pulls, size))
        return Design(pulls, 0, constants, phases, horizon=budget, shrinks=True, random_order=True)

    def init(self, view: View) -> None:
        return None

    def select(self, key: Array, view: View, state: None) -> Array:
        pulls = jnp.asarray(view.constants.pulls, view.pulls.dtype)
        return deal(key, pulls, view.constants.room, view.active)

    def update(self, key: Array, view: View, state: None) -> tuple[Decision, None]:
        # The paper divides by the expected pulls, which are the same for all arms.
        totals = jnp.where(view.pulls > 0, view.pulls * (view.estimates - view.constants.low), 0)
        kept = view.constants.kept[view.stage]
        return Decision(view.top(key, kept, by=totals), stop=kept == 1), None
