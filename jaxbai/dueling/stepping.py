"""A learner's duels while the chances stay fixed, one at a time or by leaps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.binomial import binomial, multinomial
from jaxbai.core.checks import InputError
from jaxbai.core.compiling import when
from jaxbai.core.draws import derive, uniform
from jaxbai.core.updates import add, pin
from jaxbai.dueling.protocol import ALL, FIELD, Duel, Leap, Room


class Stretch(NamedTuple):
    """The duels played so far under these chances."""

    time: Array  # duels since the start of the game
    state: Any  # the learner's
    won: Array  # [K, K] by the left arm, for each left and right arm
    lost: Array  # [K, K]
    unpaired: Array  # [2, K] wins and losses against the field, whose right arms are not drawn yet
    contests: Array  # duels still allowed in watched pairs; negative after an illegal move
    reach: Array  # of the learner's next leap


def counters(time: Array) -> tuple[Array, Array]:
    """A time as two 32-bit counters."""
    return time, time >> 16 >> 16


def play_stretch(
    key: Array, learner: Any, state: Any, time: Array, shown: Array, room: Room, leaps: bool
) -> Stretch:
    """Play until the room's duels or contests are used up."""
    select_key, duel_key, leap_key, wins_key, pairs_key = derive(key, jnp.arange(5))
    end, size = time + room.duels, len(shown)

    def reach(state: Any, time: Array) -> Array:
        return jnp.asarray(learner.reach(state, time + 1, end - time) if leaps else 0, int)

    def tell(so_far: Stretch, move: Leap, won: Array, fresh: bool = True) -> Stretch:
        """Tally duels, and tell the learner. Those that are not `fresh` were told in part."""
        left, right, count = move
        if fresh:
            watched = (
                (room.watched & (learner.field(so_far.state) > 0)).any(1)
                if right is FIELD
                else room.watched[left, right]
            )
            contests = so_far.contests - jnp.where(watched, count, 0).sum()
            so_far = so_far._replace(time=so_far.time + count.sum(), contests=contests)
        if right is FIELD:
            so_far = so_far._replace(unpaired=so_far.unpaired + jnp.stack([won, count - won]))
        else:
            so_far = so_far._replace(
                won=add(so_far.won, (left, right), won),
                lost=add(so_far.lost, (left, right), count - won),
            )
        state = like(so_far.state, learner.update(so_far.state, Duel(so_far.time, *move, won)))
        return so_far._replace(state=state, reach=reach(state, so_far.time) * (count.sum() > 0))

    def duel(so_far: Stretch) -> Stretch:
        now = counters(so_far.time)
        pair = checked_pair(learner.select(derive(select_key, *now), so_far.state, so_far.time + 1))
        left, right = (pin(jnp.clip(arm, 0, size - 1).astype(jnp.uint32)) for arm in pair)
        won = (uniform(duel_key, *now) < shown[left, right]).astype(int)
        legal = (left == pair[0]) & (right == pair[1])
        return _rule_on(legal, tell(so_far, Leap(left, right, jnp.ones((), int)), won))

    def leap(so_far: Stretch) -> Stretch:
        now, rest = counters(so_far.time), Room(end - so_far.time, so_far.contests, room.watched)
        move = learner.leap(derive(leap_key, *now), so_far.state, so_far.time + 1, rest)
        if move.right is FIELD:
            weights = learner.field(so_far.state).T  # sums down columns are the quick ones
            chance = (weights * shown.T).sum(0) / weights.sum(0)
        else:
            chance = shown[move.left, move.right]
        won = binomial(derive(wins_key, *now), move.count, chance)
        legal = (move.count.min() >= 0) & (move.count.sum() <= rest.duels)
        return _rule_on(legal, tell(so_far, move, won))

    def pair_off(so_far: Stretch) -> Stretch:
        """Draw the right arms of the duels against the field, given their outcomes."""
        weights = learner.field(so_far.state) * jnp.stack([shown, 1 - shown])
        won, lost = multinomial(derive(pairs_key, *counters(so_far.time)), so_far.unpaired, weights)
        so_far = so_far._replace(unpaired=jnp.zeros_like(so_far.unpaired))
        return tell(so_far, Leap(ALL, ALL, won + lost), won, fresh=False)

    def going(so_far: Stretch) -> Array:
        return (so_far.time < end) & (so_far.contests > 0)

    def leaps_then_duels(so_far: Stretch) -> Stretch:
        # Loops, not a branch at each step, which XLA would answer by copying the tables.
        so_far = lax.while_loop(lambda s: going(s) & (s.reach > 0), leap, so_far)
        if hasattr(learner, "field"):
            so_far = when(so_far.unpaired.any(), pair_off, so_far)
        return lax.while_loop(lambda s: going(s) & (s.reach <= 0), duel, so_far)

    none = jnp.zeros(shown.shape, int)
    start = Stretch(
        time, state, none, none, jnp.zeros((2, size), int), room.contests, reach(state, time)
    )
    return lax.while_loop(going, leaps_then_duels if leaps else duel, start)


def _rule_on(legal: Array, so_far: Stretch) -> Stretch:
    return so_far._replace(contests=jnp.where(legal, so_far.contests, -1))


def checked_pair(chosen: Any) -> tuple[Array, Array]:
    """The two arms that a `select` returned."""
    if not hasattr(chosen, "__len__") or jnp.shape(jnp.asarray(chosen)) != (2,):
        raise InputError("A learner's `select` must return two arms: (left, right).")
    return jnp.asarray(chosen[0]), jnp.asarray(chosen[1])


def like(old: Any, new: Any) -> Any:
    """The new state, once it is known to have the old one's shapes and types."""

    def form(state: Any) -> Any:
        return jax.tree.map(lambda x: f"{jnp.result_type(x)}{list(jnp.shape(x))}", state)

    if form(old) != form(new):
        raise InputError(
            f"A learner's `update` must return a state like the one from `init`, {form(old)}; "
            f"got {form(new)}."
        )
    return new
