"""Holding an adversary's move to the budget."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbai.bai.protocol import Forgery, Move, Plan, Stage, Takeover
from jaxbai.core.checks import InputError
from jaxbai.core.selection import count_before

# A takeover's samples are this times a rank: past any reward, yet finite and distinct in float32.
FAR = 1e31
LARGEST = 1e38


class Edit(NamedTuple):
    """A plan that fits the budget."""

    count: Array  # type: ignore[assignment]  # [K] signed, as in `Plan`
    value: Array  # [K] finite
    valid: Array  # false if the adversary asked for NaN


def enforce(move: Move, stage: Stage, num_arms: ArrayLike) -> Edit:
    """Serve the arms in the move's order until the budget runs out.

    A plan's last arm gets what is left. Takeovers and forgeries are served whole or not at all.
    """
    pulled = stage.active & (stage.pulls > 0)
    if isinstance(move, Plan):
        asked = jnp.broadcast_to(jnp.asarray(move.count), pulled.shape)
        if not jnp.issubdtype(asked.dtype, jnp.signedinteger):
            raise InputError(f"A Plan's count must hold signed integers; got {asked.dtype}.")
        asked = jnp.where(pulled, jnp.clip(asked, -stage.pulls, stage.pulls), 0)
        size = jnp.abs(asked).astype(stage.budget.dtype)
        served = jnp.clip(stage.budget - _spent_before(size, move), 0, size)
        count, value = jnp.where(asked < 0, -served, served), jnp.asarray(move.value)
    elif isinstance(move, Takeover):
        served = _serve_whole(move, pulled, stage.trimmed + 1, stage.budget)
        count = jnp.where(move.up, served, -served)
        height = jnp.where(move.up, stage.rank, stage.rank - num_arms - 1)
        value = FAR * height.astype(stage.means.dtype)
    else:
        count = _serve_whole(move, pulled, stage.pulls - stage.trimmed, stage.budget)
        value = jnp.asarray(move.estimate)
    value = jnp.where(count == 0, 0, jnp.clip(value.astype(stage.means.dtype), -LARGEST, LARGEST))
    valid = jnp.array(True) if isinstance(move, Takeover) else ~jnp.isnan(value).any()
    return Edit(count, value, valid)


def _serve_whole(move: Takeover | Forgery, pulled: Array, price: Array, budget: Array) -> Array:
    wanted = pulled & jnp.asarray(move.arms, bool)
    cost = jnp.where(wanted, price, 0)
    if price.ndim:
        return jnp.where(_spent_before(cost, move) + cost <= budget, cost, 0)
    before = count_before(wanted)  # at one price, counting arms is much faster than a cumsum
    queue = jnp.where(move.worst_first, before[-1] + wanted[-1] - 1 - before, before)
    return jnp.where(queue < budget // price, cost, 0)


def _spent_before(cost: Array, move: Move) -> Array:
    total = jnp.cumsum(cost, dtype=cost.dtype)
    return jnp.where(move.worst_first, total[-1] - total, total - cost)
