"""Trimmed means and medians over every stage so far, for which every sample is kept."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.bai.budget import Edit, Prices
from jaxbai.bai.estimators import edited
from jaxbai.bai.protocol import Blind, Move, Takeover
from jaxbai.bai.sampling import pages
from jaxbai.bai.sampling.fast import Fast
from jaxbai.bai.sampling.held import Held
from jaxbai.bai.sampling.pages import Chain, Pages
from jaxbai.bai.sampling.request import Arm, Request, Result
from jaxbai.core.binomial import beta
from jaxbai.core.draws import bits, derive, to_uniform
from jaxbai.core.records import record
from jaxbai.core.selection import count, positions

Source = Callable[[Array], Array]  # an arm's samples of this stage, by index


class Kept(NamedTuple):
    pages: Pages  # rewards less their origin
    heads: Array  # [K]
    stored: Array  # samples in the pages
    thrown: Array  # [K, 2] samples that takeovers have thrown down and up
    estimates: Array  # [K]


@record
class Pool:
    """Keeps up to `memory` samples, at four bytes each."""

    pilot: Fast | None  # draws stage 1 ahead, to find the arms that are sure to be dropped
    lag: ArrayLike  # those are this far behind
    reader: Held | None  # holds a stage's samples, if the adversary reads them or the estimates
    previewed: bool = jax.tree.static()  # whether it reads the estimates
    memory: int = jax.tree.static()
    page: int = jax.tree.static()
    median: bool = jax.tree.static()
    load: int = jax.tree.static()  # 0, 1 or 2, as a trial is expected to keep more samples

    @property
    def name(self) -> str:
        return "plain" if self.pilot is None else "fast"

    def __call__(self, request: Request) -> "PoolDraw":
        return PoolDraw(self, request)

    def room(self, width: int) -> Pages:
        """Empty pages. What is in them does not matter, so one trial can pass them to the next."""
        size = self.memory // self.page + width + 2
        numbers = jnp.zeros((size, self.page), jnp.int32)
        return Pages(numbers, jnp.zeros(size, jnp.int32), jnp.int32(0))

    def start(self, means: Array, zero: Array) -> Kept:
        heads, thrown = jnp.zeros(means.size, jnp.int32), jnp.full((means.size, 2), zero)
        return Kept(self.room(means.size), heads, zero, thrown, jnp.full_like(means, -jnp.inf))

    def prices(self, pulls: Array, trimmed: Array, before: Any, kept: Kept) -> Prices:
        return Prices(trimmed + 1, pulls, kept.thrown)

    def footprint(self, width: int) -> tuple[int, int]:
        # Trials run in turn, so a batch only shares the clearing of the pages.
        return ((2**8, 2**15), (2**10, 2**19), (2**13, 2**22))[self.load]


class PoolDraw:
    def __init__(self, pool: Pool, request: Request) -> None:
        self.pool, self.request, self.kept = pool, request, request.kept
        if pool.reader is not None:
            self.samples = pool.reader(request).samples
            if pool.previewed:  # write the clean samples, to be overwritten
                none = jnp.zeros_like(request.arms.pulls), jnp.zeros_like(request.arms.mean)
                self.estimates, clean, _ = self._keep(request.pulled, *none, blind=False)
                written = clean.pages._replace(used=self.kept.pages.used)
                self.kept = self.kept._replace(pages=written)

    def corrupted(self, move: Move, edit: Edit) -> Result:
        wanted = self.request.pulled
        if self.pool.pilot is not None:
            pilot, first = self.pool.pilot, self.request.before.max() == 0
            wanted, estimates = lax.cond(
                first,
                lambda: self._look_ahead(pilot, move, edit),
                lambda: (wanted, self.kept.estimates),
            )
            self.kept = self.kept._replace(estimates=estimates)
        found = self._keep(wanted, edit.count, edit.value, isinstance(move, Blind))
        if isinstance(move, Takeover):
            thrown = jnp.maximum(jnp.stack([-edit.count, edit.count], axis=1), 0)
            return found._replace(kept=found.kept._replace(thrown=self.kept.thrown + thrown))
        return found

    def _look_ahead(self, pilot: Fast, move: Move, edit: Edit) -> tuple[Array, Array]:
        """The arms whose first samples must be drawn, and the estimates of the others.

        Those drawn are drawn afresh, so the look does not bias them. A lone leader wins as it is.
        """
        key, rewards, arms, pulled, *_ = self.request
        ahead = pilot(self.request._replace(key=derive(key, 0, 2))).corrupted(move, edit).estimates
        hope = ahead
        if isinstance(move, Takeover):  # one that is paid in part leaves a clean sample, at most
            unpaid = (edit.count != 0) & (jnp.abs(edit.count) <= arms.trimmed)
            highest = rewards.sampler(arms.number, arms.mean)(_to_word(jnp.ones_like(ahead)))
            ahead, hope = jnp.where(unpaid, -jnp.inf, ahead), jnp.where(unpaid, highest, ahead)
        wanted = pulled & (hope >= ahead.max() - self.pool.lag)
        alone = count(wanted) == 1
        return wanted & ~alone, jnp.where(wanted & alone, ahead, -jnp.inf)

    def _keep(self, mask: Array, counts: Array, values: Array, blind: bool) -> Result:
        """Add the masked arms' edited samples, and estimate those arms anew."""
        _, rewards, arms, _, before, _ = self.request
        stored = self.kept.stored + jnp.sum(arms.pulls, where=mask, dtype=arms.pulls.dtype)
        fits, order = stored <= self.pool.memory, positions(mask, mask.size)

        def add_arm(turn: Array, kept: Kept) -> Kept:
            place = order[turn]
            arm = Arm(*(part[place] for part in arms))
            origin = rewards.origin(arm.mean)
            source = self._source(place, arm, counts[place], values[place], blind)
            length, more, trimmed = (
                x.astype(jnp.int32) for x in (before[place], arm.pulls, arm.trimmed)
            )
            written, chain = pages.append(
                kept.pages, Chain(kept.heads[place], length), more, lambda i: source(i) - origin
            )

            def guess(share: Array) -> Array:
                return rewards.sampler(arm.number, arm.mean)(_to_word(share)) - origin

            found = origin + pages.trimmed_mean(written, chain, trimmed, guess, self.pool.median)
            heads, estimates = kept.heads.at[place], kept.estimates.at[place]
            return kept._replace(
                pages=written, heads=heads.set(chain.head), estimates=estimates.set(found)
            )

        kept = lax.fori_loop(jnp.int32(0), count(mask & fits), add_arm, self.kept)
        return Result(kept.estimates, kept._replace(stored=stored), fits)

    def _source(self, place: Array, arm: Arm, count: Array, value: Array, blind: bool) -> Source:
        key, rewards, *_ = self.request
        if self.pool.reader is not None:
            return lambda i: edited(self.samples[place], arm.pulls, i, count, value)
        # The samples that an edit leaves are independent, beyond the last one that it replaces.
        size = jnp.abs(count)
        cut = jnp.float32(0)
        if not blind:
            shapes = size, arm.pulls - size + 1
            cut = lax.cond(
                size > 0,
                lambda: beta(derive(key, arm.label, 2**31 - 1), *shapes).astype(jnp.float32),
                lambda: jnp.float32(0),
            )

        def source(index: Array) -> Array:
            words = bits(key, arm.label, index)
            if not blind:
                share = (1 - cut) * to_uniform(words) + jnp.where(count > 0, cut, 0)
                words = jnp.where(size > 0, _to_word(share), words)
            return jnp.where(index < size, value, rewards.sampler(arm.number, arm.mean)(words))

        return source


def _to_word(share: Array) -> Array:
    steps = (jnp.clip(share, 0, 1 - np.float32(2**-24)) * 2**24).astype(jnp.int32)
    return steps.astype(jnp.uint32) << 8
