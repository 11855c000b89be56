"""Each game as training sees it: how well a policy does there."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai import bai, dueling
from jaxbai.attack import relaxed_arms, relaxed_duels
from jaxbai.attack.on_arms import ArmAttack
from jaxbai.attack.on_duels import DuelAttack
from jaxbai.attack.policies import Policy
from jaxbai.bai import setup
from jaxbai.bai.referee import INVALID, NO_ARM_LEFT
from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.core.compiling import jit_briefly
from jaxbai.core.records import record
from jaxbai.dueling import cost


@record
class Paid:
    """A game, and what its outcomes are worth."""

    game: Any
    payoffs: Any = ()  # [2, K] the objective and its shaping, by rank
    edition: object = jax.tree.static(default=None)  # another one makes JAX trace the game anew

    def armed(self, policy: Policy) -> "Paid":
        """The same, with an adversary that follows this policy."""
        adversary = dataclasses.replace(self.game.adversary, policy=policy)
        return dataclasses.replace(self, game=dataclasses.replace(self.game, adversary=adversary))


class Arena(NamedTuple):
    """One game, with a stand-in for the adversary. Higher scores are better for the adversary."""

    hard: Callable[[Array, Paid], Array]  # [2] the objective and its shaping, or NaN if illegal
    game: Paid
    soft: Callable[[Array, Paid, Array], Array]
    relaxed: Paid | None  # None unless it is wanted
    double: bool
    nanoseconds: float  # about how long a hard trial takes
    branches: bool = False  # whether trials take such different paths that a CPU plays each alone

    def anew(self, edition: object) -> "Arena":
        """The same, sharing no program with another edition: a user's code can change."""
        return self._replace(game=dataclasses.replace(self.game, edition=edition))


def for_arms(
    instance: bai.Instance,
    learner: Any,
    adversary: ArmAttack,
    objective: str,
    method: str,
    epsilon: float,
) -> Arena:
    """The objective is "rank", "guarantee" for the chance of passing it, or "target"."""
    game = bai.prepare(instance, learner, adversary, epsilon)
    design, size = setup.design_for(instance, learner, epsilon), instance.means.size
    ranks = np.arange(size) + 1.0
    # A chance of 0 everywhere would show no way up, so a little of the rank is mixed in.
    if check_choice("objective", objective, ("rank", "guarantee", "target")) == "rank":
        payoffs = [ranks, 0 * ranks]
    elif objective == "target":
        check_count("target", int(adversary.target), 1, size, "It is the rank of an arm.")  # type: ignore[arg-type]
        if adversary.target not in instance.ranks:
            raise InputError(f"No arm has rank {adversary.target}: tied arms share a better one.")
        payoffs = [ranks == adversary.target, -0.1 * np.abs(ranks - adversary.target) / size]
    elif design.guarantee is None:
        raise InputError('This learner promises no rank. Use objective="rank".')
    else:
        payoffs = [ranks > design.guarantee, 0.3 * np.minimum(ranks / design.guarantee, 1)]
    table, relaxed = np.array(payoffs, np.float32)[:, instance.ranks - 1], None
    if method == "relaxed":
        relaxed = Paid(relaxed_arms.relax(instance, learner, adversary, epsilon), table)
    work = _nanoseconds(game, design, size)
    return Arena(_hard_arms, Paid(game, table), _soft_arms, relaxed, game.double, work)


def _nanoseconds(game: bai.Game, design: bai.Design, size: int) -> float:
    """A forecast that reads no clock, so that a seed always gets the same training."""
    each = 12 * game.sampling.footprint(size)[1]
    if design.survivors is not None or design.max_stages <= 16:  # later stages are smaller
        return each * design.max_stages**0.5
    with jax.enable_x64(game.double):
        play = jit_briefly(bai.play)
        stages = design.max_stages if design.punctual else play(jax.random.key(0), game).stages
    return (each + 50_000) * int(stages)


def _hard_arms(key: Array, paid: Paid) -> Array:
    outcome = bai.play(key, paid.game)
    # With no arm left the pick is random, and its mean is known.
    found = jnp.where(
        outcome.status == NO_ARM_LEFT, paid.payoffs.mean(1), paid.payoffs[:, outcome.rank - 1]
    )
    return jnp.where(outcome.status == INVALID, jnp.nan, found)


def _soft_arms(key: Array, paid: Paid, temperature: Array) -> Array:
    return jnp.sum(relaxed_arms.chances(key, paid.game, temperature) * paid.payoffs)


def for_duels(
    instance: dueling.Instance,
    learner: Any,
    adversary: DuelAttack,
    objective: str,
    method: str,
    **settings: Any,
) -> Arena:
    """The objective is "regret". The settings are `horizon`, `budget` and `model`."""
    check_choice("objective", objective, ["regret"])
    game = dueling.prepare(instance, learner, adversary, checkpoints=0, **settings)
    if settings["budget"] is None:
        raise InputError("With no limit the best attack flips everything. Give a budget of flips.")
    relaxed = None
    if method == "relaxed":
        relaxed = Paid(relaxed_duels.relax(instance, learner, adversary, **settings))
    work = cost.nanoseconds(game) + 300 * (1000 + 30 * game.preferences.size)
    double = game.double or jax.default_backend() != "tpu"
    return Arena(_hard_duels, Paid(game), _soft_duels, relaxed, double, work, branches=True)


def _hard_duels(key: Array, paid: Paid) -> Array:
    outcome = dueling.play(key, paid.game)
    return jnp.where(outcome.status > 0, jnp.nan, jnp.array([outcome.regret, 0]))


def _soft_duels(key: Array, paid: Paid, temperature: Array) -> Array:
    return relaxed_duels.regret(key, paid.game, temperature)
