"""Plain sampling: draw every sample and sort."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.bai.budget import Edit
from jaxbai.bai.estimators import edited
from jaxbai.bai.protocol import Move
from jaxbai.core.draws import bits, to_normal
from jaxbai.core.records import record
from jaxbai.core.selection import map_where, sort_rows

BLOCK = 2**18  # the most samples of one trial that are held at a time, or one arm's if it has more


class Request(NamedTuple):
    """The pulls of one stage."""

    key: Array
    means: Array  # [K]
    sigma: Array
    labels: Array  # [K] an arm's draws depend on its label, not on its place in the array
    pulled: Array  # [K] bool
    pulls: Array  # [K]
    trimmed: Array  # [K] samples dropped at each end

    @property
    def arms(self) -> tuple[Array, Array, Array, Array]:
        """The arrays that describe each arm."""
        return self.means, self.labels, self.pulls, self.trimmed


@record
class Plain:
    """Draws every sample. It serves any adversary, and its cost grows with the pulls."""

    capacity: int = jax.tree.static()  # the most pulls of one arm
    window: int = jax.tree.static()  # the most samples that a trimmed mean keeps
    whole: bool = jax.tree.static()  # whether the adversary reads them, so that all are held
    previewed: bool = jax.tree.static()  # whether it reads the clean estimates

    name = "plain"

    def __call__(self, request: Request) -> "PlainDraw":
        return PlainDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
        """A trial's memory and time, in arms of a trial under fast sampling."""
        drawn = width * self.capacity
        held = drawn if self.whole else self._block(width) * self.capacity
        return max(width, held // 8), max(width, drawn // 2)

    def sorted_words(self, key: Array, label: Array, pulls: Array) -> Array:
        """One arm's samples as sorted random words, of which only those read become rewards."""
        index = jnp.arange(self.capacity, dtype=jnp.int32)
        return sort_rows(jnp.where(index < pulls, bits(key, label, index), np.uint32(2**32 - 1)))

    def estimate(
        self, words: Array, mean: Array, sigma: Array, pulls: Array, trimmed: Array, *edit: Array
    ) -> Array:
        """One arm's trimmed mean, after an edit (a count and a value) if one is given."""

        def sample(place: Array) -> Array:
            return mean + sigma * to_normal(words.at[place].get(mode="clip"))

        place = trimmed + jnp.arange(self.window, dtype=trimmed.dtype)
        window = edited(sample, pulls, place, *edit) if edit else sample(place)
        kept = (pulls - 2 * trimmed).astype(mean.dtype)
        return jnp.sum(jnp.where(place < pulls - trimmed, window / kept, 0))

    def estimate_where(self, request: Request, mask: Array, *edit: Array) -> Array:
        """The estimates of the masked arms, a block of arms at a time."""

        def one(mean: Array, label: Array, pulls: Array, trimmed: Array, *edit: Array) -> Array:
            words = self.sorted_words(request.key, label, pulls)
            return self.estimate(words, mean, request.sigma, pulls, trimmed, *edit)

        return map_where(one, mask, self._block(mask.size), *request.arms, *edit)

    def _block(self, width: int) -> int:
        # An eighth of the arms, so that little of a block is drawn for arms that are not there.
        return max(1, min(BLOCK // self.capacity, max(8, width // 8)))


class PlainDraw:
    """One stage's samples. `samples` and `estimates` exist only if the adversary reads them."""

    def __init__(self, plain: Plain, request: Request) -> None:
        self.plain, self.request = plain, request
        key, means, sigma, labels, pulled, pulls, _ = request
        if plain.whole:
            self.words = jax.vmap(plain.sorted_words, (None, 0, 0))(key, labels, pulls)
            drawn = pulled[:, None] & (jnp.arange(plain.capacity) < pulls[:, None])
            self.samples = jnp.where(drawn, means[:, None] + sigma * to_normal(self.words), jnp.inf)
        if plain.previewed:
            self.estimates = self._estimate()

    def corrupted(self, move: Move, edit: Edit) -> Array:
        """The estimates after the edit."""
        if self.plain.previewed and not self.plain.whole:  # only edited arms need drawing again
            touched = edit.count != 0
            found = self.plain.estimate_where(self.request, touched, edit.count, edit.value)
            return jnp.where(touched, found, self.estimates)
        return self._estimate(edit.count, edit.value)

    def _estimate(self, *edit: Array) -> Array:
        _, means, sigma, _, pulled, pulls, trimmed = self.request
        if not self.plain.whole:
            found = self.plain.estimate_where(self.request, pulled, *edit)
        else:
            sigmas = jnp.broadcast_to(sigma, means.shape)
            found = jax.vmap(self.plain.estimate)(self.words, means, sigmas, pulls, trimmed, *edit)
        return jnp.where(pulled, found, -jnp.inf)
