"""The median of means. An arm's samples go to its groups in turn, and each is drawn like an arm."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.budget import Edit, Prices
from jaxbai.bai.protocol import Blind, Move
from jaxbai.bai.sampling.request import Arm, Request, Result, Sampling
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
    def __init__(self, grouped: Grouped, request: Request) -> None:
        key, rewards, arms, pulled, before, kept = request
        self.grouped, self.key, size = grouped, key, grouped.groups
        self.group = jnp.arange(size, dtype=jnp.int32)
        self.before = jnp.zeros_like(arms.pulls) if before is None else before
        self.pulls = self._deal(jnp.where(pulled, arms.pulls, 0))
        earlier = self._among(self.before)
        self.filled = earlier + self.pulls > 0
        mean, number, label, _, trimmed = (jnp.repeat(part, size) for part in arms)
        pulls = self.pulls.ravel()
        groups = Arm(mean, number, label * size + jnp.tile(self.group, pulled.size), pulls, trimmed)
        kept = jax.tree.map(jnp.ravel, kept)
        self.draw = grouped.means(Request(key, rewards, groups, pulls > 0, earlier.ravel(), kept))

    @property
    def samples(self) -> Array:
        return sort_rows(self.draw.samples.reshape(self.before.size, -1))[
            :, : self.grouped.capacity
        ]

    @property
    def estimates(self) -> Array:
        return self._median(self.draw.estimates)

    def corrupted(self, move: Move, edit: Edit) -> Result:
        """An edit is spread over the groups evenly, or if it is blind, as chance has it."""
        size = jnp.abs(edit.count)
        if isinstance(move, Blind):
            keys = derive(self.key, 0, jnp.arange(size.size))
            dealt = jax.vmap(subset)(keys, self.pulls, size)
        else:
            dealt = self._deal(size)
        count = (jnp.sign(edit.count)[:, None] * dealt).ravel()
        value = jnp.where(count == 0, 0, jnp.repeat(edit.value, self.grouped.groups))
        means, kept, _ = self.draw.corrupted(move, Edit(count, value, edit.valid))
        return Result(self._median(means), jax.tree.map(lambda x: x.reshape(dealt.shape), kept))

    def _among(self, total: Array) -> Array:
        """[K, groups] the shares of each arm's first `total` samples."""
        size = self.grouped.groups
        return (total // size)[:, None] + (self.group < (total % size)[:, None])

    def _deal(self, more: Array) -> Array:
        return self._among(self.before + more) - self._among(self.before)

    def _median(self, means: Array) -> Array:
        means = jnp.where(self.filled, means.reshape(self.filled.shape), jnp.inf)
        size, below = self.filled.sum(1)[:, None], means[:, None, :] < means[:, :, None]
        place = below.sum(2, dtype=jnp.int32)  # of the first among equals
        low, high = (
            jnp.max(means, 1, where=place <= middle, initial=-jnp.inf)
            for middle in ((size - 1) // 2, size // 2)
        )
        return jnp.where(size[:, 0] > 0, low / 2 + high / 2, -jnp.inf)
