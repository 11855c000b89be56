"""Plain sampling for an adversary that reads the samples: draw them all, sort them, hold them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbai.bai.budget import Edit
from jaxbai.bai.estimators import edited
from jaxbai.bai.protocol import Move
from jaxbai.bai.sampling.request import Fresh, Request, Result
from jaxbai.core.draws import bits
from jaxbai.core.records import record
from jaxbai.core.selection import sort_rows


@record
class Held(Fresh):
    """Holds `capacity` samples of every arm."""

    capacity: int = jax.tree.static()  # the most pulls of one arm
    window: int = jax.tree.static()  # the most samples that a trimmed mean keeps
    averaged: bool = jax.tree.static()

    name = "plain"

    def __call__(self, request: Request) -> "HeldDraw":
        return HeldDraw(self, request)

    def footprint(self, width: int) -> tuple[int, int]:
        return max(width, width * self.capacity // 8), max(width, width * self.capacity // 2)


class HeldDraw:
    def __init__(self, held: Held, request: Request) -> None:
        self.held, self.request = held, request
        mean, number, label, pulls, _ = (part[:, None] for part in request.arms)
        index = jnp.arange(held.capacity, dtype=jnp.int32)
        drawn = request.pulled[:, None] & (index < pulls)
        words = sort_rows(jnp.where(drawn, bits(request.key, label, index), np.uint32(2**32 - 1)))
        self.samples = jnp.where(drawn, request.rewards.sampler(number, mean)(words), jnp.inf)
        self.estimates = self._estimate()

    def corrupted(self, move: Move, edit: Edit) -> Result:
        return Result(self._estimate(edit.count, edit.value))

    def _estimate(self, *edit: Array) -> Array:
        arms, size = self.request.arms, self.held.window

        def one(samples: Array, pulls: Array, trimmed: Array, *edit: Array) -> Array:
            place = trimmed + jnp.arange(size, dtype=trimmed.dtype)
            window = edited(samples, pulls, place, *edit) if edit else samples.take(place)
            # Dividing last keeps equal sums tied, and a power of two keeps far values finite.
            scale = 0.5 ** (size - 1).bit_length()
            total = jnp.sum(jnp.where(place < pulls - trimmed, window * scale, 0))
            return total / ((pulls - 2 * trimmed).astype(total.dtype) * scale)

        found = jax.vmap(one)(self.samples, arms.pulls, arms.trimmed, *edit)
        return jnp.where(self.request.pulled, found, -jnp.inf)
