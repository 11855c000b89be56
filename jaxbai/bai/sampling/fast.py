"""Fast sampling: draw only what the estimator reads."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.bai.budget import Edit
from jaxbai.bai.protocol import Blind, Move, Plan
from jaxbai.bai.rewards import Normal, Rewards, Table
from jaxbai.bai.sampling import counts, drawn, windows
from jaxbai.bai.sampling.request import Arm, Fresh, Request, Result
from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits, derive, to_normals
from jaxbai.core.records import record


def few_pulls(rewards: Rewards, averaged: bool) -> int:
    """Up to this many pulls, drawing them is cheaper than counts or a window's ends."""
    if isinstance(rewards, Table):
        return min((512 if averaged else 128) * (rewards.values.shape[1] - 1), 2**19)
    return 2 * windows.DRAWN if averaged else 2048


@record
class Fast(Fresh):
    """Draws estimates from the laws of order statistics, at a cost that does not grow with n."""

    law: ArrayLike | None  # from `law.fit`, for Gaussian arms that all have the design's pulls
    few: int = jax.tree.static()  # about the most samples drawn for another arm; 0 if none is
    many: bool = jax.tree.static()  # whether such an arm can have too many to draw
    averaged: bool = jax.tree.static()

    name = "fast"

    def __call__(self, request: Request) -> "FastDraw":
        return FastDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
        return width, width * max(1, 64 * self.many, self.few // 16)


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
        """The estimates after the edit. Unless it is overruled, an edited arm is drawn afresh."""
        blind = isinstance(move, Blind)
        if blind and (self.fast.averaged or self.fast.law is None):
            return Result(self._blind(edit.count, edit.value))
        if blind or isinstance(move, Plan):
            touched = edit.count != 0
            return Result(self._by_arm(touched, self.estimates, edit.count, edit.value, blind))
        return self.request.overruled(move, edit, self.estimates)

    def _blind(self, count: Array, value: Array) -> Array:
        """Every pulled arm's estimate, when `-count` random ones of its samples are `value`."""
        key, rewards, arms, pulled, *_ = self.request
        if not self.fast.averaged:
            return self._by_arm(pulled, -jnp.inf, count, value, True)
        left = arms.pulls + count
        size, pulls = left.astype(value.dtype), arms.pulls.astype(value.dtype)
        if type(rewards) is Normal:
            noise = rewards.scale(arms.number) * to_normals(bits(key, arms.label))
            clean = arms.mean + noise * lax.rsqrt(jnp.maximum(size, 1))
        else:
            request, clean = self.request._replace(arms=arms._replace(pulls=left)), arms.mean
            if self.fast.few:
                clean = request.each(drawn.mean, pulled & self._few(), clean)
            if self.fast.many:
                many, none = pulled & ~self._few() & (left > 0), jnp.zeros_like(value)
                clean = request.each(_by_law, many, clean, 0 * count, none, blind=True)
        found = jnp.where(count == 0, clean, clean * (size / pulls) - value * (count / pulls))
        return jnp.where(pulled, found.astype(value.dtype), -jnp.inf)

    def _by_arm(self, mask: Array, others: Any, count: Array, value: Array, blind: bool) -> Array:
        each = self.request.each
        if self.fast.few:
            others = each(drawn.estimate, mask & self._few(), others, count, value, blind=blind)
        if self.fast.many:
            others = each(_by_law, mask & ~self._few(), others, count, value, blind=blind)
        return others

    def _few(self) -> Array:
        if not (self.fast.few and self.fast.many):
            return jnp.array(not self.fast.many)
        return self.request.arms.pulls <= few_pulls(self.request.rewards, self.fast.averaged)


def _by_law(keys: Array, rewards: Rewards, arms: Arm, *edit: Array, blind: bool) -> Array:
    def one(key: Array, arm: Arm, count: Array, value: Array) -> Array:
        key = derive(key, arm.label, 1)
        if isinstance(rewards, Table):
            return counts.estimate(key, rewards, arm, count, value, blind)
        return windows.estimate(key, rewards, arm, count, value, blind)

    return jax.vmap(one)(keys, arms, *edit)
