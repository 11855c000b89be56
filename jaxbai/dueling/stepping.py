"""A learner's duels while the chances stay fixed, one at a time or by leaps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.binomial import binomial
from jaxbai.core.checks import InputError
from jaxbai.core.draws import derive, uniform
from jaxbai.dueling.protocol import Duel, Leap, Room


class Stretch(NamedTuple):
    """The duels played so far under these chances."""

    time: Array  # duels since the start of the game
    state: Any  # the learner's
    won: Array  # [K, K] by the left arm, for each left and right arm
    lost: Array  # [K, K]
    contests: Array  # duels still allowed in watched pairs; negative after an illegal move
    reach: Array  # of the learner's next leap


def counters(time: Array) -> tuple[Array, Array]:
    """A time as two 32-bit counters."""
    return time, time >> 16 >> 16


def play_stretch(
    key: Array, learner: Any, state: Any, time: Array, shown: Array, room: Room, leaps: bool
) -> Stretch:
    """Play until the room's duels or contests are used up."""
    select_key, duel_key, leap_key, wins_key = derive(key, jnp.arange(4))
    end, size = time + room.duels, len(shown)

    def reach(state: Any, time: Array) -> Array:
        return jnp.asarray(learner.reach(state, time + 1, end - time) if leaps else 0, int)

    def record(so_far: Stretch, move: Leap, won: Array, legal: Array) -> Stretch:
        left, right, count = move
        time = so_far.time + count.sum()
        state = _like(so_far.state, learner.update(so_far.state, Duel(time, *move, won)))
        contests = so_far.contests - jnp.where(room.watched[left, right], count, 0).sum()
        return Stretch(
            time,
            state,
            so_far.won.at[left, right].add(won),
            so_far.lost.at[left, right].add(count - won),
            jnp.where(legal, contests, -1),
            jnp.where(time > so_far.time, reach(state, time), 0),
        )

    def duel(so_far: Stretch) -> Stretch:
        now = counters(so_far.time)
        pair = _pair(learner.select(derive(select_key, *now), so_far.state, so_far.time + 1))
        left, right = (jnp.clip(arm, 0, size - 1).astype(jnp.uint32) for arm in pair)
        won = (uniform(duel_key, *now) < shown[left, right]).astype(int)
        legal = (left == pair[0]) & (right == pair[1])
        return record(so_far, Leap(left, right, jnp.ones((), int)), won, legal)

    def leap(so_far: Stretch) -> Stretch:
        now, rest = counters(so_far.time), Room(end - so_far.time, so_far.contests, room.watched)
        move = learner.leap(derive(leap_key, *now), so_far.state, so_far.time + 1, rest)
        won = binomial(derive(wins_key, *now), move.count, shown[move.left, move.right])
        return record(so_far, move, won, (move.count.min() >= 0) & (move.count.sum() <= rest.duels))

    def going(so_far: Stretch) -> Array:
        return (so_far.time < end) & (so_far.contests > 0)

    def leaps_then_duels(so_far: Stretch) -> Stretch:
        # Loops, not a branch at each step, which XLA would answer by copying the tables.
        so_far = lax.while_loop(lambda s: going(s) & (s.reach > 0), leap, so_far)
        return lax.while_loop(lambda s: going(s) & (s.reach <= 0), duel, so_far)

    none = jnp.zeros(shown.shape, int)
    start = Stretch(time, state, none, none, room.contests, reach(state, time))
    return lax.while_loop(going, leaps_then_duels if leaps else duel, start)


def _pair(chosen: Any) -> tuple[Array, Array]:
    if not hasattr(chosen, "__len__") or jnp.shape(jnp.asarray(chosen)) != (2,):
        raise InputError("A learner's `select` must return two arms: (left, right).")
    return jnp.asarray(chosen[0]), jnp.asarray(chosen[1])


def _like(old: Any, new: Any) -> Any:
    """The new state, once it is known to have the old one's shapes and types."""

    def form(state: Any) -> Any:
        return jax.tree.map(lambda x: f"{jnp.result_type(x)}{list(jnp.shape(x))}", state)

    if form(old) != form(new):
        raise InputError(
            f"A learner's `update` must return a state like the one from `init`, {form(old)}; "
            f"got {form(new)}."
        )
    return new
