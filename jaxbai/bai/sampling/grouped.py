"""The median of means. An arm's samples go to its groups in turn, and each is drawn like an arm."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.bai.budget import Edit, Prices
from jaxbai.bai.protocol import Blind, Move
from jaxbai.bai.sampling.request import Arm, Request, Result, Sampling
from jaxbai.core.compiling import settle
from jaxbai.core.dealing import subset
from jaxbai.core.draws import derive
from jaxbai.core.records import record
from jaxbai.core.selection import sort_rows


@record
class Grouped:
    """Takes the median over each arm's groups of the means that `means` draws."""

    means: Sampling
    groups: int = jax.tree.static()
    capacity: int = jax.tree.static()  # the most pulls of one arm, if the adversary reads them

    @property
    def name(self) -> str:
        return self.means.name

    def __call__(self, request: Request) -> "GroupedDraw":
        return GroupedDraw(self, request)

    def start(self, means: Array, zero: Array) -> Any:
        return self.means.start(jnp.repeat(means[:, None], self.groups, axis=1), zero)

    def prices(self, pulls: Array, trimmed: Array, before: Any, kept: Any) -> Prices:
        """One far sample in each of half the groups takes an arm over."""
        filled = jnp.minimum(pulls + (0 if before is None else before), self.groups)
        return Prices(jnp.clip((filled + 1) // 2, 1, jnp.maximum(pulls, 1)), pulls)

    def footprint(self, width: int) -> tuple[int, int]:
        return self.means.footprint(width * self.groups)


class GroupedDraw:
    """Its tables are [groups, K], so that the long axis is the one that vector code runs along."""

    def __init__(self, grouped: Grouped, request: Request) -> None:
        key, rewards, arms, pulled, before, kept = request
        self.grouped, self.key, size = grouped, key, grouped.groups
        self.group = jnp.arange(size, dtype=jnp.int32)[:, None]
        self.before = jnp.zeros_like(arms.pulls) if before is None else before
        self.pulls = self._deal(jnp.where(pulled, arms.pulls, 0))
        self.filled = jnp.minimum(self.before + jnp.where(pulled, arms.pulls, 0), size)
        groups = Arm(*(jnp.tile(part, size) for part in arms))._replace(
            label=(arms.label * size + self.group).ravel(), pulls=self.pulls.ravel()
        )
        earlier, kept = self._among(self.before).ravel(), jax.tree.map(lambda x: x.T.ravel(), kept)
        self.draw = grouped.means(Request(key, rewards, groups, groups.pulls > 0, earlier, kept))

    @property
    def samples(self) -> Array:
        by_group = self.draw.samples.reshape(*self.pulls.shape, -1)
        return sort_rows(jnp.hstack(by_group))[:, : self.grouped.capacity]

    @property
    def estimates(self) -> Array:
        return self._median(self.draw.estimates)

    def corrupted(self, move: Move, edit: Edit) -> Result:
        """An edit is spread over the groups evenly, or if it is blind, as chance has it."""
        size = jnp.abs(edit.count)
        if isinstance(move, Blind):
            keys = derive(self.key, 0, jnp.arange(size.size))
            dealt = jax.vmap(subset, (0, 1, 0), 1)(keys, self.pulls, size)
        else:
            dealt = self._deal(size)
        count, value = jnp.sign(edit.count) * dealt, jnp.where(dealt == 0, 0, edit.value)
        means, kept, _ = self.draw.corrupted(move, Edit(count.ravel(), value.ravel(), edit.valid))
        return Result(self._median(means), jax.tree.map(lambda x: x.reshape(dealt.shape).T, kept))

    def _among(self, total: Array) -> Array:
        """The shares of each arm's first `total` samples."""
        each, more = settle(jnp.divmod(total, self.grouped.groups))
        return each + (self.group < more)

    def _deal(self, more: Array) -> Array:
        return self._among(self.before + more) - self._among(self.before)

    def _median(self, means: Array) -> Array:
        size = self.filled
        means = settle(jnp.where(self.group < size, means.reshape(self.pulls.shape), jnp.inf))
        place = lax.scan(  # of the first among equals
            lambda below, other: (below + (other < means), None),
            jnp.zeros(means.shape, "i4"),
            means,
        )[0]
        low, high = (
            jnp.max(means, 0, where=place <= middle, initial=-jnp.inf)
            for middle in ((size - 1) >> 1, size >> 1)
        )
        return jnp.where(size > 0, low / 2 + high / 2, -jnp.inf)
