"""From arms, a learner, an adversary and a budget to a checked `Game`, on the host."""

import functools
import math
from typing import Any

import jax
import numpy as np

from jaxbai.bai import ordering, theory
from jaxbai.bai.adversaries import pooled
from jaxbai.bai.arms import Arms, Instance
from jaxbai.bai.budget import Terms
from jaxbai.bai.habits import forget, observe
from jaxbai.bai.protocol import Adversary, Design, Learner, Problem
from jaxbai.bai.referee import Game
from jaxbai.bai.rewards import Normal, Rewards, Table
from jaxbai.bai.sampling import choice
from jaxbai.bai.sampling.pool import Pool
from jaxbai.bai.widths import rounded, widths_for
from jaxbai.core.checks import InputError, check_built, check_count, check_number
from jaxbai.core.exact import Ratio, exact
from jaxbai.core.records import traceable

MAX_PULLS = 10**12
_NUMBER = (int, float, np.generic, np.ndarray, jax.Array)


def prepare(
    arms: Arms | Instance,
    learner: Learner,
    adversary: Adversary,
    epsilon: float,
    *,
    sampling: str = "auto",
) -> Game:
    """Check a game and work out its constants, ready for `play`.

    `sampling` is "plain", "fast", or "auto" for the fast way wherever it is valid.
    """
    forget()
    instance = built(arms)
    design = design_for(instance, learner, epsilon)
    return assemble(instance, learner, design, adversary, epsilon, sampling)


def built(arms: Any) -> Instance:
    """The instance that a recipe makes."""
    return check_built(arms, Instance, "set of arms. Use Means or its kin")


def design_for(instance: Instance, learner: Learner, epsilon: float) -> Design:
    """Ask the learner for its design, and check that it suits these arms."""
    design = checked_design(learner, problem := problem_for(instance, epsilon))
    ordering.check_order(instance, problem, design)
    return design


def checked_design(learner: Learner, problem: Problem) -> Design:
    """Ask the learner for its design, and check it."""
    for method in ("design", "init", "update"):
        if not callable(getattr(learner, method, None)):
            raise InputError(f"{learner!r} is no learner: it has no `{method}` method.")
    design = learner.design(problem)
    if not isinstance(design, Design):
        raise InputError(f"A learner's `design` must return a Design; got {design!r}.")
    for leaf in jax.tree.leaves(design.constants):
        if not isinstance(leaf, _NUMBER):
            raise InputError(f"A Design's constants must be ints, floats or arrays; got {leaf!r}.")
    check_number("trim", design.trim, 0, 0.5, hint="It is the share dropped at each end.")
    if check_count("groups", design.groups, 1, ordering.MAX_GROUPS) > 1:
        design = design._replace(trim=0)
    if design.seats is not None:
        seats = check_count("seats", design.seats, 1, 2**31 - 1)
        if design.pooled:
            raise InputError("A Design with seats cannot be pooled. Keep sums in the state.")
        design = design._replace(seats=seats if seats < problem.num_arms else None)
    hint = "They go as 1/gap²: set the learner's pulls, or a larger assumed_gap."
    return design._replace(
        pulls=check_count("pulls (per arm and stage)", design.pulls, 1, MAX_PULLS, hint),
        max_stages=check_count("max_stages", design.max_stages, 1, 2**31 - 1),
    )


def problem_for(instance: Instance, epsilon: float) -> Problem:
    """What a learner may know of these arms."""
    rewards, margin = instance.rewards, 3 * instance.sigma
    low, high = rewards.support
    gaps = instance.gaps
    if first := np.argmax(gaps > 0):  # a second best arm costs a learner what the runner-up does
        gaps = np.concatenate([np.roll(gaps[: first + 1], 1), gaps[first + 1 :]])
    return Problem(
        num_arms=instance.means.size,
        epsilon=theory.check_epsilon(epsilon),
        sigma=instance.sigma,
        gap=instance.gap,
        gaps=gaps,
        low=low if low > -math.inf else float(instance.means[-1]) - margin,
        high=high if high < math.inf else float(instance.means[0]) + margin,
        bounded=high - low < math.inf,
        homoscedastic=type(rewards) is Normal and not rewards.sigma.ndim,
        reading=functools.partial(ordering.reading, instance),
        steepness=rewards.steepness,
    )


