"""A grid of games of one shape, and how well a policy does in each: what training works on."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai import bai, dueling
from jaxbai.attack import relaxed_arms, relaxed_duels
from jaxbai.attack.on_arms import ArmAttack
from jaxbai.attack.on_duels import DuelAttack
from jaxbai.attack.policies import Policy
from jaxbai.bai import setup
from jaxbai.bai.referee import INVALID, NO_ARM_LEFT
from jaxbai.core import compiling, kernels
from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.dueling import cost


class Arena(NamedTuple):
    """One game, with a stand-in for the adversary. Higher scores are better for the adversary."""

    hard: Callable[[Array, Any], Array]  # [2] the objective and its shaping, or NaN if illegal
    game: Any
    soft: Callable[[Array, Any, Array], Array]
    relaxed: Any  # None unless it is wanted
    double: bool
    nanoseconds: float  # about how long a hard trial takes


class _Paid(NamedTuple):
    game: Any
    payoffs: Any  # [2, K] the objective and its shaping, by rank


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
        relaxed = _Paid(relaxed_arms.relax(instance, learner, adversary, epsilon), table)
    work = _nanoseconds(game, design, size)
    return Arena(_hard_arms, _Paid(game, table), _soft_arms, relaxed, game.double, work)


def _nanoseconds(game: bai.Game, design: bai.Design, size: int) -> float:
    """A forecast that reads no clock, so that a seed always gets the same training."""
    each = 12 * game.sampling.footprint(size)[1]
    if design.survivors is not None or design.max_stages <= 16:  # later stages are smaller
        return each * design.max_stages**0.5
    with jax.enable_x64(game.double):
        play = jax.jit(bai.play)
        stages = design.max_stages if design.punctual else play(jax.random.key(0), game).stages
    return (each + 50_000) * int(stages)


def _hard_arms(key: Array, paid: _Paid) -> Array:
    outcome = bai.play(key, paid.game)
    # With no arm left the pick is random, and its mean is known.
    found = jnp.where(
        outcome.status == NO_ARM_LEFT, paid.payoffs.mean(1), paid.payoffs[:, outcome.rank - 1]
    )
    return jnp.where(outcome.status == INVALID, jnp.nan, found)


def _soft_arms(key: Array, paid: _Paid, temperature: Array) -> Array:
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
        relaxed = _Paid(relaxed_duels.relax(instance, learner, adversary, **settings), ())
    work = cost.nanoseconds(game) + 300 * (1000 + 30 * game.preferences.size)
    double = game.double or jax.default_backend() != "tpu"
    return Arena(_hard_duels, _Paid(game, ()), _soft_duels, relaxed, double, work)


def _hard_duels(key: Array, paid: _Paid) -> Array:
    outcome = dueling.play(key, paid.game)
    return jnp.where(outcome.status > 0, jnp.nan, jnp.array([outcome.regret, 0]))


def _soft_duels(key: Array, paid: _Paid, temperature: Array) -> Array:
    return relaxed_duels.regret(key, paid.game, temperature)


def armed(game: Any, policy: Policy) -> Any:
    """A game whose adversary follows this policy."""
    return dataclasses.replace(game, adversary=dataclasses.replace(game.adversary, policy=policy))


def shape_of(arena: Arena) -> Any:
    """Arenas for which this is equal can be stacked."""
    leaves, structure = jax.tree.flatten((arena.game, arena.relaxed))
    return (
        structure,
        arena.double,
        tuple((np.shape(leaf), np.asarray(leaf).dtype) for leaf in leaves),
    )


class Stack:
    """Compiled functions over A arenas of one shape."""

    def __init__(self, arenas: Sequence[Arena], cores: int) -> None:
        self.first, self.size = arenas[0], len(arenas)
        self.threads = 2 ** int(math.log2(cores)) if jax.default_backend() == "cpu" else 1
        both = [(arena.game, arena.relaxed) for arena in arenas]
        self.games, self.relaxed = jax.tree.map(lambda *x: jnp.asarray(np.stack(x)), *both)
        self._scores: Any = None

    def scores(self, policies: Policy, keys: Array) -> np.ndarray:
        """[A, N, M, 2] the objective and its shaping, for [A, N, M] policies and [N] keys.

        The M policies that meet one key share what nature draws before they act.
        """
        policies, words = jax.tree.map(np.asarray, (policies, jax.random.key_data(keys)))
        share = len(words) // math.gcd(len(words), self.threads)

        def arguments(start: int) -> tuple[Any, ...]:
            part = slice(start, start + share)
            return self.games, jax.tree.map(lambda x: x[:, part], policies), words[part]

        def play(start: int) -> np.ndarray:
            with jax.enable_x64(self.first.double):
                return np.asarray(jax.tree.leaves(self._scores(*arguments(start)))[0])

        self._scores = self._scores or self._traced(*arguments(0)).lower().compile()
        with ThreadPoolExecutor(self.threads) as pool:
            return np.hstack(list(pool.map(play, range(0, len(words), share))))

    def _traced(self, *arguments: Any) -> Any:
        def trial(paid: _Paid, key: Array, policy: Policy) -> Array:
            key = jax.random.wrap_key_data(key, impl="threefry2x32")
            return self.first.hard(key, paid._replace(game=armed(paid.game, policy)))

        def trials(outer: Any, inner: Any, games: _Paid, policies: Policy, keys: Array) -> Array:
            def in_arena(paid: _Paid, policies: Policy) -> Array:
                def on_key(key: Array, policies: Policy) -> Array:
                    return inner(functools.partial(trial, paid, key))(policies)

                return outer(on_key)(keys, policies)

            return outer(in_arena)(games, policies)

        if jax.default_backend() != "cpu":
            return jax.jit(functools.partial(trials, jax.vmap, jax.vmap)).trace(*arguments)
        if self.first.hard is _hard_duels:
            alone = kernels.jit(functools.partial(trials, _in_turn, _in_turn)).trace(*arguments)
            if kernels.fits(alone.jaxpr.jaxpr):
                return alone
        return compiling.jit(functools.partial(trials, _in_turn, jax.vmap)).trace(*arguments)

    @functools.cached_property
    def _gradients(self) -> Any:
        def value(policy: Policy, paid: _Paid, keys: Array, temperature: Array) -> Array:
            paid = paid._replace(game=armed(paid.game, policy))
            return jax.vmap(self.first.soft, (0, None, None))(keys, paid, temperature).mean()

        restarts = jax.vmap(jax.grad(value), (0, None, None, None))
        return compiling.jit(jax.vmap(restarts, (0, 0, None, None)))

    def gradients(self, policies: Policy, keys: Array, temperature: float) -> Policy:
        """The gradients of [A, M] policies in the relaxed game, averaged over the keys."""
        return self._gradients(policies, self.relaxed, keys, temperature)


def _in_turn(function: Callable[..., Array]) -> Callable[..., Array]:
    """Like `jax.vmap`, as a loop."""
    return lambda *batches: lax.map(lambda each: function(*each), batches)
