"""Means over every stage so far, which need only a running sum for each arm."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxbai.bai.budget import LARGEST, Edit, Prices
from jaxbai.bai.protocol import Move
from jaxbai.bai.sampling.request import Request, Result, Sampling
from jaxbai.core.records import record


@record
class Running:
    """Adds each stage's mean, as `stages` draws it, to those before."""

    stages: Sampling

    @property
    def name(self) -> str:
        return self.stages.name

    def __call__(self, request: Request) -> "RunningDraw":
        return RunningDraw(self, request)

    def start(self, means: Array, zero: Array) -> Array:
        return jnp.zeros_like(means)

    def prices(self, pulls: Array, trimmed: Array, before: Any, kept: Any) -> Prices:
        return self.stages.prices(pulls, trimmed, None, None)

    def footprint(self, width: int) -> tuple[int, int]:
        return self.stages.footprint(width)


class RunningDraw:
    def __init__(self, running: Running, request: Request) -> None:
        self.request, self.stage = request, running.stages(request)

    @property
    def samples(self) -> Array:
        return self.stage.samples

    @property
    def estimates(self) -> Array:
        return self._add(self.stage.estimates).estimates

    def corrupted(self, move: Move, edit: Edit) -> Result:
        return self._add(self.stage.corrupted(move, edit).estimates)

    def _add(self, means: Array) -> Result:
        _, rewards, arms, pulled, before, total = self.request
        origin = rewards.origin(arms.mean)
        added = jnp.where(pulled, (means - origin) * arms.pulls.astype(means.dtype), 0)
        total = jnp.clip(total + jnp.clip(added, -LARGEST, LARGEST), -LARGEST, LARGEST)
        pulls = (before + arms.pulls).astype(means.dtype)
        return Result(jnp.where(pulls > 0, origin + total / pulls, -jnp.inf), total)
