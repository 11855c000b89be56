"""Holding an adversary's move to the budget."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.bai.protocol import Commitment, Contamination, Forgery, Move, Plan, Stage, Takeover
from jaxbai.core.binomial import binomial
from jaxbai.core.checks import InputError
from jaxbai.core.dealing import subset
from jaxbai.core.exact import Ratio
from jaxbai.core.records import record
from jaxbai.core.selection import count_before

# A takeover's samples are this times a rank: past any reward, yet finite and distinct in float32.
FAR = 1e31
LARGEST = 1e38


class Edit(NamedTuple):
    """A plan that fits the budget."""

    count: Array  # type: ignore[assignment]  # [K] signed, as in `Plan`; never positive if blind
    value: Array  # [K] finite
    valid: Array  # false if the adversary asked for NaN


class Prices(NamedTuple):
    """What it costs to move an estimate at will, in samples: one number, or [K]."""

    takeover: Array
    forgery: Array
    thrown: Array | None = None  # [K, 2] samples thrown down and up before, which count towards it


@record
class Terms:
    """The adversary's budget."""

    epsilon: Ratio
    total: ArrayLike  # ε times the learner's horizon, for a `Commitment`
    random_order: bool = jax.tree.static()  # whether a commitment cannot aim at an arm


def enforce(
    key: Array,
    move: Move,
    stage: Stage,
    terms: Terms,
    prices: Prices,
    num_arms: ArrayLike,
    spent: Array,
) -> Edit:
    """Serve the arms in the move's order until the budget runs out.

    A plan's last arm gets what is left. Takeovers and forgeries are served whole or not at all,
    unless the learner keeps its samples, so that a takeover can be paid for over several stages.
    """
    pulled = stage.active & (stage.pulls > 0)
    pulls = jnp.where(pulled, stage.pulls, 0)
    if isinstance(move, Plan):
        asked = jnp.broadcast_to(jnp.asarray(move.count), pulled.shape)
        if not jnp.issubdtype(asked.dtype, jnp.signedinteger):
            raise InputError(f"A Plan's count must hold signed integers; got {asked.dtype}.")
        size = jnp.abs(jnp.clip(asked, -pulls, pulls)).astype(pulls.dtype)
        served = _serve(size, stage.budget, move.worst_first)
        count, value = jnp.where(asked < 0, -served, served), move.value
    elif isinstance(move, Takeover):
        if prices.thrown is None:
            served = _serve_whole(move, pulled, prices.takeover, stage.budget)
        else:
            owed = prices.takeover - jnp.where(move.up, prices.thrown[:, 1], prices.thrown[:, 0])
            size = jnp.where(jnp.asarray(move.arms, bool), jnp.clip(owed, 0, pulls), 0)
            served = _serve(size, stage.budget, move.worst_first)
        count = jnp.where(move.up, served, -served)
        height = jnp.where(move.up, stage.rank, stage.rank - num_arms - 1)
        value = FAR * height.astype(stage.means.dtype)
    elif isinstance(move, Forgery):
        count, value = _serve_whole(move, pulled, prices.forgery, stage.budget), move.estimate
    elif isinstance(move, Contamination):
        chance = jnp.divide(terms.epsilon.numerator * 1.0, terms.epsilon.denominator)
        count, value = -binomial(key, pulls, chance).astype(pulls.dtype), move.value
    else:
        count, value = -_commit(key, move, pulls, terms, spent), move.value
    value = jnp.clip(jnp.asarray(value).astype(stage.means.dtype), -LARGEST, LARGEST)
    value = jnp.where(count == 0, 0, value)
    valid = jnp.array(True) if isinstance(move, Takeover) else ~jnp.isnan(value).any()
    return Edit(count, value, valid)


def _commit(key: Array, move: Commitment, pulls: Array, terms: Terms, spent: Array) -> Array:
    """Where the order of pulls can be predicted, those of the best arms are hit first."""
    total = jnp.asarray(terms.total if move.total is None else move.total).astype(pulls.dtype)
    left = jnp.maximum(total - spent, 0)
    return subset(key, pulls, left) if terms.random_order else _serve(pulls, left, False)


def _serve(size: Array, budget: Array, worst_first: ArrayLike) -> Array:
    return jnp.clip(budget - _spent_before(size, worst_first), 0, size)


def _serve_whole(move: Takeover | Forgery, pulled: Array, price: Array, budget: Array) -> Array:
    wanted = pulled & jnp.asarray(move.arms, bool)
    cost = jnp.where(wanted, price, 0)
    if price.ndim:
        return jnp.where(_spent_before(cost, move.worst_first) + cost <= budget, cost, 0)
    before = count_before(wanted)  # at one price, counting arms is much faster than a cumsum
    queue = jnp.where(move.worst_first, before[-1] + wanted[-1] - 1 - before, before)
    return jnp.where(queue < lax.div(budget, price), cost, 0)


def _spent_before(cost: Array, worst_first: ArrayLike) -> Array:
    total = jnp.cumsum(cost, dtype=cost.dtype)
    return jnp.where(worst_first, total[-1] - total, total - cost)
