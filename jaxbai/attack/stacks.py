"""Playing many policies in arenas of one shape, with programs that later stacks use again."""

import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax import Array, lax

from jaxbai.attack.arenas import Arena, Paid
from jaxbai.attack.policies import Policy
from jaxbai.core import compiling, kernels


class Stack:
    """A arenas of one shape."""

    def __init__(self, arenas: Sequence[Arena], cores: int) -> None:
        self.first, self.size = arenas[0], len(arenas)
        self.threads = 2 ** int(math.log2(cores)) if jax.default_backend() == "cpu" else 1
        both = [(arena.game, arena.relaxed) for arena in arenas]
        self.games, self.relaxed = jax.device_put(jax.tree.map(lambda *x: np.stack(x), *both))

    def scores(self, policies: Policy, keys: Array) -> np.ndarray:
        """[A, N, M, 2] the objective and its shaping, for [A, N, M] policies and [N] keys.

        The M policies that meet one key share what nature draws before they act.
        """
        policies, words = jax.tree.map(np.asarray, (policies, jax.random.key_data(keys)))
        arena, share = self.first, len(words) // math.gcd(len(words), self.threads)

        def arguments(start: int) -> tuple[Any, ...]:
            part = slice(start, start + share)
            return self.games, jax.tree.map(lambda x: x[:, part], policies), words[part]

        def play(start: int) -> np.ndarray:
            with jax.enable_x64(arena.double):
                return np.asarray(jax.tree.leaves(program(*arguments(start)))[0])

        program = _scoring(arena.hard, arena.branches, arena.double, shape_of(arguments(0)))
        with ThreadPoolExecutor(self.threads) as pool:
            return np.hstack(list(pool.map(play, range(0, len(words), share))))

    def gradients(self, policies: Policy, keys: Array, temperature: float) -> Policy:
        """The gradients of [A, M] policies in the relaxed game, averaged over the keys."""
        return _sloping(self.first.soft)(policies, self.relaxed, keys, temperature)


def shape_of(tree: Any) -> tuple[Any, tuple[Any, ...]]:
    """Trees for which this is equal can be stacked, and share a program."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((kind.shape, kind.dtype) for kind in map(jax.typeof, leaves))


@functools.lru_cache(maxsize=16)
def _scoring(hard: Callable[[Array, Paid], Array], branches: bool, double: bool, shape: Any) -> Any:
    """The compiled program of `Stack.scores`."""

    def trial(paid: Paid, key: Array, policy: Policy) -> Array:
        return hard(jax.random.wrap_key_data(key, impl="threefry2x32"), paid.armed(policy))

    def trials(outer: Any, inner: Any, games: Paid, policies: Policy, keys: Array) -> Array:
        def in_arena(paid: Paid, policies: Policy) -> Array:
            def on_key(key: Array, policies: Policy) -> Array:
                return inner(functools.partial(trial, paid, key))(policies)

            return outer(on_key)(keys, policies)

        return outer(in_arena)(games, policies)

    def traced(jit: Any, outer: Any, inner: Any) -> jax.stages.Traced:
        arguments = shape[0].unflatten(jax.ShapeDtypeStruct(*each) for each in shape[1])
        return jit(functools.partial(trials, outer, inner)).trace(*arguments)

    with jax.enable_x64(double):
        if jax.default_backend() != "cpu":
            return traced(jax.jit, jax.vmap, jax.vmap).lower().compile()
        alone = traced(kernels.jit, _in_turn, _in_turn) if branches else None
        if alone and kernels.fits(alone.jaxpr.jaxpr):
            return alone.lower().compile()
        return traced(compiling.jit, _in_turn, jax.vmap).lower().compile()


@functools.cache
def _sloping(soft: Callable[[Array, Paid, Array], Array]) -> Any:
    """The function of `Stack.gradients`."""

    def value(policy: Policy, paid: Paid, keys: Array, temperature: Array) -> Array:
        return jax.vmap(soft, (0, None, None))(keys, paid.armed(policy), temperature).mean()

    restarts = jax.vmap(jax.grad(value), (0, None, None, None))
    return compiling.jit(jax.vmap(restarts, (0, 0, None, None)))


def _in_turn(function: Callable[..., Array]) -> Callable[..., Array]:
    """Like `jax.vmap`, as a loop."""
    return lambda *batches: lax.map(lambda each: function(*each), batches)
