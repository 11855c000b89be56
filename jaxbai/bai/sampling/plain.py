"""Plain sampling: draw every sample and sort."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.bai.budget import Edit
from jaxbai.bai.estimators import edited
from jaxbai.bai.protocol import Blind, Move
from jaxbai.bai.rewards import Rewards
from jaxbai.bai.sampling.request import Arm, Fresh, Request, Result
from jaxbai.core.draws import bits
from jaxbai.core.records import record
from jaxbai.core.selection import sort_rows

BLOCK = 2**18  # the most samples of one trial that are held at a time, or one arm's if it has more


@record
class Plain(Fresh):
    """Draws every sample. It serves any adversary, and its cost grows with the pulls."""

    capacity: int = jax.tree.static()  # the most pulls of one arm
    window: int = jax.tree.static()  # the most samples that a trimmed mean keeps
    whole: bool = jax.tree.static()  # whether the adversary reads them, so that all are held
    previewed: bool = jax.tree.static()  # whether it reads the clean estimates
    averaged: bool = jax.tree.static(default=False)

    name = "plain"

    def __call__(self, request: Request) -> "PlainDraw":
        return PlainDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
        drawn = width * self.capacity
        held = drawn if self.whole else self._block(width) * self.capacity
        return max(width, held // 8), max(width, drawn // 2)

    def sorted_words(self, key: Array, label: Array, pulls: Array) -> Array:
        """One arm's samples as sorted random words, of which only those read become rewards."""
        index = jnp.arange(self.capacity, dtype=jnp.int32)
        return sort_rows(jnp.where(index < pulls, bits(key, label, index), np.uint32(2**32 - 1)))

    def estimate(self, rewards: Rewards, words: Array, arm: Arm, *edit: Array) -> Array:
        """One arm's trimmed mean, after an edit (a count and a value) if one is given."""
        place = arm.trimmed + jnp.arange(self.window, dtype=arm.trimmed.dtype)
        window = samples_at(rewards, words, arm, place, *edit)
        # Dividing last keeps equal sums tied, and a power of two keeps far values finite.
        scale = 0.5 ** (self.window - 1).bit_length()
        total = jnp.sum(jnp.where(place < arm.pulls - arm.trimmed, window * scale, 0))
        return total / ((arm.pulls - 2 * arm.trimmed).astype(total.dtype) * scale)

    def estimate_where(
        self, request: Request, mask: Array, *edit: Array, blind: bool = False
    ) -> Array:
        """The estimates of the masked arms, a block of arms at a time."""

        def one(arm: Arm, *edit: Array) -> Array:
            # A blind edit is one of the highest samples, with those left undrawn.
            words = self.sorted_words(request.key, arm.label, arm.pulls + (blind and edit[0]))
            return self.estimate(request.rewards, words, arm, *edit)

        return request.each(one, mask, self._block(mask.size), *edit)

    def _block(self, width: int) -> int:
        # An eighth of the arms, so that little of a block is drawn for arms that are not there.
        return max(1, min(BLOCK // self.capacity, max(8, width // 8)))


def samples_at(rewards: Rewards, words: Array, arm: Arm, place: Array, *edit: Array) -> Array:
    """One arm's sorted samples at these places, after an edit if one is given."""

    def sample(place: Array) -> Array:
        return rewards.draw(arm.number, arm.mean, words.at[place].get(mode="clip"))

    return edited(sample, arm.pulls, place, *edit) if edit else sample(place)


class PlainDraw:
    """One stage's samples. `samples` and `estimates` exist only if the adversary reads them."""

    def __init__(self, plain: Plain, request: Request) -> None:
        self.plain, self.request = plain, request
        arms = request.arms
        if plain.whole:
            self.words = jax.vmap(plain.sorted_words, (None, 0, 0))(
                request.key, arms.label, arms.pulls
            )
            drawn = request.pulled[:, None] & (jnp.arange(plain.capacity) < arms.pulls[:, None])
            rewards = request.rewards.draw(arms.number[:, None], arms.mean[:, None], self.words)
            self.samples = jnp.where(drawn, rewards, jnp.inf)
        if plain.previewed:
            self.estimates = self._estimate()

    def corrupted(self, move: Move, edit: Edit) -> Result:
        if self.plain.previewed and not self.plain.whole:  # only edited arms need drawing again
            touched = edit.count != 0
            found = self.plain.estimate_where(self.request, touched, edit.count, edit.value)
            return Result(jnp.where(touched, found, self.estimates))
        return Result(self._estimate(edit.count, edit.value, blind=isinstance(move, Blind)))

    def _estimate(self, *edit: Array, blind: bool = False) -> Array:
        request = self.request
        if not self.plain.whole:
            found = self.plain.estimate_where(request, request.pulled, *edit, blind=blind)
        else:
            one = functools.partial(self.plain.estimate, request.rewards)
            found = jax.vmap(one)(self.words, request.arms, *edit)
        return jnp.where(request.pulled, found, -jnp.inf)
