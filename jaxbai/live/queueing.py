"""A dueling learner fed from queues of real outcomes, one queue for each pair.

A learner chooses one duel at a time, and people answer in batches. So it plays on for as long as
the pair that it wants has an outcome waiting. To see what it will want later, a copy plays on with
guessed outcomes. It only ever learns from real ones, each once, in an order that their values do
not affect, so it behaves just as it does in a simulation.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core import kernels
from jaxbai.core.draws import derive, uniform
from jaxbai.core.kernels import settle
from jaxbai.core.updates import add
from jaxbai.dueling.protocol import Duel, Problem
from jaxbai.dueling.stepping import checked_pair, like


class Progress(NamedTuple):
    time: Any  # duels played
    state: Any  # the learner's
    plays: Any  # [K]


class Queues(NamedTuple):
    """Tables are read at [i, j] for i < j."""

    won: Any  # by the first arm of the pair, queue after queue
    start: Any  # [K, K] where each queue begins
    length: Any  # [K, K]
    guess: Any  # [K, K] the first arm's chance, for duels past the end of a queue


def _keys(words: Array) -> Array:
    return derive(jax.random.wrap_key_data(words, impl="threefry2x32"), jnp.arange(3))


@functools.partial(jax.jit, static_argnums=2)
def begin(learner: Any, words: Array, size: int, horizon: Array) -> Progress:
    """The learner before its first duel."""
    state = jax.tree.map(jnp.asarray, learner.init(_keys(words)[0], Problem(size, horizon)))
    return Progress(jnp.zeros((), int), state, jnp.zeros(size, int))


def _play(
    learner: Any, words: Array, horizon: Array, progress: Progress, queues: Queues, guesses: Array
) -> tuple[Progress, Array, Array]:
    _, select_key, coin_key = _keys(words)
    size = progress.plays.size

    def choose(now: Progress) -> Array:
        pair = learner.select(derive(select_key, now.time), now.state, now.time + 1)
        return jnp.stack(checked_pair(pair)).astype(int)

    def legal(pair: Array) -> Array:
        return (pair.min() >= 0) & (pair.max() < size)

    def seats(pair: Array) -> tuple[Array, Array]:
        return settle(pair.min().astype(jnp.uint32)), settle(pair.max().astype(jnp.uint32))

    def known(pair: Array, used: Array) -> Array:
        return (pair[0] == pair[1]) | (used[seats(pair)] < queues.length[seats(pair)])

    def going(carry: tuple[Progress, Array, Array, Array]) -> Array:
        now, pair, used, left = carry
        return (now.time < horizon) & legal(pair) & (known(pair, used) | (left > 0))

    def duel(carry: tuple[Progress, Array, Array, Array]) -> tuple[Progress, Array, Array, Array]:
        now, pair, used, left = carry
        at, real, (first, second) = seats(pair), known(pair, used), pair.astype(jnp.uint32)
        waiting = queues.won.at[queues.start[at] + used[at]].get(mode="clip")
        coin = uniform(coin_key, now.time) < jnp.where(first == second, 0.5, queues.guess[at])
        won = jnp.where(real & (first != second), waiting, coin) ^ (first > second)
        shown = Duel(
            now.time + 1,
            settle(first),
            settle(second),
            jnp.ones((), int),
            won.astype(int),
        )
        state = like(now.state, learner.update(now.state, shown))
        now = Progress(shown.time, state, add(add(now.plays, shown.left, 1), shown.right, 1))
        return now, choose(now), add(used, at, (first != second).astype(int)), left - ~real

    start = (progress, choose(progress), jnp.zeros((size, size), int), guesses)
    progress, pair, used, _ = lax.while_loop(going, duel, start)
    return progress, used, legal(pair) | (progress.time == horizon)


_native, _usual = kernels.jit(_play), jax.jit(_play)


def play(*arguments: Any) -> tuple[Progress, Array, Array]:
    """Play until an outcome is lacking and `guesses` are used up, or to the horizon.

    Returns the progress, [K, K] duels played by pair, and whether every choice was legal.
    """
    fits = _fits(_usual.trace(*arguments).jaxpr)
    return _native(*arguments)[0] if fits else _usual(*arguments)


@functools.lru_cache(maxsize=64)
def _fits(traced: Any) -> bool:
    return jax.default_backend() == "cpu" and kernels.fits(traced.jaxpr)
