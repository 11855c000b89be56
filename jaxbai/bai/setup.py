"""From arms, a learner, an adversary and a budget to a checked `Game`, on the host."""

import functools
import inspect
import math
from typing import Any

import jax
import numpy as np

from jaxbai.bai import theory
from jaxbai.bai.adversaries import pooled
from jaxbai.bai.arms import Arms, Instance
from jaxbai.bai.estimators import trimmed_count
from jaxbai.bai.habits import Habits, forget, observe
from jaxbai.bai.protocol import Adversary, Design, Learner, Problem
from jaxbai.bai.referee import Game
from jaxbai.bai.sampling import law
from jaxbai.bai.sampling.fast import FEW, Fast
from jaxbai.bai.sampling.plain import Plain
from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.core.exact import Ratio, exact

MAX_PULLS = 10**12
MAX_HELD = 2**26  # samples in memory at once under plain sampling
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
    instance = arms if isinstance(arms, Instance) else arms.build()
    design = design_for(instance, learner, epsilon)
    return assemble(instance, learner, design, adversary, epsilon, sampling)


def design_for(instance: Instance, learner: Learner, epsilon: float) -> Design:
    """Ask the learner for its design, and check it."""
    for method in ("design", "init", "update"):
        if not callable(getattr(learner, method, None)):
            raise InputError(f"{learner!r} is no learner: it has no `{method}` method.")
    size, budget = instance.means.size, theory.check_epsilon(epsilon)
    design = learner.design(Problem(size, budget, instance.sigma, instance.gap, instance.gaps))
    if not isinstance(design, Design):
        raise InputError(f"A learner's `design` must return a Design; got {design!r}.")
    for leaf in jax.tree.leaves(design.constants):
        if not isinstance(leaf, _NUMBER):
            raise InputError(f"A Design's constants must be ints, floats or arrays; got {leaf!r}.")
    hint = "They go as 1/gap²: set the learner's pulls, or a larger assumed_gap."
    return design._replace(
        pulls=check_count("pulls (per arm and stage)", design.pulls, 1, MAX_PULLS, hint),
        max_stages=check_count("max_stages", design.max_stages, 1, 2**31 - 1),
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
    shuffle = not _order_free(learner)
    widths = (size,) if shuffle or not _order_free(adversary) else _widths(max(width, size), design)
    if inspect.isfunction(adversary) or isinstance(adversary, functools.partial):
        adversary = jax.tree_util.Partial(adversary)
    adversary = _traceable(pooled(adversary))
    habits = observe(adversary, widths[0], pulls, varied)
    way = _sampling(sampling, habits, design, size, varied)

    most_samples = pulls * size * design.max_stages
    if most_samples >= 2**62:
        raise InputError(
            f"{size:,} arms, {pulls:,} pulls and up to {design.max_stages:,} stages could overflow "
            "a 64-bit count of samples. Lower the learner's pulls or max_stages."
        )
    resolution = np.spacing(np.float32(max(instance.means[0], -instance.means[-1])))
    double = bool(
        most_samples >= 2**31
        or resolution > min(instance.gap, design.tolerance) / 4096
        or (isinstance(way, Fast) and way.by_arm and pulls > 10_000)  # JAX's binomial and gamma
    )
    real, whole = (np.float64, np.int64) if double else (np.float32, np.int32)
    return Game(
        learner=_traceable(learner),
        adversary=adversary,
        sampling=way,
        means=_padded_means(instance, widths[0], real),
        sigma=real(instance.sigma),
        num_arms=np.int32(size),
        epsilon=Ratio.of(exact(epsilon)),
        pulls=whole(pulls),
        trim=Ratio.of(exact(design.trim)),
        constants=design.constants,
        max_stages=np.int32(design.max_stages),
        widths=widths,
        single_stage=design.max_stages == 1,
        shuffle=shuffle,
        double=double,
    )


@functools.lru_cache(maxsize=16)
def _padded_means(instance: Instance, width: int, real: type) -> np.ndarray:
    return np.pad(instance.means.astype(real), (0, width - instance.means.size))


def _order_free(player: Any) -> bool:
    """Whether the player's own class, not a parent, says that it treats all places alike."""
    return vars(type(player)).get("order_free") is True


def _traceable(player: Any) -> Any:
    for leaf in jax.tree.leaves(player):
        if not isinstance(leaf, _NUMBER):
            fix = (
                "Decorate its class with @jaxbai.record."
                if leaf is player
                else f"Its field holding {leaf!r} must be a number, or be `jax.tree.static()`."
            )
            raise InputError(f"JAX cannot trace {type(player).__name__}. {fix}")
    return player


def _widths(width: int, design: Design) -> tuple[int, ...]:
    """Array sizes for stage 1 and for the later stages, rounded up to suit vector units."""

    def rounded(size: float) -> int:
        step = 8 if size <= 32 else 32
        return math.ceil(size / step) * step

    first = rounded(width)
    if design.survivors is None or design.max_stages == 1 or first <= 32:
        return (first,)
    # Few distinct shares, so that a grid of budgets shares a program: 0.29 covers epsilon <= 0.1.
    share = next(share for share in (0.29, 0.51, 1) if design.survivors <= share * width + 1)
    second = rounded(min(share * width + 1, first))
    return (first, second) if second <= 64 else (first, second, rounded(second / 10))


def _sampling(choice: str, habits: Habits, design: Design, size: int, varied: bool) -> Plain | Fast:
    check_choice("sampling", choice, ("auto", "fast", "plain"))
    pulls, trimmed = design.pulls, trimmed_count(design.pulls, design.trim)
    # Fewer pulls can keep one more sample, where the floor drops a step.
    plain = Plain(
        pulls,
        min(pulls - 2 * trimmed + varied, pulls),
        habits.reads_samples,
        habits.reads_estimates,
    )
    needs_plain = habits.reads_samples or (habits.reads_estimates and habits.plans)
    if needs_plain and choice == "fast":
        raise InputError(
            "This adversary's plan depends on the samples, which fast sampling does not draw. "
            'Use sampling = "auto" or "plain".'
        )
    if needs_plain or choice == "plain":
        held = pulls * size if habits.reads_samples else pulls
        if held > MAX_HELD:
            raise InputError(
                f"Plain sampling would hold {held:,} samples at once, and the limit is "
                f"{MAX_HELD:,}. Lower the learner's pulls, or use fast sampling with an adversary "
                "that does not read the samples."
            )
        return plain
    by_arm = habits.plans or varied
    return Fast(
        law=None if varied else law.fit(pulls, trimmed).astype(np.float32),
        few=plain if by_arm and pulls <= FEW else None,
        by_arm=by_arm,
    )
