"""One trial of the dueling game, as a pure function."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits, derive
from jaxbai.core.records import record
from jaxbai.core.updates import put
from jaxbai.dueling import corruption
from jaxbai.dueling.corruption import Odds
from jaxbai.dueling.protocol import FOREVER, Adversary, Forecast, Problem, Room, Rule, View
from jaxbai.dueling.stepping import counters, play_stretch

STATUSES = ("ok", "invalid")


@record
class Game:
    """Everything that a trial needs, as made by `prepare`."""

    learner: Any
    adversary: Adversary
    preferences: Any  # [K, K] the chance that i beats j
    winner: Any
    gaps: Any  # [K] each arm's regret; None if it is the winner's margin over that arm
    times: Any  # the checkpoints, rising, padded with the horizon
    budget: Any  # flips; with no limit, more than can be spent
    sees_pair: Any  # whether the adversary pays only for the pair that is played
    leaps: bool = jax.tree.static()
    double: bool = jax.tree.static()  # whether it needs JAX's 64-bit types


class Outcome(NamedTuple):
    """The result of one trial: at the horizon, and at each of the game's `times`."""

    regret: Array  # the sum of both arms' gaps over all duels
    corruption: Array  # C, the flips
    winner_corruption: Array  # C_1, those in the winner's pairs
    status: Array  # an index into STATUSES
    regret_curve: Array
    corruption_curve: Array
    winner_corruption_curve: Array
    favourite: Array  # the arm that was played the most
    astray: Array  # the plays of arms that have regret; a duel is two plays


class _Progress(NamedTuple):
    time: Array  # duels played
    state: Any  # the learner's
    wins: Array  # [K, K] as shown to the learner, in its order
    spent: Array  # [2] C and C_1
    curves: Array  # [checkpoints, 3]
    legal: Array


class _Seating(NamedTuple):
    """The learner's secret order of the arms, in which the referee works too."""

    arms: Array  # [K] the arm in each seat
    seats: Array  # [K] the seat of each arm

    def hide(self, table: Array) -> Array:
        return table[self.arms][:, self.arms]

    def reveal(self, table: Array) -> Array:
        return table[self.seats][:, self.seats]


class Move(NamedTuple):
    """A checked rule."""

    flip: Array  # [K, K]
    duels: Array
    by_duel: bool  # whether the adversary read the next duel's outcomes, or moves at every duel


def play(key: Array, game: Game) -> Outcome:
    """Play one trial. Batch it with `jax.vmap`, over keys or over stacked games.

    >>> from jaxbai import dueling
    >>> game = dueling.prepare(dueling.Arithmetic(2), dueling.Rex3(), dueling.RandomFlips(1), 100)
    >>> int(jax.jit(play)(jax.random.key(0), game).corruption)
    100
    """
    if game.double and jax.dtypes.canonicalize_dtype(float) != jnp.float64:
        raise InputError("This game needs 64-bit numbers. Play it in `with jax.enable_x64(True):`.")
    game = jax.tree.map(jnp.asarray, game)
    size, horizon = len(game.preferences), game.times[-1]
    seat_key, init_key, key = derive(key, jnp.arange(3))
    seating = _seat(seat_key, size)
    preferences, winner = seating.hide(game.preferences), seating.seats[game.winner]
    gaps = preferences[winner] - 0.5 if game.gaps is None else game.gaps[seating.arms]

    def play_rule(progress: _Progress) -> _Progress:
        """The adversary commits to a rule, and the learner plays for as long as it holds."""
        rule_key, nature_key = derive(derive(key, *counters(progress.time)), jnp.arange(2))

        def outcomes() -> Array:
            return seating.reveal(corruption.outcomes(nature_key, preferences))

        def forecast() -> Forecast:
            pairs, duels = _forecast(game, progress)
            return Forecast(seating.reveal(pairs), duels)

        time, spent = progress.time, progress.spent[0]
        public = game.preferences, game.winner, seating.reveal(progress.wins)
        view = View(time + 1, horizon, *public, spent, game.budget - spent, outcomes, forecast)
        flip, duels, by_duel = ask(game.adversary, rule_key, view)
        legal = jnp.all((flip >= 0) & (flip <= 1)) & (duels >= 1)
        flip = jnp.where(jnp.eye(size, dtype=bool), 0, seating.hide(flip))
        duels = jnp.minimum(jnp.where(spent < game.budget, duels, FOREVER), horizon - time)
        expiry = time + duels.astype(int)

        def play_on(now: _Progress) -> _Progress:
            alone = by_duel & (now.time == time)
            return _play_on(key, game, preferences, winner, gaps, flip, alone, expiry, now)

        progress = progress._replace(legal=legal)
        return lax.while_loop(lambda now: now.legal & (now.time < expiry), play_on, progress)

    start = _Progress(
        jnp.zeros((), int),
        jax.tree.map(jnp.asarray, game.learner.init(init_key, Problem(size, horizon))),
        jnp.zeros((size, size), int),
        jnp.zeros(2, int),
        jnp.zeros((len(game.times), 3)),
        jnp.array(True),
    )
    end = lax.while_loop(lambda now: now.legal & (now.time < horizon), play_rule, start)
    last = end.curves[jnp.sum(game.times < horizon)]
    curves = jnp.where(game.times < horizon, end.curves.T, last[:, None])
    plays = end.wins.sum(0) + end.wins.sum(1)
    chosen = seating.arms[plays.argmax()], jnp.sum(plays * (gaps > 0))
    return Outcome._make([last[0], *end.spent, (~end.legal).astype(jnp.int32), *curves, *chosen])


