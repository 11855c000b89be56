"""One arm's trimmed mean under any edit, from how often each value of a table comes up."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbai.bai.rewards import Table
from jaxbai.bai.sampling.request import Arm
from jaxbai.core.binomial import binomial
from jaxbai.core.draws import derive


def estimate(
    key: Array, table: Table, arm: Arm, count: Array, value: Array, blind: bool = False
) -> Array:
    """The trimmed mean, when `count` of the lowest samples, or if `blind` of any, are `value`."""
    size, kept = jnp.abs(count), arm.pulls - 2 * arm.trimmed
    drawn = arm.pulls - blind * size
    first, last = jnp.maximum(count, 0), arm.pulls + jnp.minimum(count, 0)  # the clean ones left

    def add_value(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        column, start, clean, total = carry
        reward, share = (x.at[arm.number, column].get(mode="clip") for x in columns)
        end = start + binomial(derive(key, column), drawn - start, share).astype(start.dtype)
        # Its places in the sorted row, once the edited samples have moved to `value`.
        shift = jnp.where(reward > value, size, 0) - first
        low, high = (
            jnp.clip(jnp.clip(place, first, last) + shift - arm.trimmed, 0, kept)
            for place in (start, end)
        )
        return column + 1, end, clean + high - low, total + (high - low) * reward

    def unfinished(carry: tuple[Array, ...]) -> Array:
        return carry[1] < drawn

    columns, none = (table.values, table.shares), jnp.zeros_like(drawn)
    start: tuple[Array, ...] = (jnp.int32(0), none, none, jnp.zeros_like(arm.mean))
    _, _, clean, total = lax.while_loop(unfinished, add_value, start)
    return (total / kept + value * ((kept - clean) / kept)).astype(arm.mean.dtype)
