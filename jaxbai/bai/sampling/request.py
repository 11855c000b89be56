"""What the referee asks of every way of sampling."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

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

    def each(self, function: Callable[..., Array], mask: Array, block: int, *more: Array) -> Array:
        """`function(arm, *more)` for the masked arms, `block` at a time, and 0 for the others."""
        size = len(self.arms)
        return map_where(
            lambda *row: function(Arm(*row[:size]), *row[size:]), mask, block, *self.arms, *more
        )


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
