"""Finding out, by tracing it, what an adversary reads and what kind of move it makes."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.protocol import Adversary, Blind, Decision, Move, Plan, Stage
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
        one, mask, reals = jnp.int32(1), jnp.ones(width, bool), jnp.zeros(width)
        counts = mask.astype(jnp.int32) if varied else one
        stage = Stage(
            number=one,
            active=mask,
            rank=mask.astype(jnp.int32),
            means=reals,
            sigma=reals if uneven else reals[0],
            support=jnp.zeros(2),
            pulls=counts,
            trimmed=counts,
            budget=one,
            touched=mask,
            shown=reals,
            foresee=lambda _: Decision(mask, mask[0]),
            _draw=spy,
        )
        move = structure.unflatten(leaves)(jax.random.key(0), stage)
        if not isinstance(move, Move):
            raise InputError(
                "An adversary must return a Plan, Takeover, Forgery, Contamination or Commitment; "
                f"got {move!r}."
            )
        return move

    move = jax.eval_shape(call, [jax.ShapeDtypeStruct(t.shape, t.dtype) for t in types])
    for name, part in move._asdict().items():
        shapes = {"worst_first": [()], "total": [(), None]}.get(name, [(), (width,)])
        if getattr(part, "shape", None) not in shapes:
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
