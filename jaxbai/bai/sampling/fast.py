"""Fast sampling: draw only what the estimator reads."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbai.bai.budget import Edit
from jaxbai.bai.protocol import Forgery, Move, Takeover
from jaxbai.bai.sampling import windows
from jaxbai.bai.sampling.plain import Plain, Request
from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits, derive, to_normal
from jaxbai.core.records import record
from jaxbai.core.selection import map_where

FEW = 256  # up to this many pulls, drawing them all is cheaper than a window's Beta variables


@record
class Fast:
    """Draws estimates from the laws of order statistics, at a cost that does not grow with n."""

    law: ArrayLike | None  # from `law.fit`; None if the learner varies its pulls
    few: Plain | None  # for the arms that the law does not cover, if they have few pulls
    by_arm: bool = jax.tree.static()  # whether there can be such arms

    name = "fast"

    def __call__(self, request: Request) -> "FastDraw":
        return FastDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
        """A trial's memory and time, in arms."""
        return (
            self.few.footprint(width) if self.few else (width, width * (64 if self.by_arm else 1))
        )


class FastDraw:
    """One stage's estimates, with no samples behind them."""

    def __init__(self, fast: Fast, request: Request) -> None:
        self.fast, self.request = fast, request
        self.estimates = self._clean()

    @property
    def samples(self) -> Array:
        raise InputError('Fast sampling draws no samples to read. Use sampling = "plain".')

    def _clean(self) -> Array:
        key, means, sigma, labels, pulled, pulls, _ = self.request
        if self.fast.law is None:
            found = self._one_by_one(pulled, jnp.zeros_like(pulls), jnp.zeros_like(means))
        else:
            score = to_normal(bits(key, labels))
            *lower, noise = jnp.asarray(self.fast.law)
            for coefficient in reversed(lower):
                noise = noise * score**2 + coefficient
            found = means + sigma * score * noise
        return jnp.where(pulled, found, -jnp.inf)

    def corrupted(self, move: Move, edit: Edit) -> Array:
        """The estimates after the edit.

        A takeover or a forgery leaves nothing of the arm's own samples in its estimate, so the
        adversary may have looked at the clean estimates. Under a plan, the arm is drawn afresh.
        """
        touched = edit.count != 0
        if isinstance(move, Takeover):  # one kept sample is far, and the others vanish beside it
            found = edit.value / (self.request.pulls - 2 * self.request.trimmed)
        elif isinstance(move, Forgery):
            found = edit.value
        else:
            found = self._one_by_one(touched, edit.count, edit.value)
        return jnp.where(touched, found, self.estimates)

    def _one_by_one(self, mask: Array, count: Array, value: Array) -> Array:
        if self.fast.few is not None:
            return self.fast.few.estimate_where(self.request, mask, count, value)

        def one(mean: Array, label: Array, *rest: Array) -> Array:
            key = derive(self.request.key, label, 1)
            return windows.estimate(key, mean, self.request.sigma, *rest)

        return map_where(one, mask, 16, *self.request.arms, count, value)
