"""A written-out attack on Algorithm 3's shift test, to compare learned ones with."""

import jax.numpy as jnp
from jax import Array

from jaxbai.attack.on_arms import pushing
from jaxbai.bai.protocol import Plan, Stage
from jaxbai.core.checks import check_number
from jaxbai.core.compiling import settle
from jaxbai.core.records import record
from jaxbai.core.selection import running_total


@record
class Drift:
    """Reads the samples, and moves estimates just far enough to fail Algorithm 3's shift test.

    If stage 1's budget can lower every survivor by most of `shift_threshold`, it does, and a small
    push back then removes them all. Otherwise it takes over the best arms. In later stages it
    removes the best arms at the least cost. The threshold defaults to half the least gap.
    """

    shift_threshold: float | None = None

    order_free = True

    def check(self) -> None:
        if self.shift_threshold is not None:
            check_number("shift_threshold", self.shift_threshold, 0)

    def __call__(self, key: Array, stage: Stage) -> Plan:
        threshold = stage.gap / 2 if self.shift_threshold is None else self.shift_threshold
        trimmed, pulls = jnp.max(stage.trimmed), jnp.max(stage.pulls)

        # The estimate after each signed count is the mean of a shifted window of the samples.
        places, width = jnp.arange(stage.samples.shape[1])[:, None], pulls - 2 * trimmed
        noise = jnp.where(stage.samples < jnp.inf, stage.samples - stage.means[:, None], 0).T
        totals = running_total(jnp.pad(noise, ((1, 0), (0, 0))))
        reached = settle((totals.at[places[:, 0] + width].get(mode="clip") - totals[:-1]) / width)

        def up_past(level: Array) -> Array:
            raising = (places >= trimmed) & (places <= 2 * trimmed)
            return jnp.sum((reached <= level) & raising, -2, jnp.int32)

        def down_past(level: Array) -> Array:
            return jnp.sum((reached >= level) & (places <= trimmed), -2, jnp.int32)

        survivors = stage.foresee(stage.estimates).keep
        costs = survivors * down_past(-threshold * jnp.linspace(1.2, 0.8, 5)[:, None, None])
        affordable = (costs.sum(1) <= stage.budget) & (survivors.sum() > 1)
        opening = -jnp.where(affordable.any(), costs[affordable.argmax()], trimmed + 1)

        before = stage.shown - stage.means
        up, down = up_past(before + 1.001 * threshold), down_past(before - 1.001 * threshold)
        push = jnp.where(stage.number == 1, opening, jnp.where(up < down, up, -down))
        return pushing(push.astype(jnp.int32), stage.rank)
