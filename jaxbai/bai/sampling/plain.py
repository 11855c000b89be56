"""Plain sampling: draw the samples, and edit them as the adversary asks."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.budget import Edit
from jaxbai.bai.protocol import Blind, Move, Plan
from jaxbai.bai.sampling import drawn
from jaxbai.bai.sampling.request import Fresh, Request, Result
from jaxbai.core.records import record


@record
class Plain(Fresh):
    """Keeps no sample: an edited arm's are drawn a second time. Its cost grows with the pulls."""

    pulls: int = jax.tree.static()  # about the most of one arm
    averaged: bool = jax.tree.static()

    name = "plain"

    def __call__(self, request: Request) -> "PlainDraw":
        return PlainDraw(request)

    def footprint(self, width: int) -> tuple[int, int]:
        # Long trials get a small batch, but one whose arms still fill a block.
        return max(width, min(width * self.pulls // 256, 32 * width)), width * self.pulls // 16


class PlainDraw:
    def __init__(self, request: Request) -> None:
        self.request, arms = request, request.arms
        none = jnp.zeros_like(arms.pulls), jnp.zeros_like(arms.mean)
        self.estimates = request.each(drawn.estimate, request.pulled, -jnp.inf, *none)

    @property
    def samples(self) -> Array:
        raise NotImplementedError("An adversary that reads the samples gets `Held` ones.")

    def corrupted(self, move: Move, edit: Edit) -> Result:
        request, edited = self.request, (edit.count, edit.value)
        if isinstance(move, Blind):
            found = request.each(drawn.estimate, request.pulled, -jnp.inf, *edited, blind=True)
            return Result(found)
        if isinstance(move, Plan):
            return Result(request.each(drawn.estimate, edit.count != 0, self.estimates, *edited))
        return request.overruled(move, edit, self.estimates)
