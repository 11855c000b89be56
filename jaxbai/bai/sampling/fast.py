"""Fast sampling: draw only what the estimator reads."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.bai.budget import Edit
from jaxbai.bai.protocol import Blind, Forgery, Move, Takeover
from jaxbai.bai.rewards import Normal, Rewards, Table
from jaxbai.bai.sampling import counts, windows
from jaxbai.bai.sampling.plain import Plain
from jaxbai.bai.sampling.request import Arm, Fresh, Request, Result
from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits, derive, to_normals
from jaxbai.core.records import record

_ROW = 16


def few_pulls(rewards: Rewards, averaged: bool) -> int:
    """Up to this many pulls, drawing them all is cheaper than counts or a window's ends."""
    if isinstance(rewards, Table):
        return 16 * (rewards.values.shape[1] - 1)
    return 2 * windows.DRAWN if averaged and type(rewards) is not Normal else 256


@record
class Fast(Fresh):
    """Draws estimates from the laws of order statistics, at a cost that does not grow with n."""

    law: ArrayLike | None  # from `law.fit`, for Gaussian arms that all have the design's pulls
    few: Plain | None  # for the arms that the law does not cover, if they have few pulls
    by_arm: bool = jax.tree.static()  # whether there can be such arms
    averaged: bool = jax.tree.static(default=False)

    name = "fast"

    def __call__(self, request: Request) -> "FastDraw":
        return FastDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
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
        key, rewards, arms, pulled, *_ = self.request
        if self.fast.law is None:
            return self._blind(jnp.zeros_like(arms.pulls), jnp.zeros_like(arms.mean))
        score = to_normals(bits(key, arms.label))
        *lower, noise = jnp.asarray(self.fast.law)
        for coefficient in reversed(lower):
            noise = noise * score**2 + coefficient
        return jnp.where(pulled, arms.mean + rewards.scale(arms.number) * score * noise, -jnp.inf)

    def corrupted(self, move: Move, edit: Edit) -> Result:
        """The estimates after the edit.

        A takeover or a forgery leaves nothing of the arm's own samples in its estimate, so the
        adversary may have looked at the clean estimates. Under a plan, the arm is drawn afresh.
        """
        arms, touched = self.request.arms, edit.count != 0
        if isinstance(move, Blind):
            return Result(self._blind(edit.count, edit.value))
        if isinstance(move, Takeover):  # one kept sample is far, and the others vanish beside it
            found = edit.value / jnp.maximum(arms.pulls - 2 * arms.trimmed, 1)
        elif isinstance(move, Forgery):
            found = edit.value
        else:
            found = self._one_by_one(touched, edit.count, edit.value)
        return Result(jnp.where(touched, found, self.estimates))

    def _blind(self, count: Array, value: Array) -> Array:
        """Every pulled arm's estimate, when `-count` random ones of its samples are `value`."""
        key, rewards, arms, pulled, *_ = self.request
        if not self.fast.averaged:
            return jnp.where(pulled, self._one_by_one(pulled, count, value, blind=True), -jnp.inf)
        drawn = arms.pulls + count
        size, pulls = drawn.astype(value.dtype), arms.pulls.astype(value.dtype)
        if type(rewards) is Normal:
            noise = rewards.scale(arms.number) * to_normals(bits(key, arms.label))
            clean = arms.mean + noise * lax.rsqrt(jnp.maximum(size, 1))
        else:
            request = self.request._replace(arms=arms._replace(pulls=drawn))
            many = pulled & (drawn > few_pulls(rewards, True))
            clean = request.each(functools.partial(_mean, key, rewards), pulled & ~many, 16)
            if self.fast.few is None:
                clean += _by_law(request, many, jnp.zeros_like(count), jnp.zeros_like(value), True)
        found = jnp.where(count == 0, clean, clean * (size / pulls) - value * (count / pulls))
        return jnp.where(pulled, found.astype(value.dtype), -jnp.inf)

    def _one_by_one(self, mask: Array, count: Array, value: Array, blind: bool = False) -> Array:
        if self.fast.few is not None:
            return self.fast.few.estimate_where(self.request, mask, count, value, blind=blind)
        return _by_law(self.request, mask, count, value, blind)


def _by_law(request: Request, mask: Array, count: Array, value: Array, blind: bool) -> Array:
    rewards = request.rewards

    def one(arm: Arm, count: Array, value: Array) -> Array:
        key = derive(request.key, arm.label, 1)
        if isinstance(rewards, Table):
            return counts.estimate(key, rewards, arm, count, value, blind)
        return windows.estimate(key, rewards, arm, count, value, blind)

    return request.each(one, mask, 16, count, value)


def _mean(key: Array, rewards: Rewards, arm: Arm) -> Array:
    """One arm's mean, from every sample. It needs no sort, so its time goes with the pulls."""
    origin = rewards.origin(arm.mean)
    pulls = jnp.minimum(arm.pulls, few_pulls(rewards, True)).astype(jnp.int32)

    def add_row(row: Array, total: Array) -> Array:
        index = row * _ROW + jnp.arange(_ROW, dtype=jnp.int32)
        drawn = rewards.draw(arm.number, arm.mean, bits(key, arm.label, index))
        return total + jnp.where(index < pulls, drawn - origin, 0)

    rows = (pulls + _ROW - 1) // _ROW
    total = lax.fori_loop(jnp.int32(0), rows, add_row, jnp.zeros(_ROW, origin.dtype)).sum()
    return origin + total / jnp.maximum(pulls, 1).astype(total.dtype)
