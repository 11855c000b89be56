"""The weaker corruption models that earlier learners were built for. Neither sees a sample."""

import jax.numpy as jnp
from jax import Array

from jaxbai.bai.protocol import Commitment, Contamination, Stage
from jaxbai.core.checks import check_count, check_number
from jaxbai.core.records import record


@record
class _Misleading:
    """Lowers the best arm's rewards, and raises those of every other arm."""

    shift: float | None = None

    def check(self) -> None:
        if self.shift is not None:
            check_number("shift", self.shift, 0, 1e30, hint="It is a distance from the mean.")

    def values(self, stage: Stage) -> Array:
        """Each mean moved by `shift`; by default to the end of a bounded range, or by 10σ."""
        low, high = stage.support
        usual = jnp.where(jnp.isfinite(high - low), high - low, 10 * stage.sigma)
        shift = usual if self.shift is None else self.shift
        return jnp.clip(stage.means + jnp.where(stage.rank == 1, -shift, shift), low, high)


@record
class Contaminating(_Misleading):
    """Huber's model: each sample is replaced with probability ε, to the best arm's harm."""

    name = "contamination"
    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Contamination:
        return Contamination(self.values(stage))


@record
class Budgeted(_Misleading):
    """Replaces `budget` rewards in all, each before its arm is pulled, to the best arm's harm."""

    budget: int | None = None

    order_free = True

    def check(self) -> None:
        super().check()
        if self.budget is not None:
            check_count("budget", self.budget, 0, 2**31 - 1, "It is a number of pulls.")

    def __call__(self, key: Array, stage: Stage) -> Commitment:
        return Commitment(self.values(stage), self.budget)