def ask(adversary: Adversary, key: Array, view: View) -> Move:
    """Get the adversary's rule, and note while tracing whether it looks at the outcomes."""
    looks = []

    def outcomes() -> Array:
        looks.append(True)
        return view.outcomes

    rule = adversary(key, dataclasses.replace(view, _outcomes=outcomes))
    shape = view.preferences.shape
    if (
        not isinstance(rule, Rule)
        or jnp.shape(rule.flip) not in ((), shape)
        or jnp.ndim(rule.duels)
    ):
        raise InputError(
            f"A dueling adversary must return Rule(flip, duels): chances of shape {shape}, and one "
            f"number. Got {jax.tree.map(jnp.shape, rule)}, in shapes."
        )
    flip = jnp.broadcast_to(jnp.asarray(rule.flip, float), shape)
    always_one = isinstance(rule.duels, int) and rule.duels == 1
    return Move(flip, jnp.asarray(rule.duels, float), bool(looks) or always_one)


def _seat(key: Array, size: int) -> _Seating:
    index = jnp.arange(size, dtype=jnp.uint32)
    lot = bits(key, index)
    ahead = (lot[:, None] > lot) | ((lot[:, None] == lot) & (index[:, None] > index))
    seats = ahead.sum(1, dtype=jnp.uint32)
    return _Seating(jnp.where(seats == index[:, None], index, 0).sum(1, dtype=jnp.uint32), seats)


def _forecast(game: Game, progress: _Progress) -> Forecast:
    learner, state, time = game.learner, progress.state, progress.time + 1
    if not hasattr(learner, "expect"):
        return Forecast(jnp.ones(progress.wins.shape, bool), FOREVER)
    pairs, limit = learner.expect(state, time), game.times[-1] - progress.time
    duels = jnp.maximum(learner.reach(state, time, limit), 1) if game.leaps else 1
    return Forecast(pairs | pairs.T, duels)


def _play_on(
    key: Array,
    game: Game,
    preferences: Array,
    winner: Array,
    gaps: Array,
    flip: Array,
    alone: Array,
    expiry: Array,
    progress: _Progress,
) -> _Progress:
    """Play to the rule's end, the next checkpoint, or as far as the budget is sure to last."""
    time, state, wins, spent, curves, _ = progress
    _, nature_key, learner_key, flips_key = derive(derive(key, *counters(time)), jnp.arange(4))
    checkpoint, left = jnp.sum(game.times <= time), game.budget - spent[0]
    flip = jnp.where(left > 0, flip, 0)
    odds = Odds(preferences, preferences * flip)
    at_risk = jnp.where(game.sees_pair, 0, odds.watched.sum() // 2)  # the most flips in one duel
    alone |= left < at_risk
    affordable = jnp.where(game.sees_pair, flip.size, left)
    odds = lax.cond(
        alone, lambda: corruption.realise(nature_key, preferences, flip, affordable), lambda: odds
    )
    duels = jnp.minimum(expiry, game.times[checkpoint]) - time
    duels = jnp.where(at_risk > 0, jnp.minimum(duels, left // jnp.maximum(at_risk, 1)), duels)
    duels = jnp.where(alone, 1, duels)
    room = Room(duels, jnp.where(game.sees_pair & (left > 0), left, duels), odds.watched)

    played = play_stretch(learner_key, game.learner, state, time, odds.shown, room, game.leaps)
    recent = played.won + played.lost.T
    made = corruption.flips(flips_key, odds, recent, jnp.where(game.sees_pair, 0, duels))
    spent += jnp.stack([made.sum(), made[winner].sum() + made[:, winner].sum()])
    wins += recent
    regret = jnp.sum((wins.sum(0) + wins.sum(1)) * gaps)
    curves = put(curves, checkpoint, jnp.append(regret, spent))
    return _Progress(played.time, played.state, wins, spent, curves, played.contests >= 0)
