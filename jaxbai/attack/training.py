"""Training policies in a stack of arenas, with restarts, annealing and checks on the hard game.

Arrays of policies are [A, R]: arenas by restarts. All arenas meet the same random numbers, so what
is found in one does not depend on the others.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-untyped]
from jax import Array

from jaxbai.attack import evolution
from jaxbai.attack.arenas import Arena
from jaxbai.attack.policies import Policy
from jaxbai.attack.stacks import Stack
from jaxbai.core.checks import InputError, check_choice, check_count, check_number
from jaxbai.core.compiling import jit_briefly

PAIRS = 16  # of perturbations, for each restart and step
CHECKS = 20  # on the hard game
SELECTIONS = (8, 11, 14, 17)  # the checks at which the worse half of the restarts is replaced
RATE = {"evolution": 0.05, "relaxed": 0.08}


class Effort(NamedTuple):
    """The size of one arena's training."""

    steps: int
    restarts: int

    @property
    def trials(self) -> int:
        """About how many it plays, with its checks."""
        return 2 * PAIRS * self.restarts * (self.steps + 2 * CHECKS)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How to train: by "evolution" on the hard game, or by gradients of the "relaxed" one."""

    method: str = "evolution"
    steps: int | None = None  # by default 400, or fewer where trials are slow
    restarts: int | None = None  # by default 24, or fewer where they are very slow
    optimiser: Any = None  # from optax; by default Adam at a falling rate
    temperature: tuple[float, float] = (0.4, 0.03)  # the first and the last
    spread: tuple[float, float] = (0.3, 0.1)  # of the perturbations, likewise

    def check(self) -> None:
        check_choice("method", self.method, _ESTIMATORS)
        check_count("steps", 1 if self.steps is None else self.steps, 1, 10**7)
        check_count("restarts", 1 if self.restarts is None else self.restarts, 1, 1024)
        for name in ("temperature", "spread"):
            if np.shape(ends := getattr(self, name)) != (2,):
                raise InputError(f"{name} must be two numbers, the first and last; got {ends!r}.")
            for end in ends:
                check_number(name, end, 0, strict=True)
        try:
            if (optimiser := self.optimiser) is not None:
                one = jnp.ones((2, 2))
                jax.eval_shape(lambda: optimiser.update(one, optimiser.init(one), one))
        except (AttributeError, TypeError) as error:
            raise InputError(
                "optimiser must be one from optax that needs only gradients, such as "
                f"optax.adam(0.05): {error}."
            ) from None

    def effort(self, arena: Arena) -> Effort:
        """What the user asked for, or else what fits a few minutes of one core, if any does."""
        affordable = 2e11 / (arena.nanoseconds * 2 * PAIRS)
        restarts = int(np.clip(affordable / 40, 2, 24) if self.restarts is None else self.restarts)
        steps = np.clip(affordable / restarts, 20, 400) if self.steps is None else self.steps
        return Effort(int(steps), restarts)


class Found(NamedTuple):
    """What training found in one arena."""

    policy: Policy
    report: dict[str, Any]  # its score on keys that chose nothing, and each restart's at each check


def train(
    key: Array,
    stack: Stack,
    random: Callable[[Array], Policy],
    schedule: Schedule,
    tick: Callable[[float], None],
) -> list[Found]:
    """Train `restarts` random policies in each arena. Each step tells `tick` the best score."""
    start_key, step_key, check_key, choice_key, test_key = (_fold(key, n) for n in range(5))
    length, restarts = schedule.effort(stack.first)
    shape = (stack.size, restarts)
    arenas, rounds = np.arange(shape[0]), int(np.clip(length // 100, 1, 4))
    checks = np.ceil(np.linspace(0, length, CHECKS + 1)).astype(int)
    ends = schedule.temperature if schedule.method == "relaxed" else schedule.spread
    own = schedule.optimiser
    begin, climb = _adam(RATE[schedule.method], length) if own is None else _climbing(own)

    starts = [random(_fold(start_key, restart)) for restart in range(restarts)]
    policies = best = jax.tree.map(lambda *x: np.stack([x] * stack.size), *starts)
    state, diverged, steps = begin(policies), np.zeros(shape, bool), []
    curves: list[np.ndarray] = []
    for step, level in enumerate([None, *np.geomspace(*ends, length).tolist()]):
        if level is not None:
            estimate = _ESTIMATORS[schedule.method]
            gradients = estimate(stack, _fold(step_key, step), policies, level)
            policies, state = climb(policies, state, gradients)
            tick(float(curves[-1].max(1).mean()))
        if step not in checks:
            continue
        if not (sound := _finite(policies)).all():
            diverged |= ~sound
            policies, state = _merge(sound, (policies, state), (best, begin(best)))
        # Each restart meets the best that it has been, on new keys, so that no record is luck.
        means = _meet(stack, _fold(check_key, step), policies, best, rounds).mean(1)
        worth = means.sum(-1)
        best = _merge(worth[:, 0] >= worth[:, 1], policies, best)
        steps.append(step)
        curves.append(means[:, 0, :, 0])
        if step in checks[list(SELECTIONS)]:
            order = np.argsort(-worth.max(1), 1)[:, np.arange(shape[1]) % -(-shape[1] // 2)]
            state, best = _take((state, best), (arenas[:, None], order))
            policies = best

    worth = _meet(stack, choice_key, policies, best, 4 * rounds).mean(1).sum(-1)
    best, winners = _merge(worth[:, 0] >= worth[:, 1], policies, best), worth.max(1).argmax(1)
    scores = _meet(stack, test_key, best, best, 8 * rounds)[arenas, :, 0, winners, 0]

    def found(arena: int, scores: np.ndarray) -> Found:
        report = {
            "mean": scores.mean().item(),
            "standard_error": (scores.std(ddof=1) / scores.size**0.5).item(),
            "trials": scores.size,
            "diverged": bool(diverged[arena].any()),
            "steps": steps,
            "curves": np.array(curves)[:, arena].T,
        }
        return Found(_take(best, (arena, winners[arena])), report)

    return [found(arena, own) for arena, own in enumerate(scores.astype(float))]


def _take(tree: Any, index: Any) -> Any:
    """This part of every array."""
    return jax.tree.map(lambda x: (x if _is_key(x) else np.asarray(x))[index], tree)


def _is_key(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jax.dtypes.prng_key)


_fold = jit_briefly(jax.random.fold_in)


@jit_briefly
def _keys(key: Array, turn: int) -> Array:
    """[PAIRS] keys, others in each turn."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, turn * PAIRS + jnp.arange(PAIRS))