def assemble(
    instance: Instance,
    learner: Learner,
    design: Design,
    adversary: Adversary,
    epsilon: float,
    sampling: str,
    width: int = 0,
) -> Game:
    """Choose the sampling, the number types and the array sizes, which are at least `width`."""
    if not callable(adversary):
        raise InputError(f"{adversary!r} is no adversary: it cannot be called with (key, stage).")
    size, pulls, varied = instance.means.size, design.pulls, hasattr(learner, "select")
    if callable(check := getattr(adversary, "check", None)):
        check()
    shuffle = not order_free(learner)
    free = not shuffle and order_free(adversary)
    widths = widths_for(max(width, size), design) if free else (design.seats or size,)
    adversary = traceable(pooled(adversary))
    habits = observe(adversary, widths[0], pulls, varied, instance.rewards.sigma.ndim > 0)
    way, delicate = choice.choose(sampling, instance, design, habits, varied)
    if free and (design.random_order or habits.blind):
        widths = widths_for(size, design)  # these draw by place, so no other cell may pad them
    widths = widths[:1] if isinstance(way, Pool) else widths
    room = max(widths[0], rounded(max(width, size)) if free and design.seats else size)

    most_samples = pulls * (design.seats or size) * design.max_stages
    if design.max_samples is not None:
        most_samples = min(most_samples, design.max_samples + pulls * size)
    if most_samples >= 2**62:
        raise InputError(
            f"{size:,} arms, {pulls:,} pulls and up to {design.max_stages:,} stages could overflow "
            "a 64-bit count of samples. Lower the learner's pulls or max_stages."
        )
    resolution = np.spacing(np.float32(max(instance.means[0], -instance.means[-1])))
    horizon = pulls * size if design.horizon is None else design.horizon
    double = bool(
        max(most_samples, design.max_samples or 0, horizon) >= 2**31
        or resolution > min(instance.gap, design.tolerance) / 4096
        or ((delicate or habits.blind or design.random_order) and pulls > 10**6)
        # A long sum of the same few values rounds the same way again and again.
        or (way.name == "plain" and isinstance(instance.rewards, Table) and pulls > 2**13)
    )
    real, whole = (np.float64, np.int64) if double else (np.float32, np.int32)
    return Game(
        learner=traceable(learner),
        adversary=adversary,
        sampling=way,
        means=_padded_means(instance, room, real),
        rewards=_rewards(instance, real),
        support=np.array(instance.rewards.support, real),
        gap=real(instance.gap),
        num_arms=np.int32(size),
        ranks=np.resize(instance.ranks.astype(np.int32), room) if instance.tied else None,
        terms=Terms(
            Ratio.of(exact(epsilon)),
            whole(math.floor(exact(epsilon) * horizon)),
            design.random_order,
        ),
        pulls=whole(pulls),
        trim=Ratio.of(exact(design.trim)) if design.trim else None,
        constants=design.constants,
        max_stages=np.int32(design.max_stages),
        max_samples=None if design.max_samples is None else whole(design.max_samples),
        seats=None if design.seats is None else np.int32(design.seats),
        widths=widths,
        first_alone=design.max_stages == 1 or (len(widths) > 1 and design.survivors is not None),
        pooled=design.pooled,
        even=design.even,
        punctual=design.punctual and len(widths) == 1,
        shuffle=shuffle,
        double=double,
    )


@functools.lru_cache(maxsize=16)
def _padded_means(instance: Instance, width: int, real: type) -> np.ndarray:
    return np.pad(instance.means.astype(real), (0, width - instance.means.size))


@functools.lru_cache(maxsize=16)
def _rewards(instance: Instance, real: type) -> Rewards:
    return jax.tree.map(lambda x: x.astype(real) if x.dtype.kind == "f" else x, instance.rewards)


def order_free(player: Any) -> bool:
    """Whether the player's own class, not a parent, says that it treats all places alike."""
    return vars(type(player)).get("order_free") is True
