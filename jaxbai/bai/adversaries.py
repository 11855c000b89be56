"""The strongly-adaptive adversaries, after Sridhar and Devadas, Section V.

Each asks for every arm that it would like, and the referee serves as many as the budget buys.
"""

import jax.numpy as jnp
from jax import Array, lax

from jaxbai.bai.protocol import Adversary, Forgery, Stage, Takeover
from jaxbai.core.records import record


@record
class NoAdversary:
    """Corrupts nothing."""

    name = "none"
    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Takeover:
        return Takeover(arms=False, up=False)


@record
class Aggressive:
    """Strategy 1: promotes the worst arms in stage 1, then demotes the best untouched ones."""

    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Takeover:
        first = stage.number == 1
        return Takeover(~stage.touched, up=first, worst_first=first)


@record
class Optimistic:
    """Strategy 2: demotes the best arms in contention, in every stage."""

    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Takeover:
        return Takeover(stage.active, up=False)


@record
class PromoteWorst:
    """Promotes the worst arms in contention, in every stage; Algorithm 1 then returns rank K."""

    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Takeover:
        return Takeover(stage.active, up=True, worst_first=True)


@record
class Foresight:
    """Sees the learner's coins, and slips the worst arm into the place that they will pick.

    In a stage that does not end the game, it sinks the best arms in contention instead.
    """

    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Forgery:
        worst = stage.rank == jnp.max(stage.rank, where=stage.active, initial=0)
        others = stage.active & ~worst
        span = jnp.max(jnp.abs(stage.estimates), where=stage.active, initial=0)
        bottom, ceiling = -3 * span, 3 * span

        decision = stage.foresee(jnp.where(worst, bottom, stage.estimates))
        picked = jnp.max(stage.estimates, where=decision.keep & others, initial=bottom)
        above = jnp.min(stage.estimates, where=others & (stage.estimates > picked), initial=ceiling)
        return Forgery(
            arms=jnp.where(decision.stop, worst, stage.active),
            estimate=jnp.where(decision.stop, (picked + above) / 2, bottom),
        )


_SCRIPTS = (NoAdversary, Aggressive, Optimistic, PromoteWorst)


@record
class _AnyScript:
    index: int

    def __call__(self, key: Array, stage: Stage) -> Takeover:
        moves = [script()(key, stage) for script in _SCRIPTS]
        parts = (jnp.broadcast_arrays(*part) for part in zip(*moves, strict=True))
        return Takeover(*(lax.select_n(self.index, *part) for part in parts))


def pooled(adversary: Adversary) -> Adversary:
    """The same adversary, in a form that lets all scripted takeovers share one compiled program."""
    kind: type = type(adversary)
    return _AnyScript(_SCRIPTS.index(kind)) if kind in _SCRIPTS else adversary