@jit_briefly
def _merge(mask: np.ndarray, new: Any, old: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(mask.T, a.T, b.T).T, new, old)


def _finite(policies: Policy) -> np.ndarray:
    leaves = jax.tree.leaves(_take(policies, ...))
    return np.all([np.abs(x).reshape(*x.shape[:2], -1).max(2) < 1e6 for x in leaves], 0)


def _meet(stack: Stack, key: Array, first: Policy, second: Policy, rounds: int) -> np.ndarray:
    """[A, trials, 2, R, 2] the scores of two arrays of policies, on the same keys."""

    def side_by_side(*both: Any) -> np.ndarray:
        return np.repeat(np.concatenate(both, 1)[:, None], PAIRS, 1)

    wide = jax.tree.map(side_by_side, first, second)
    found = np.hstack([stack.scores(wide, _keys(key, turn)) for turn in range(rounds)])
    if np.isnan(found).any():
        raise InputError("The learner made an illegal move. Try it in jaxbai.run to see which.")
    return found.reshape(*found.shape[:2], 2, -1, 2)


@functools.lru_cache(maxsize=16)
def _adam(rate: float, steps: int) -> tuple[Any, Any]:
    return _climbing(optax.adam(optax.cosine_decay_schedule(rate, steps, 0.1), b2=0.99))


def _climbing(optimiser: Any) -> tuple[Any, Any]:
    """The functions that begin an optimiser's states, and that take a step uphill."""

    def climb(policy: Policy, state: Any, gradient: Policy) -> tuple[Policy, Any]:
        updates, state = optimiser.update(jax.tree.map(jnp.negative, gradient), state, policy)
        return optax.apply_updates(policy, updates), state

    return jit_briefly(jax.vmap(jax.vmap(optimiser.init))), jit_briefly(jax.vmap(jax.vmap(climb)))


def _by_relaxation(stack: Stack, key: Array, policies: Policy, temperature: float) -> Policy:
    return stack.gradients(policies, jax.random.split(key, 2), temperature)


def _by_evolution(stack: Stack, key: Array, policies: Policy, spread: float) -> Policy:
    tried, keys, noise = _perturb(key, policies, spread)
    return _combine(policies, noise, stack.scores(tried, keys), spread)


@jit_briefly
def _perturb(key: Array, policies: Policy, spread: float) -> tuple[Policy, Array, Array]:
    noise_key, key = jax.random.split(key)
    keys = jax.random.split(noise_key, jax.tree.leaves(policies)[0].shape[1])
    perturb = functools.partial(evolution.perturb, pairs=PAIRS, spread=spread)
    tried, noise = jax.vmap(jax.vmap(perturb), (None, 0))(keys, policies)  # [A, R, 2, PAIRS]
    tried = jax.tree.map(lambda x: jnp.moveaxis(jax.lax.collapse(x, 1, 3), 2, 1), tried)
    return tried, jax.random.split(key, PAIRS), noise


@jit_briefly
def _combine(policies: Policy, noise: Array, scores: Array, spread: float) -> Policy:
    scores = jnp.moveaxis(scores.sum(-1), 1, 2).reshape(*noise.shape[:2], 2, PAIRS)
    combine = functools.partial(evolution.combine, spread=spread)
    return jax.vmap(jax.vmap(combine))(policies, noise, scores)


_ESTIMATORS = {"evolution": _by_evolution, "relaxed": _by_relaxation}
