"""One trial of the dueling game, as a pure function."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbai.core.checks import InputError
from jaxbai.core.draws import bits
from jaxbai.core.records import record
from jaxbai.core.updates import put
from jaxbai.dueling import corruption
from jaxbai.dueling.corruption import Odds
from jaxbai.dueling.keys import Keys, at
from jaxbai.dueling.protocol import FOREVER, Adversary, Forecast, Problem, Room, Rule, View
from jaxbai.dueling.stepping import play_stretch

STATUSES = ("ok", "invalid")
RULES = (
    "A move broke the rules: `select` named an arm that does not exist, a rule's chances were not "
    "from 0 to 1 or its `duels` was below 1, or a leap did not fit its room."
)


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


class _Trial(NamedTuple):
    """What is fixed for a trial. The referee works in the learner's secret order of the arms."""

    game: Game
    keys: Keys
    arms: Array  # [K] the arm in each seat
    seats: Array  # [K] the seat of each arm
    preferences: Array  # [K, K] by seat

    def hide(self, table: Array) -> Array:
        return table[self.arms][:, self.arms]

    def reveal(self, table: Array) -> Array:
        return table[self.seats][:, self.seats]

    @property
    def winner(self) -> Array:
        return self.seats[self.game.winner]

    @property
    def gaps(self) -> Array:
        given = self.game.gaps
        return self.preferences[self.winner] - 0.5 if given is None else given[self.arms]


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
    trial, size, horizon = _seat(Keys.of(key), game), len(game.preferences), game.times[-1]
    start = _Progress(
        jnp.zeros((), int),
        jax.tree.map(jnp.asarray, game.learner.init(trial.keys.init, Problem(size, horizon))),
        jnp.zeros((size, size), int),
        jnp.zeros(2, int),
        jnp.zeros((len(game.times), 3)),
        jnp.array(True),
    )
    # In a batch, trials whose budget is spent wait for the others, and then go on in step.
    play_rules = partial(_while_funded, game, horizon, partial(_play_rule, trial))
    end = lax.while_loop(lambda now: now.legal & (now.time < horizon), play_rules, start)

    last = end.curves[jnp.sum(game.times < horizon)]
    curves = jnp.where(game.times < horizon, end.curves.T, last[:, None])
    plays = end.wins.sum(0) + end.wins.sum(1)
    chosen = trial.arms[plays.argmax()], jnp.sum(plays * (trial.gaps > 0))
    return Outcome._make([last[0], *end.spent, (~end.legal).astype(jnp.int32), *curves, *chosen])


def _seat(keys: Keys, game: Game) -> _Trial:
    index = jnp.arange(len(game.preferences), dtype=jnp.uint32)
    lot = bits(keys.seats, index)
    ahead = (lot[:, None] > lot) | ((lot[:, None] == lot) & (index[:, None] > index))
    seats = ahead.sum(1, dtype=jnp.uint32)
    arms = jnp.where(seats == index[:, None], index, 0).sum(1, dtype=jnp.uint32)
    return _Trial(game, keys, arms, seats, game.preferences[arms][:, arms])


def _while_funded(
    game: Game, end: Array, step: Callable[[_Progress], _Progress], start: _Progress
) -> _Progress:
    """Take steps until a time, or until the budget runs out if some is left."""

    def going(now: _Progress) -> Array:
        funded = now.spent[0] < game.budget
        return now.legal & (now.time < end) & (funded == (start.spent[0] < game.budget))

    return lax.while_loop(going, step, start)


def _play_rule(trial: _Trial, progress: _Progress) -> _Progress:
    """The adversary commits to a rule, and the learner plays for as long as it holds."""
    (game, keys, *_), time, left = trial, progress.time, trial.game.budget - progress.spent[0]

    def outcomes() -> Array:
        return trial.reveal(corruption.outcomes(at(keys.nature, time), trial.preferences))

    def forecast() -> Forecast:
        pairs, duels = _forecast(game, progress)
        return Forecast(trial.reveal(pairs), duels)

    public = game.times[-1], game.preferences, game.winner, trial.reveal(progress.wins)
    view = View(time + 1, *public, progress.spent[0], left, outcomes, forecast)
    flip, duels, by_duel = ask(game.adversary, at(keys.rule, time), view)
    progress = progress._replace(legal=jnp.all((flip >= 0) & (flip <= 1)) & (duels >= 1))
    flip = jnp.where(jnp.eye(len(flip), dtype=bool) | (left <= 0), 0, trial.hide(flip))
    duels = jnp.minimum(jnp.where(left > 0, duels, FOREVER), view.horizon - time).astype(int)
    odds = Odds.of(trial.preferences, trial.preferences * flip)
    play_on = partial(_play_on, trial, Move(flip, duels, by_duel), odds, time)
    return _while_funded(game, time + duels, play_on, progress)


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


def _forecast(game: Game, progress: _Progress) -> Forecast:
    learner, state, time = game.learner, progress.state, progress.time + 1
    if not hasattr(learner, "expect"):
        return Forecast(jnp.ones(progress.wins.shape, bool), FOREVER)
    pairs, limit = learner.expect(state, time), game.times[-1] - progress.time
    duels = jnp.maximum(learner.reach(state, time, limit), 1) if game.leaps else 1
    return Forecast(pairs | pairs.T, duels)


def _play_on(trial: _Trial, move: Move, odds: Odds, start: Array, progress: _Progress) -> _Progress:
    """Play to the rule's end, the next checkpoint, or as far as the budget is sure to last."""
    (game, keys, *_), (time, state, wins, spent, curves, _) = trial, progress
    checkpoint, left = jnp.sum(game.times <= time), game.budget - spent[0]
    at_risk = jnp.where(game.sees_pair, 0, odds.watched.sum() // 2)  # the most flips in one duel
    alone = (move.by_duel & (time == start)) | (left < at_risk)

    def settled() -> Odds:
        affordable = jnp.where(game.sees_pair, move.flip.size, left)
        return corruption.realise(at(keys.nature, time), trial.preferences, move.flip, affordable)

    odds = lax.cond(alone, settled, lambda: odds)
    duels = jnp.minimum(start + move.duels, game.times[checkpoint]) - time
    duels = jnp.where(at_risk > 0, jnp.minimum(duels, left // jnp.maximum(at_risk, 1)), duels)
    duels = jnp.where(alone, 1, duels)
    room = Room(duels, jnp.where(game.sees_pair & (left > 0), left, duels), odds.watched)
    played = play_stretch(keys, game.learner, state, time, odds.shown, room, game.leaps)

    def cost() -> Array:
        committed = jnp.where(game.sees_pair, 0, duels)
        made = corruption.flips(at(keys.flips, time), odds, played.wins, committed)
        return jnp.stack([made.sum(), (made[trial.winner] + made[:, trial.winner]).sum()])

    spent += lax.cond(odds.watched.any(), cost, lambda: 0 * spent)
    wins += played.wins
    curves = put(curves, checkpoint, jnp.append(_regret(wins, trial.gaps), spent))
    return _Progress(played.time, played.state, wins, spent, curves, played.legal)


def _regret(wins: Array, gaps: Array) -> Array:
    """Arm by arm, since the last digit of a `sum` would depend on how the trials are batched."""
    by_arm = wins.sum(0) + wins.sum(1), gaps
    return lax.scan(lambda so_far, arm: (so_far + arm[0] * arm[1], None), 0 * gaps[0], by_arm)[0]
