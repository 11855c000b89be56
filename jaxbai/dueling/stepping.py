"""A learner's duels while the chances stay fixed, one at a time or by leaps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.binomial import binomial, multinomial
from jaxbai.core.checks import InputError
from jaxbai.core.compiling import when
from jaxbai.core.draws import bits, to_fraction
from jaxbai.core.kernels import settle
from jaxbai.core.updates import add
from jaxbai.dueling.keys import Keys, at
from jaxbai.dueling.protocol import ALL, FIELD, Duel, Room, Side


class Played(NamedTuple):
    """The end of a stretch."""

    time: Array  # duels since the start of the game
    state: Any  # the learner's
    wins: Array  # [K, K] how often the learner was shown that i beat j
    legal: Array


class _Stretch(NamedTuple):
    """The duels played so far under these chances."""

    time: Array
    state: Any
    wins: Array  # [K, K] in single duels, and of the left arm in leaps
    losses: Array  # [K, K] of the left arm in leaps
    unpaired: Array  # [2, K] wins and losses against the field, whose right arms are not drawn yet
    contests: Array  # duels still allowed in watched pairs; negative after an illegal move
    reach: Array  # of the learner's next leap


def play_stretch(
    keys: Keys, learner: Any, state: Any, time: Array, shown: Array, room: Room, leaps: bool
) -> Played:
    """Play until the room's duels or contests are used up."""
    end, size = time + room.duels, len(shown)

    def looking_ahead(so_far: _Stretch) -> _Stretch:
        reach = learner.reach(so_far.state, so_far.time + 1, end - so_far.time)
        return so_far._replace(reach=jnp.asarray(reach, int))

    def spend(so_far: _Stretch, count: Array, watched: Array, legal: Array) -> _Stretch:
        contests = jnp.where(legal, so_far.contests - jnp.where(watched, count, 0).sum(), -1)
        return so_far._replace(time=so_far.time + count.sum(), contests=contests)

    def tell(so_far: _Stretch, told: Duel) -> _Stretch:
        return so_far._replace(state=like(so_far.state, learner.update(so_far.state, told)))

    def tell_many(so_far: _Stretch, left: Side, right: Side, count: Array, won: Array) -> _Stretch:
        if right is FIELD:
            so_far = so_far._replace(unpaired=so_far.unpaired + jnp.stack([won, count - won]))
        elif left is right is not ALL:  # so that their outcomes are drawn only if they are read
            so_far = so_far._replace(wins=add(so_far.wins, (left, right), count))
        else:
            so_far = so_far._replace(
                wins=add(so_far.wins, (left, right), won),
                losses=add(so_far.losses, (left, right), count - won),
            )
        return looking_ahead(tell(so_far, Duel(so_far.time, left, right, count, won)))

    def duel(so_far: _Stretch) -> _Stretch:
        now, one = so_far.time, jnp.ones((), int)
        pair = checked_pair(learner.select(at(keys.select, now), so_far.state, so_far.time + 1))
        left, right = (settle(jnp.clip(arm, 0, size - 1).astype(jnp.uint32)) for arm in pair)
        coin = to_fraction(settle(bits(at(keys.outcome, now), 0)))
        won = settle((coin < shown[left, right]).astype(int))
        legal = (left == pair[0]) & (right == pair[1])
        so_far = spend(so_far, one, room.watched[left, right], legal)
        played = Duel(so_far.time, left, right, one, won)
        return tell(so_far._replace(wins=add(so_far.wins, played.result, 1)), played)

    def leap(so_far: _Stretch) -> _Stretch:
        now, rest = so_far.time, Room(end - so_far.time, so_far.contests, room.watched)
        left, right, count = learner.leap(at(keys.leap, now), so_far.state, so_far.time + 1, rest)
        if right is FIELD:
            weights = learner.field(so_far.state).T  # sums down columns are the quick ones
            chance = (weights * shown.T).sum(0) / weights.sum(0)
            watched = (room.watched & (weights.T > 0)).any(1)
        else:
            chance, watched = shown[left, right], room.watched[left, right]
        so_far = spend(so_far, count, watched, (count.min() >= 0) & (count.sum() <= rest.duels))
        so_far = tell_many(so_far, left, right, count, binomial(at(keys.wins, now), count, chance))
        return so_far._replace(reach=so_far.reach * (count.sum() > 0))

    def pair_off(so_far: _Stretch) -> _Stretch:
        """Draw the right arms of the duels against the field, given their outcomes."""
        weights = learner.field(so_far.state) * jnp.stack([shown, 1 - shown])
        won, lost = multinomial(at(keys.pairs, so_far.time), so_far.unpaired, weights)
        so_far = so_far._replace(unpaired=jnp.zeros_like(so_far.unpaired))
        return tell_many(so_far, ALL, ALL, won + lost, won)

    def going(so_far: _Stretch) -> Array:
        return (so_far.time < end) & (so_far.contests > 0)

    def duels(so_far: _Stretch) -> _Stretch:
        until = so_far.time + jnp.maximum(-so_far.reach, 1)
        return looking_ahead(lax.while_loop(lambda s: going(s) & (s.time < until), duel, so_far))

    def leaps_then_duels(so_far: _Stretch) -> _Stretch:
        # Loops, not a branch at each step, which XLA would answer by copying the tables.
        so_far = lax.while_loop(lambda s: going(s) & (s.reach > 0), leap, so_far)
        if hasattr(learner, "field"):
            so_far = when(so_far.unpaired.any(), pair_off, so_far)
        return lax.while_loop(lambda s: going(s) & (s.reach <= 0), duels, so_far)

    none = jnp.zeros(shown.shape, int)
    start = _Stretch(time, state, none, none, none[:2], room.contests, none[0, 0])
    start = looking_ahead(start) if leaps else start
    last = lax.while_loop(going, leaps_then_duels if leaps else duel, start)
    return Played(last.time, last.state, last.wins + last.losses.T, last.contests >= 0)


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
