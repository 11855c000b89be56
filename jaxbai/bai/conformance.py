"""Checks that a learner or an adversary keeps the rules. An InputError says how it does not."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from jaxbai.bai.adversaries import Aggressive, NoAdversary, Optimistic, PromoteWorst
from jaxbai.bai.arms import Ladder
from jaxbai.bai.habits import example_stage, observe
from jaxbai.bai.learners.robust_elimination import RobustElimination
from jaxbai.bai.protocol import Adversary, Learner, View
from jaxbai.bai.referee import INVALID, RULES, Game, Outcome, play
from jaxbai.bai.setup import design_for, order_free, prepare
from jaxbai.core.checks import InputError, check_count
from jaxbai.core.compiling import jit
from jaxbai.core.records import check_pure

_UNLIKELY = 1e-6  # a sound player fails a statistical check with this chance


def check_learner(
    learner: Learner, num_arms: int = 13, epsilon: float = 0.05, trials: int = 512
) -> None:
    """Play a learner on a ladder, and check its state, its moves and its promises.

    - Its state keeps its shapes and types, and its code draws nothing while it is traced.
    - Its moves are legal against each scripted adversary, and it keeps its `guarantee`.
    - If it is `order_free`, its state is by arm, and it returns each of equal arms equally often.

    >>> check_learner(RobustElimination())
    """
    arms, name = Ladder(num_arms).build(), type(learner).__name__
    design = design_for(arms, learner, epsilon)
    scripts = (NoAdversary(), Aggressive(), Optimistic(), PromoteWorst())
    games = [prepare(arms, learner, script, epsilon) for script in scripts]
    with jax.enable_x64(games[0].double):
        _check_methods(games[0])
    for script, game in zip(scripts, games, strict=True):
        found = _play(game, trials, f"{name}, against {type(script).__name__}")
        broken = int(np.sum(found.rank > (design.guarantee or num_arms)))
        if broken and special.bdtrc(broken - 1, trials, design.failure or 0) < _UNLIKELY:
            raise InputError(
                f"{name} guarantees rank {design.guarantee}, but against {type(script).__name__} "
                f"it returned a worse one in {broken} of {trials} trials."
            )
    for noise in (1, 0) if order_free(learner) else ():
        rewards = jax.tree.map(lambda sigma, noise=noise: sigma * noise, games[0].rewards)
        equal = dataclasses.replace(games[0], means=games[0].means * 0, rewards=rewards)
        if equal.max_samples is not None:  # equal arms never part
            soon = np.minimum(equal.max_samples, 100 * num_arms).astype(equal.pulls.dtype)
            equal = dataclasses.replace(equal, max_samples=soon)
        times = np.bincount(_play(equal, trials, name).rank, minlength=num_arms + 1)[1:]
        if special.chdtrc(num_arms - 1, num_arms * times.var() / times.mean()) < _UNLIKELY:
            raise InputError(
                f"{name} says that it is order_free, but of equal arms it returned each this "
                f"often: {times.tolist()!r:.200}. Break ties with view.top, or drop the promise."
            )


def check_adversary(adversary: Adversary, epsilon: float = 0.1, trials: int = 64) -> None:
    """Play an adversary against Algorithm 3, and check its moves and its promises.

    - Its moves have the right shapes, whether or not pulls and noise differ between arms.
    - They are legal, and its code draws nothing while it is traced.
    - If it is `order_free`, it does the same to an arm wherever in the arrays that arm sits.

    >>> check_adversary(Optimistic())
    """
    name = getattr(adversary, "__name__", type(adversary).__name__)
    learner = RobustElimination(assumed_epsilon=0.1)
    game = prepare(Ladder(29), learner, adversary, epsilon)
    _play(game, trials, name)
    try:
        observe(game.adversary, 29, 35, varied=True, uneven=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} fails when stage.pulls, trimmed and sigma have one entry an arm: {error}"
        ) from error

    def move(rank: Array, active: Array) -> Any:
        means = 30.0 - rank
        draw = _Quiet(means, jnp.repeat(means[:, None], int(game.pulls), axis=1))
        return game.adversary(jax.random.key(0), example_stage(rank, active, means, draw))

    rank = np.arange(1, 30, dtype=np.int32)
    active = rank % 3 != 1
    check_pure(name, move, rank, active)
    if order_free(adversary):
        packed = np.pad(rank[active], (0, 5), mode="edge")
        wide, narrow = jit(move)(rank, active), jit(move)(packed, np.arange(24) < active.sum())
        for field, one, other in zip(wide._fields, wide, narrow, strict=True):
            if np.ndim(one):
                one, other = one[active], other[: active.sum()]
            if one is not None and not np.allclose(one, other):
                raise InputError(
                    f"{name} says that it is order_free, but its `{field}` changes when dropped "
                    "arms leave the arrays. Read stage.rank and stage.active, not places."
                )


class _Quiet(NamedTuple):
    """A draw with no noise."""

    estimates: Array
    samples: Array


@functools.cache
def _batched() -> Callable[[Array, Game], Outcome]:
    """Made on first use, since asking for the device would start JAX's backend at import."""
    return jit(jax.vmap(play, (0, None)))


def _play(game: Game, trials: int, who: str) -> Outcome:
    keys = jax.random.split(jax.random.key(0), check_count("trials", trials, 1, 10**6))
    with jax.enable_x64(game.double):
        found = jax.device_get(_batched()(keys, game))
    if (found.status == INVALID).any():
        raise InputError(f"{who}: {RULES}")
    return found


def _check_methods(game: Game) -> None:
    learner, name, width = game.learner, type(game.learner).__name__, game.widths[0]

    def stage(key: Array, game: Game) -> tuple[Any, Any, Any]:
        labels, pulls = jnp.arange(width, dtype=jnp.int32), jnp.full(width, game.pulls)
        view = View(jnp.int32(1), labels >= 0, game.means[:width], labels, game.constants, pulls)
        state = game.learner.init(view)
        asked = game.learner.select(key, view, state) if hasattr(learner, "select") else None  # type: ignore[attr-defined]
        answer = game.learner.update(key, view, state)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[0], tuple)):
            raise InputError(f"{name}.update must return (Decision, state); got {answer!r:.200}.")
        return state, answer[1], (asked, answer[0])

    first, second, _ = check_pure(name, stage, jax.random.key(0), game)
    before, after = (
        jax.tree.map(lambda x: f"{x.dtype}{list(x.shape)}", s) for s in (first, second)
    )
    if before != after:
        raise InputError(f"{name}'s state must keep its form, but {before} became {after}.")
    if order_free(learner) and any(
        x.shape[:1] not in ((), (width,)) for x in jax.tree.leaves(first)
    ):
        raise InputError(
            f"{name} says that it is order_free, so each array of its state must be a scalar or "
            f"have one entry for each of {width} places on its first axis; got {before}."
        )
