"""What the referee asks of every way of sampling."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai import protocol
from jaxbai.bai.budget import Edit, Prices
from jaxbai.bai.rewards import Rewards
from jaxbai.core.selection import map_where


class Arm(NamedTuple):
    """The pulls of one arm, or with [K] arrays, of all."""

    mean: Array
    number: Array  # its rank less one, which finds its law of rewards
    label: Array  # its draws depend on this, not on its place in the array
    pulls: Array
    trimmed: Array  # samples dropped at each end


class Request(NamedTuple):
    """The pulls of one stage."""

    key: Array
    rewards: Rewards
    arms: Arm
    pulled: Array  # [K] bool
    before: Any = None  # [K] pulls in earlier stages, if estimates are pooled
    kept: Any = None  # what the sampling has kept of those

    def each(
        self, function: Callable[..., Array], mask: Array, others: Any, *more: Array, **options: Any
    ) -> Array:
        """`function(keys, rewards, arms, *more)` for blocks of the masked arms; else `others`."""

        def on_block(rewards: Rewards, block: Any) -> Array:
            words, *rest = block
            keys = jax.random.wrap_key_data(words, impl="threefry2x32")
            return function(keys, rewards, *rest, **options)

        words = jnp.broadcast_to(jax.random.key_data(self.key), (mask.size, 2))
        others = jnp.broadcast_to(jnp.asarray(others, self.arms.mean.dtype), mask.shape)
        return map_where(on_block, self.rewards, mask, (words, self.arms, *more), others)

    def overruled(self, move: protocol.Move, edit: Edit, clean: Array) -> "Result":
        """The estimates after a takeover or a forgery, which leaves nothing of an arm's samples."""
        found = edit.value
        if isinstance(move, protocol.Takeover):  # one kept sample is far, and the others vanish
            found /= jnp.maximum(self.arms.pulls - 2 * self.arms.trimmed, 1)
        return Result(jnp.where(edit.count != 0, found, clean))


class Result(NamedTuple):
    """A stage's estimates after the adversary's edit."""

    estimates: Array  # [K]
    kept: Any = None  # for the next request
    fits: Array | None = None  # false if there was no room to keep the samples


class Draw(protocol.Draw, Protocol):
    def corrupted(self, move: protocol.Move, edit: Edit) -> Result: ...


class Sampling(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, request: Request) -> Draw: ...

    def start(self, means: Array, zero: Array) -> Any:
        """What it keeps before the first stage. `zero` has the type of counts."""

    def prices(self, pulls: Array, trimmed: Array, before: Any, kept: Any) -> Prices: ...

    def footprint(self, width: int) -> tuple[int, int]:
        """A trial's memory and time, in arms of a stage under fast sampling."""


class Fresh:
    """What is common to the ways of sampling whose estimates rest on one stage."""

    averaged: bool  # whether the estimator is the plain mean

    def start(self, means: Array, zero: Array) -> None:
        return None

    def prices(self, pulls: Array, trimmed: Array, before: Any, kept: Any) -> Prices:
        return Prices(jnp.ones((), pulls.dtype) if self.averaged else trimmed + 1, pulls - trimmed)
