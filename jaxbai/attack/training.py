"""Training policies in a stack of arenas, with restarts, annealing and a check on the hard game."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-untyped]
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxbai.attack import evolution
from jaxbai.attack.arenas import Arena, Stack
from jaxbai.attack.policies import Policy
from jaxbai.core.checks import InputError, check_choice, check_count, check_number

PAIRS = 16  # of perturbations, for each restart and step
CHECKS = 10  # on the hard game, in each phase


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How to train. "auto" follows the relaxed best-arm game where there is one, then evolves."""

    method: str = "auto"
    steps: int | None = None  # in each phase; by default 300, or fewer where trials are slow
    restarts: int = 8
    optimiser: Any = None  # any optax optimiser; by default Adam at a falling rate
    temperature: tuple[float, float] = (0.4, 0.03)  # the first and the last
    spread: tuple[float, float] = (0.3, 0.05)  # of the perturbations, likewise

    def check(self) -> None:
        check_choice("method", self.method, ("auto", "relaxed", "evolution"))
        check_count("steps", 1 if self.steps is None else self.steps, 1, 10**7)
        check_count("restarts", self.restarts, 1, 1024)
        for name in ("temperature", "spread"):
            if np.shape(ends := getattr(self, name)) != (2,):
                raise InputError(
                    f"{name} must be two numbers, the first and the last; got {ends!r}."
                )
            for end in ends:
                check_number(name, end, 0, strict=True)
        if self.optimiser is not None and not hasattr(self.optimiser, "update"):
            raise InputError("optimiser must be one from optax, such as optax.adam(0.05).")

    def phases(self, arena: Arena) -> dict[str, int]:
        """The steps of each phase."""
        affordable = 1e11 / (arena.nanoseconds * 2 * PAIRS * self.restarts)
        steps = int(np.clip(affordable, 20, 300) if self.steps is None else self.steps)
        wanted = {"relaxed": arena.relaxed is not None, "evolution": self.method != "relaxed"}
        return {name: steps for name in wanted if wanted[name]}


class Found(NamedTuple):
    """What training found in each arena of a stack."""

    policies: Policy  # [arenas, ...]
    scores: np.ndarray  # [arenas, trials] on the hard game, with keys that chose nothing
    steps: list[int]  # at which it was checked
    curves: np.ndarray  # [checks, arenas, restarts] the hard game's mean at each check
    diverged: np.ndarray  # [arenas] bool


class _Judge:
    """Plays the hard game, always in calls of one size, so that it compiles once."""

    def __init__(self, stack: Stack, places: np.ndarray) -> None:
        self.stack, self.places = stack, places

    def batch(self, policies: Policy, keys: Array, places: np.ndarray | None = None) -> np.ndarray:
        """[members, 2 PAIRS, 2] the scores of [members, 2 PAIRS] policies and keys."""
        places = np.repeat(self.places if places is None else places, 2 * PAIRS)
        found = np.asarray(self.stack.scores(places, *_flatten((policies, keys))))
        return found.reshape(-1, 2 * PAIRS, 2)

    def trials(self, policies: Policy, key: Array, rounds: int, same: bool = True) -> np.ndarray:
        """[members, trials, 2] the scores of [members] policies, on the `same` keys or not."""
        wide = jax.tree.map(lambda x: np.repeat(np.asarray(x)[:, None], 2 * PAIRS, 1), policies)
        shape = (len(self.places), 2 * PAIRS)
        keys = jax.random.split(key, (rounds, 1 if same else shape[0], shape[1]))
        return np.concatenate([self.batch(wide, jnp.broadcast_to(k, shape)) for k in keys], 1)


@jax.jit
def _flatten(tree: Any) -> Any:
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), tree)


def take(tree: Any, index: Any) -> Any:
    """These rows of every array."""
    return jax.tree.map(lambda x: np.asarray(x)[index], tree)


def _merge(mask: np.ndarray, new: Any, old: Any) -> Any:
    return jax.tree.map(
        lambda a, b: np.where(mask.reshape(-1, *[1] * (a.ndim - 1)), a, b), new, old
    )


def _finite(policies: Policy) -> np.ndarray:
    return np.all(
        [np.abs(x).reshape(len(x), -1).max(1) < 1e6 for x in jax.tree.leaves(policies)], 0
    )


