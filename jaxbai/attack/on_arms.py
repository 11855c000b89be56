"""A best-arm adversary with parameters."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbai.attack.policies import POLICIES, Features, Policy
from jaxbai.bai.budget import FAR
from jaxbai.bai.protocol import Plan, Stage
from jaxbai.core.checks import check_choice
from jaxbai.core.compiling import settle
from jaxbai.core.draws import bits, to_uniform
from jaxbai.core.records import record
from jaxbai.core.selection import bracket, count, count_before


class Sight(NamedTuple):
    """What the hard game and the relaxed one both show of a stage."""

    number: Array
    rank: Array  # [K]
    position: Array  # [K] the share of the arms in contention that are better
    touched: Array  # [K]
    noise: Array | None  # [K] the clean estimate less the mean, over σ
    moved: Array | None  # [K] likewise for the estimate shown in the stage before


def pushing(push: Array, rank: Array) -> Plan:
    """Replace this many samples, signed, by values beyond all others; a worse arm's are higher."""
    return Plan(push, jnp.where(push > 0, FAR * rank, -FAR / rank))


def row_of(number: Array) -> Array:
    """A policy's row for a stage: one for each of the first four, then one for each doubling."""
    return jnp.where(number <= 4, number - 1.0, jnp.log2(number + 1e-4) + 1)


def standard(estimates: Array, means: Array, sigma: Array) -> Array:
    """Each estimate's error over σ; 0 where there is no estimate."""
    return jnp.clip(
        (jnp.where(estimates > -jnp.inf, estimates, means) - means) / (sigma + 1e-15), -9, 9
    )


@record
class ArmAttack:
    """Its policy gives each arm a push, up or down as far as a takeover, and a priority.

    Arms are served by priority until the budget runs out. If it `reads`, it sees this stage's
    clean estimates and those shown before; otherwise nothing that depends on the samples' values.
    """

    policy: Policy
    target: ArrayLike = 0  # the rank of an arm that it wants picked
    reads: bool = jax.tree.static(default=True)

    order_free = True

    @staticmethod
    def random(
        key: Array, policy: str = "network", reads: bool = True, target: int = 0
    ) -> "ArmAttack":
        """One with random parameters."""
        kind = POLICIES[check_choice("policy", policy, POLICIES)]
        return ArmAttack(kind.random(key, 4 if reads else 2, 3), target, reads)

    def wishes(self, sight: Sight) -> tuple[Array, Array]:
        """[K] pushes from -1 to 1, and priorities."""
        extras: tuple[Array, ...] = (sight.touched * 1.0, 4.0 * (sight.rank == self.target))
        if sight.noise is not None and sight.moved is not None:
            extras += (4 * sight.noise, jnp.tanh(sight.moved / 2) * 2)
        way, size, priority = self.policy(Features(row_of(sight.number), sight.position, extras))
        # The size has its own, finer scale. Otherwise a takeover is the only steady push.
        return jnp.clip(jnp.tanh(2 * way) * jax.nn.relu(0.85 + 0.2 * size), -1, 1), priority

    def __call__(self, key: Array, stage: Stage) -> Plan:
        seen = (stage.estimates, stage.shown) if self.reads else ()
        noise, moved = [standard(x, stage.means, stage.sigma) for x in seen] or (None, None)
        position = count_before(stage.active) / count(stage.active)
        sight = Sight(stage.number, stage.rank, position, stage.touched, noise, moved)
        push, priority = self.wishes(sight)
        most = jnp.where(stage.active, jnp.minimum(stage.trimmed + 1, stage.pulls), 0)
        cost = jnp.ceil(jnp.abs(push) * most).astype(stage.budget.dtype)
        priority += 1e-4 * to_uniform(bits(key, stage.rank))  # against ties
        cost, priority, up = settle((cost, priority, push > 0))
        served = _by_priority(cost, priority, stage.budget)
        return pushing(jnp.where(up, served, -served), stage.rank)


def _by_priority(cost: Array, priority: Array, budget: Array) -> Array:
    """Pay the costs from the highest priority down, without a sort. The last gets what is left."""

    def above(threshold: Array) -> Array:
        return jnp.sum(jnp.where(priority > threshold, cost, 0), dtype=cost.dtype)

    reach = jnp.max(jnp.abs(priority), where=cost > 0, initial=0) + 1
    low, high = bracket(lambda threshold: above(threshold) > budget, -reach, reach, 24)
    last = (priority > low) & (priority <= high) & (cost > 0)
    rest = jnp.minimum(cost, (budget - above(high)) // jnp.maximum(count(last), 1))
    return jnp.where(priority > high, cost, jnp.where(last, rest, 0))
