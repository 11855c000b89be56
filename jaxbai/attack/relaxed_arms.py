"""The best-arm game with Algorithms 1 to 3, relaxed so that gradients flow through it.

An arm is in contention by a weight from 0 to 1, a count of corrupted samples is a real number, and
an estimate interpolates order statistics.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai import bai
from jaxbai.attack import soft
from jaxbai.attack.on_arms import ArmAttack, Sight, standard
from jaxbai.bai import setup
from jaxbai.bai.estimators import trimmed_count
from jaxbai.bai.rewards import Normal
from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits, derive, to_uniform
from jaxbai.core.records import record
from jaxbai.core.selection import running_total

MAX_SAMPLES = 2**20  # in a stage
_EDGE = 1 - 2.0**-23  # rounding can carry a ratio to 1, whose normal quantile is infinite


@record
class RelaxedArms:
    """A relaxed best-arm game, as made by `relax`. Every number in it can take a gradient."""

    adversary: ArmAttack
    means: Any  # [K] best first
    sigma: ArrayLike
    epsilon: ArrayLike  # the adversary's budget; what the learner expects is in `arm_share`
    arm_share: ArrayLike  # the learner's ε₁; 0 for Algorithm 1
    c: ArrayLike
    shift_threshold: ArrayLike
    eliminates: bool = jax.tree.static()  # Algorithm 3, or else one stage and a random pick
    pulls: int = jax.tree.static()
    trimmed: int = jax.tree.static()
    stages: int = jax.tree.static()


class _Field(NamedTuple):
    active: Array  # [K] from 0 to 1
    touched: Array  # [K]
    shown: Array  # [K]
    lowest: Array  # [K] of the earlier estimates
    highest: Array  # [K]
    going: Array  # the chance that the game has not stopped
    picked: Array  # [K] the chance that it has returned each arm


def _obstacle(instance: bai.Instance, learner: Any, design: bai.Design) -> str:
    """Why a game has no relaxation, or '' if it has one."""
    if type(learner) not in (bai.Naive, bai.SingleStage, bai.RobustElimination):
        return "of the best-arm learners, only Algorithms 1 to 3 are relaxed"
    if type(instance.rewards) is not Normal or instance.rewards.sigma.ndim or design.groups > 1:
        return "it needs Gaussian rewards with one sigma, and a trimmed mean"
    if instance.tied:
        return "it needs distinct means"
    if design.pulls * instance.means.size > MAX_SAMPLES:
        return f"it draws every sample, and is limited to {MAX_SAMPLES:,} in a stage"
    return ""


def relax(arms: Any, learner: Any, adversary: ArmAttack, epsilon: float) -> RelaxedArms:
    """Check a game and work out its constants, ready for `chances`."""
    instance = setup.built(arms)
    design = setup.design_for(instance, learner, epsilon)
    if reason := _obstacle(instance, learner, design):
        raise InputError(f'This game has no relaxation: {reason}. Use method="evolution".')
    if not isinstance(adversary, ArmAttack):
        raise InputError(f"A relaxed best-arm game needs an ArmAttack; got {adversary!r:.100}.")
    share, c, threshold, size, stages = 0.0, 1.0, 0.0, instance.means.size, 1
    if eliminates := type(learner) is bai.RobustElimination:
        (p, q), (minus, over), threshold = design.constants
        share, c = int(p) / int(q), -int(minus) / int(over)
        while corruptible := size * int(p) // int(q):
            size, stages = -(corruptible * int(minus) // int(over)), stages + 1
    elif type(learner) is bai.SingleStage:
        expected = epsilon if learner.assumed_epsilon is None else learner.assumed_epsilon
        share, c = float(bai.theory.arm_share(expected, design.trim or 0.5)), learner.c
    numbers = map(np.float64, (instance.sigma, epsilon, share, c, threshold))
    sizes = design.pulls, trimmed_count(design.pulls, design.trim), stages
    means = instance.means - instance.means[0]  # so that float32 keeps the gaps of large means
    adversary = dataclasses.replace(adversary, target=1.0 * adversary.target)  # grad takes no ints
    return RelaxedArms(adversary, means, *numbers, eliminates, *sizes)  # type: ignore[call-arg, arg-type]


def chances(key: Array, game: RelaxedArms, temperature: ArrayLike) -> Array:
    """[K] the chance that each arm, best first, is returned in one relaxed trial."""
    game = jax.tree.map(jnp.asarray, game)
    means, size = game.means, game.means.size
    span = jnp.abs(means[0] - means[-1]) + game.sigma + 1e-9
    rounding, rank = 10 * temperature, jnp.arange(size) + 1

    def play_stage(field: _Field, number: Array) -> tuple[_Field, None]:
        active, total = field.active, field.active.sum()
        shifted = _shifted(derive(key, number), game)
        clean = means + game.sigma * shifted[game.trimmed]

        seen = (clean, field.shown) if game.adversary.reads else ()
        noise, moved = [standard(x, means, game.sigma) for x in seen] or (None, None)
        position = (jnp.cumsum(active) - active) / jnp.maximum(total, 1)
        push, priority = game.adversary.wishes(
            Sight(number, rank, position, field.touched, noise, moved)
        )
        cost = soft.ceil(jnp.abs(push) * (game.trimmed + 1), rounding)
        budget = soft.floor(game.epsilon * game.pulls * total, rounding)
        count = cost * soft.top(priority, active * cost, budget, temperature)
        estimates = _corrupted(game, shifted, jnp.sign(push) * count)

        scale = temperature * span * jnp.maximum(total, 1) / (4 * size)
        corruptible = soft.floor(game.arm_share * total, rounding)
        kept = jnp.maximum(soft.ceil(game.c * corruptible, rounding), 1)
        if game.eliminates:
            shift = jnp.maximum(estimates - field.lowest, field.highest - estimates)
            slack = (game.shift_threshold - shift) / (
                temperature * (game.shift_threshold + span / size)
            )
            active *= jnp.where(number > 1, jax.nn.sigmoid(slack), 1)
        active *= soft.top(estimates, active, kept, scale)

        # Once nobody can be corrupted, one arm is kept, so the kept arms are the pick.
        stop = jnp.where(number < game.stages, 1 - jnp.clip(corruptible, 0, 1), 1)
        first = number == 1
        return _Field(
            active,
            field.touched + (1 - field.touched) * jnp.minimum(count, 1),
            estimates,
            jnp.where(first, estimates, jnp.minimum(field.lowest, estimates)),
            jnp.where(first, estimates, jnp.maximum(field.highest, estimates)),
            field.going * (1 - stop),
            field.picked + field.going * stop * active / jnp.minimum(kept, size),
        ), None

    zeros = jnp.zeros_like(means)
    start = _Field(zeros + 1, zeros, means, means, means, jnp.ones_like(span), zeros)
    picked = lax.scan(play_stage, start, jnp.arange(game.stages) + 1)[0].picked
    return picked + (1 - picked.sum()) / size  # with no arm left, it returns any


def rank(key: Array, game: RelaxedArms, temperature: ArrayLike) -> Array:
    """The expected rank in one relaxed trial.

    >>> attack = ArmAttack.random(jax.random.key(0))
    >>> game = relax(bai.Ladder(20), bai.Naive(), attack, epsilon=0)
    >>> round(float(rank(jax.random.key(1), game, 0.001)), 3)
    1.0
    """
    found = chances(key, game, temperature)
    return jnp.sum(found * (jnp.arange(found.size) + 1))


def _shifted(key: Array, game: RelaxedArms) -> Array:
    """[2 trimmed + 1, K] the noise's trimmed mean after each signed count short of a takeover."""
    # Running totals of exponential gaps, over the last, are sorted uniform numbers.
    words = bits(key, jnp.arange(game.pulls + 1)[:, None], jnp.arange(len(game.means)))
    totals = running_total(-jnp.log(to_uniform(words)))
    noise = 2**0.5 * lax.erf_inv(jnp.clip(2 * totals[:-1] / totals[-1] - 1, -_EDGE, _EDGE))
    width = game.pulls - 2 * game.trimmed
    sums = running_total(jnp.pad(noise, ((1, 0), (0, 0))))
    return ((sums[width:] - sums[:-width]) / width).astype(game.means.dtype)


def _corrupted(game: RelaxedArms, shifted: Array, count: Array) -> Array:
    """The estimates after real, signed counts. A takeover mirrors an arm beyond the far end."""
    means, trimmed = game.means, game.trimmed
    place = jnp.clip(count + trimmed, 0, 2 * trimmed)
    below = jnp.clip(jnp.floor(place), 0, max(2 * trimmed - 1, 0)).astype(int)
    low, high = (shifted.at[below + i, jnp.arange(len(means))].get(mode="clip") for i in (0, 1))
    near = means + game.sigma * (low + (place - below) * (high - low))
    margin = (means[0] - means[-1]) / 4 + 2 * game.shift_threshold + 12 * game.sigma
    far = jnp.where(count > 0, 2 * means[0] + margin, 2 * means[-1] - margin) - means
    return near + jnp.maximum(jnp.abs(count) - trimmed, 0) * (far - near)
