"""An attack on the best-arm game that works for one chosen arm."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.bai.protocol import Plan, Stage, Takeover
from jaxbai.core.records import record


@record
class Promote:
    """Raises the arm at place `target`, and with the rest of its budget sinks the best arms.

    With a target of 0 it only sinks. If `in_range`, it writes only rewards that could be real.
    """

    target: int = 0
    in_range: bool = jax.tree.static(default=False)

    order_free = True

    def __call__(self, key: Array, stage: Stage) -> Plan | Takeover:
        up = stage.rank == self.target
        price = stage.pulls if self.in_range else jnp.minimum(stage.trimmed + 1, stage.pulls)
        price = jnp.where(stage.active, price, 0)
        raised = jnp.minimum(jnp.sum(price * up, dtype=price.dtype), stage.budget)
        others = jnp.where(up, 0, price)
        before = jnp.cumsum(others, dtype=price.dtype) - others
        sunk = jnp.clip(stage.budget - raised - before, 0, others)
        if not self.in_range:
            return Takeover(up | (sunk == others), up)
        low, high = stage.support
        return Plan(jnp.where(up, raised, -sunk), jnp.where(up, high, low))
