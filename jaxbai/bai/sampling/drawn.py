"""Estimates of a block of arms from their samples, in a time that goes with the pulls.

Every array's last axis runs over the arms, so that each step is vector code.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.bai.rewards import Rewards, Table
from jaxbai.bai.sampling.request import Arm
from jaxbai.core.compiling import settle
from jaxbai.core.draws import bits, to_uniform
from jaxbai.core.selection import highest

_ROWS = np.arange(4, dtype=np.int32)[:, None]  # an arm's samples in one step
_SCALE = 2.0**-28  # keeps a sum of far values finite


@jax.jit
def mean(key: Array, rewards: Rewards, arm: Arm) -> Array:
    """The clean means."""
    origin, draw = rewards.origin(arm.mean), rewards.sampler(arm.number, arm.mean)
    pulls = arm.pulls.astype(jnp.int32)

    def add(step: Array, totals: Array) -> Array:
        index = step * _ROWS.size + _ROWS
        return totals + jnp.where(index < pulls, draw(bits(key, arm.label, index)) - origin, 0)

    nothing = jnp.zeros((_ROWS.size, pulls.size), origin.dtype)
    total = sum(lax.fori_loop(jnp.int32(0), _steps(pulls), add, nothing))
    return origin + total / jnp.maximum(pulls, 1).astype(origin.dtype)


@functools.partial(jax.jit, static_argnames="blind")
def estimate(
    key: Array, rewards: Rewards, arm: Arm, count: Array, value: Array, blind: bool = False
) -> Array:
    """The trimmed means, when `count` of the lowest samples, or if `blind` of any, are `value`.

    Samples are drawn in ascending order, up to the last that is read, so none is sorted: the i-th
    least of n exponentials exceeds the one before by an exponential over n - i (Rényi). One key
    gives the same clean samples whatever the edit, unless it is blind.
    """
    origin, draw = rewards.origin(arm.mean), rewards.sampler(arm.number, arm.mean)
    pulls, trimmed, count = (x.astype(jnp.int32) for x in (arm.pulls, arm.trimmed, count))
    size, low = jnp.abs(count), jnp.maximum(count, 0)
    drawn = pulls - blind * size
    # The window takes clean samples over the value from `start` to `over`, and others from
    # `under` to `stop`.
    start, under = jnp.maximum(trimmed - size, 0) + low, trimmed + low
    over, stop = pulls - trimmed - size + low, pulls - jnp.maximum(trimmed, size) + low

    def rise(place: Array) -> Array:
        share = to_uniform(settle(bits(key, arm.label, place)))
        return -jnp.log(share) / jnp.maximum(drawn - place, 1).astype(share.dtype)

    def skip(step: Array, heights: Array) -> Array:
        place = step * _ROWS.size + _ROWS
        return heights + jnp.where(place < start, rise(place), 0)

    def read(step: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        height, total, clean = carry
        place = start + step
        height = settle(height + rise(place))
        reward = draw(_word(height))
        inside = jnp.where(reward > value, place < over, (under <= place) & (place < stop))
        return height, total + jnp.where(inside, reward - origin, 0), clean + inside

    nothing = jnp.zeros((_ROWS.size, pulls.size), float)
    height = sum(lax.fori_loop(jnp.int32(0), _steps(start * (start < stop)), skip, nothing))
    begun = height, jnp.zeros_like(origin), jnp.zeros_like(pulls)
    _, total, clean = lax.fori_loop(jnp.int32(0), highest(stop - start), read, begun)
    kept = (pulls - 2 * trimmed).astype(total.dtype)
    total = total * _SCALE + (value - origin) * ((kept - clean) * _SCALE)
    found = origin + total / (kept * _SCALE)  # dividing last keeps a table's equal sums tied
    return found if isinstance(rewards, Table) else jnp.where(clean > 0, found, value)


def _steps(samples: Array) -> Array:
    return lax.div(highest(samples) + _ROWS.size - 1, np.int32(_ROWS.size))


def _word(height: Array) -> Array:
    """The word at an exponential's quantile, precise in both tails."""
    near = height < 2**-8
    share = jnp.where(near, height * (1 - height * (1 / 2 - height / 6)), jnp.exp(-height))
    word = (share * 2.0**32).astype(jnp.uint32)
    return jnp.where(near, word, ~word)