def train(
    key: Array,
    stack: Stack,
    random: Callable[[Array], Policy],
    schedule: Schedule,
    tick: Callable[[float], None],
) -> Found:
    """Train `restarts` random policies in each arena. Each step tells `tick` the best score."""
    start_key, step_key, check_key, choice_key, test_key = jax.random.split(key, 5)
    shape = (stack.size, schedule.restarts)
    members = np.arange(np.prod(shape)).reshape(shape)
    judge = _Judge(stack, members.ravel() // schedule.restarts)
    phases = schedule.phases(stack.first)
    rounds = int(np.clip(max(phases.values()) // 60, 1, 4))

    policies = best = jax.jit(jax.vmap(random))(jax.random.split(start_key, members.size))
    record, diverged = np.full(members.size, -np.inf), np.zeros(members.size, bool)
    steps, curves = [], []

    def check(step: int) -> None:
        """Score every member on the hard game, and remember the best that each has been."""
        nonlocal policies, best, record, diverged
        sound = _finite(policies)
        diverged, policies = diverged | ~sound, _merge(sound, policies, best)
        means = judge.trials(policies, check_key, rounds).mean(1)
        if np.isnan(means).any():
            raise InputError("The learner made an illegal move. Try it in jaxbai.run to see which.")
        better = means.sum(1) >= record
        best, record = _merge(better, policies, best), np.where(better, means.sum(1), record)
        steps.append(step)
        curves.append(means[:, 0].reshape(shape))

    check(0)
    for name, length in phases.items():
        rate = optax.cosine_decay_schedule(0.08 if name == "relaxed" else 0.05, length, 0.1)
        optimiser = optax.adam(rate, b2=0.95) if schedule.optimiser is None else schedule.optimiser
        policies, done = best, steps[-1]
        state, climb = jax.vmap(optimiser.init)(policies), _climber(optimiser)
        levels = np.geomspace(
            *(schedule.temperature if name == "relaxed" else schedule.spread), length
        )
        checks = np.unique(np.ceil(np.linspace(0, length, CHECKS + 1)[1:]))
        for step, level in enumerate(levels.tolist(), 1):
            gradients = _ESTIMATORS[name](
                judge, jax.random.fold_in(step_key, done + step), policies, level
            )
            policies, state = climb(policies, state, gradients)
            if step in checks:
                check(done + step)
                state = _merge(
                    _finite_state(state, members.size), state, jax.vmap(optimiser.init)(policies)
                )
            if name == "evolution" and step in checks[3:7:3]:  # the better half replaces the worse
                order = np.argsort(-record.reshape(shape), 1)[
                    :, np.arange(shape[1]) % -(-shape[1] // 2)
                ]
                source = np.take_along_axis(members, order, 1).ravel()
                policies, state, best, record = take((policies, state, best, record), source)
            tick(float(curves[-1].max(1).mean()))

    # The records flatter, so the choice is made on new keys, and the result is measured on others.
    rivals = [
        judge.trials(each, choice_key, 4 * rounds).mean(1).sum(1) for each in (policies, best)
    ]
    finalists = _merge(rivals[0] >= rivals[1], policies, best)
    winners = members[np.arange(shape[0]), np.maximum(*rivals).reshape(shape).argmax(1)]
    repeated = take(finalists, np.repeat(winners, shape[1]))
    scores = judge.trials(repeated, test_key, -(-32 * rounds // shape[1]), same=False)[..., 0]
    found = take(finalists, winners), scores.reshape(shape[0], -1), steps, np.array(curves)
    return Found(*found, np.any(diverged.reshape(shape), 1))


def _finite_state(state: Any, size: int) -> np.ndarray:
    leaves = [np.isfinite(x).reshape(size, -1).all(1) for x in jax.tree.leaves(state)]
    return np.all([np.ones(size, bool), *leaves], 0)


def _climber(optimiser: Any) -> Any:
    def climb(policy: Policy, state: Any, gradient: Policy) -> tuple[Policy, Any]:
        # One steep trial must not drown the rest, so only the direction is kept.
        size = jnp.abs(ravel_pytree(gradient)[0]).max() + 1e-30
        updates, state = optimiser.update(
            jax.tree.map(lambda g: -g / size, gradient), state, policy
        )
        return optax.apply_updates(policy, updates), state

    return jax.jit(jax.vmap(climb))


def _by_relaxation(judge: _Judge, key: Array, policies: Policy, temperature: float) -> Policy:
    keys = jax.random.split(key, (len(judge.places), 2))
    return judge.stack.gradients(judge.places, policies, keys, temperature)


_perturb = jax.jit(jax.vmap(functools.partial(evolution.perturb, pairs=PAIRS)))
_combine = jax.jit(jax.vmap(evolution.combine, (0, 0, 0, None)))


def _by_evolution(judge: _Judge, key: Array, policies: Policy, spread: float) -> Policy:
    size = len(judge.places)
    tried, keys, noise = _perturb(
        jax.random.split(key, size), policies, spread=np.full(size, spread)
    )
    return _combine(policies, noise, judge.batch(tried, keys).sum(-1), spread)


_ESTIMATORS = {"relaxed": _by_relaxation, "evolution": _by_evolution}
