"""A rough forecast of a trial's time on one CPU core, made before it runs."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxbai.dueling.adversaries import Script
from jaxbai.dueling.corruption import Odds
from jaxbai.dueling.protocol import FOREVER, Forecast, View
from jaxbai.dueling.referee import Game, ask


def nanoseconds(game: Game) -> float:
    """Usually within a factor of five.

    A learner's `work` method gives its part, and an adversary's `rules` how often it moves.
    """
    preferences, script = game.preferences, game.adversary
    size, horizon = len(preferences), float(game.times[-1])
    each_rule = 500 + 10 * size**2

    def learning(table: np.ndarray, duels: float) -> float:
        if hasattr(game.learner, "work") and game.leaps == hasattr(game.learner, "leap"):
            margins = np.where(np.eye(size), np.inf, table - 0.5)
            best = margins.min(1).argmax()
            return game.learner.work(np.delete(margins[best], best), duels)
        return duels * (100 + 10 * size)

    time = 50 * each_rule + learning(preferences, horizon)
    if not isinstance(script, Script):
        if moves_at_every_duel(game):
            return time + horizon * each_rule
        rules = script.rules(horizon, float(game.budget)) if hasattr(script, "rules") else 0
        return time + rules * each_rule

    odds = Odds.of(preferences, preferences * script.flip * (1 - np.eye(size)))
    duels = max(min(script.until, horizon) - script.start + 1, 0)
    if not (duels and odds.watched.any()):
        return time
    rate, budget = float(odds.flipped.sum() / odds.watched.sum() * 2), float(game.budget)
    at_risk = 1 if game.sees_pair else int(odds.watched.sum()) // 2
    rules = min(duels * at_risk / max(budget, 1), np.log(budget + 2) / rate)
    duels = min(duels, budget / (rate * at_risk))
    if script.slack:  # it holds a lead at that share of the duels
        rules += np.log(duels + 1) / script.slack
        attacked = learning(0.5 + script.slack / 2 * np.sign(preferences - 0.5), duels) / size
    else:
        attacked = learning(np.asarray(odds.shown), duels)
    if script.sparing and hasattr(game.learner, "expect"):
        rules += attacked / 200
    return time + attacked + rules * each_rule


def moves_at_every_duel(game: Game) -> bool:
    """Whether the adversary reads each duel's outcomes, or leaves its rule's `duels` at 1."""
    found = []

    def trace(game: Game) -> None:
        table, time = game.preferences, game.times[0]
        wins, everything = jnp.zeros(table.shape, int), jnp.ones(table.shape, bool)
        public = time, time, table, jnp.asarray(game.winner), wins, time, time
        view = View(*public, lambda: everything, lambda: Forecast(everything, FOREVER))
        found.append(ask(game.adversary, jax.random.key(0), view).by_duel)

    with jax.enable_x64(True):
        jax.eval_shape(trace, game)
    return found[0]
