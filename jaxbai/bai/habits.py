"""Finding out, by tracing it, what an adversary reads and what kind of move it makes."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.protocol import Adversary, Blind, Decision, Draw, Move, Plan, Stage
from jaxbai.core.checks import InputError


class Habits(NamedTuple):
    """What decides whether fast sampling is valid."""

    reads_samples: bool
    reads_estimates: bool
    plans: bool  # it returns a `Plan`
    blind: bool  # its move hits samples at random


class _Spy:
    """A stand-in for nature's draw that notes what is read."""

    def __init__(self, width: int, pulls: int) -> None:
        self.shape = (width, pulls)
        self.reads_samples = self.reads_estimates = False

    @property
    def samples(self) -> Array:
        self.reads_samples = True
        return jnp.zeros(self.shape)

    @property
    def estimates(self) -> Array:
        self.reads_estimates = True
        return jnp.zeros(self.shape[0])


def example_stage(rank: Array, active: Array, means: Array, draw: Draw) -> Stage:
    """The second stage of a game in which the learner stops, and keeps the arm that looks best."""
    return Stage(
        number=jnp.int32(2),
        active=active,
        rank=rank,
        means=means,
        sigma=jnp.ones(()),
        support=jnp.array([-jnp.inf, jnp.inf]),
        gap=jnp.ones(()),
        pulls=jnp.int32(35),
        trimmed=jnp.int32(17),
        budget=jnp.int32(70),
        touched=rank % 2 == 0,
        shown=means,
        foresee=lambda seen: Decision(
            active & (seen == jnp.max(seen, where=active, initial=-jnp.inf)), jnp.array(True)
        ),
        _draw=draw,
    )


def observe(adversary: Adversary, width: int, pulls: int, varied: bool, uneven: bool) -> Habits:
    """Trace the adversary on a stage with `varied` pulls and `uneven` noise. Nothing is run."""
    leaves, structure = jax.tree.flatten(adversary)
    return _observe(structure, tuple(map(jax.typeof, leaves)), width, pulls, varied, uneven)


@functools.lru_cache(maxsize=1024)
def _observe(
    structure: Any, types: tuple[Any, ...], width: int, pulls: int, varied: bool, uneven: bool
) -> Habits:
    spy = _Spy(width, pulls)

    def call(leaves: list[Array]) -> Move:
        rank = jnp.arange(width, dtype=jnp.int32) + 1
        stage = example_stage(rank, rank > 0, jnp.zeros(width), spy)
        if varied:
            stage = dataclasses.replace(stage, pulls=rank, trimmed=rank)
        if uneven:
            stage = dataclasses.replace(stage, sigma=stage.means)
        move = structure.unflatten(leaves)(jax.random.key(0), stage)
        if not isinstance(move, Move):
            raise InputError(
                "An adversary must return a Plan, Takeover, Forgery, Contamination or Commitment; "
                f"got {move!r}."
            )
        return move

    move = jax.eval_shape(call, [jax.ShapeDtypeStruct(t.shape, t.dtype) for t in types])
    for name, part in move._asdict().items():
        shapes = [()] if name in ("worst_first", "total") else [(), (width,)]
        if getattr(part, "shape", () if name == "total" else None) not in shapes:
            raise InputError(f"The adversary's `{name}` has the wrong shape: {part}.")
    blind = isinstance(move, Blind)
    if blind and (spy.reads_samples or spy.reads_estimates):
        raise InputError(
            f"A {type(move).__name__} is made before the samples are drawn, so the adversary may "
            "read neither stage.samples nor stage.estimates. Return a Plan instead."
        )
    return Habits(spy.reads_samples, spy.reads_estimates, isinstance(move, Plan), blind)


def forget() -> None:
    """Trace adversaries anew from here on: one may read a global that has changed."""
    _observe.cache_clear()
