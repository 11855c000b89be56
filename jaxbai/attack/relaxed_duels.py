"""The dueling game, relaxed so that gradients flow through it.

An arm is chosen by weights that are nearly one-hot. Outcomes, flips and counts are real numbers.
It plays every duel, so its time and memory grow with the horizon.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai import dueling
from jaxbai.attack import soft
from jaxbai.attack.on_duels import LEAST_CHANCE, DuelAttack, holds_for
from jaxbai.attack.relaxed_learners import RELAXED
from jaxbai.core.checks import InputError
from jaxbai.core.records import record
from jaxbai.dueling.protocol import Problem, View

MAX_WORK = 2**22  # duels times pairs of arms


@record
class RelaxedDuels:
    """A relaxed dueling game, as made by `relax`. Every number in it can take a gradient."""

    learner: Any
    adversary: DuelAttack
    preferences: Any  # [K, K]; P and 1 - Pᵀ are averaged, so a gradient keeps their sum at 1
    budget: ArrayLike
    winner: int = jax.tree.static()
    horizon: int = jax.tree.static()
    sees_pair: bool = jax.tree.static()


class _Progress(NamedTuple):
    state: Any  # the learner's
    wins: Array  # [K, K]
    spent: Array
    regret: Array
    flip: Array  # [K, K] the adversary's rule
    expiry: Array


def relax(
    arms: Any, learner: Any, adversary: DuelAttack, horizon: int, **settings: Any
) -> RelaxedDuels:
    """Check a game, ready for `regret`. The `settings` are `budget` and `model`."""
    game = dueling.prepare(arms, learner, adversary, horizon, **settings)
    if type(learner) not in RELAXED or game.preferences.size * horizon > MAX_WORK:
        raise InputError(
            "Of the dueling learners only WIWR, RUCB and Versatile-DB are relaxed, for a horizon "
            f'of up to {MAX_WORK:,} / K². Use method="evolution".'
        )
    if game.gaps is not None:
        raise InputError('Copeland regret has no relaxation. Use method="evolution".')
    if not isinstance(adversary, DuelAttack):
        raise InputError(f"A relaxed dueling game needs a DuelAttack; got {adversary!r:.100}.")
    fixed = int(game.winner), int(horizon), bool(game.sees_pair)
    learner = jax.tree.map(np.float64, learner)
    return RelaxedDuels(learner, adversary, game.preferences, np.float64(game.budget), *fixed)


def regret(key: Array, game: RelaxedDuels, temperature: ArrayLike) -> Array:
    """The regret of one relaxed trial."""
    game = jax.tree.map(jnp.asarray, game)
    seat_key, init_key, key = jax.random.split(key, 3)
    size, horizon = len(game.preferences), jnp.asarray(game.horizon)
    order = jax.random.permutation(seat_key, size)
    table = (0.5 + (game.preferences - game.preferences.T) / 2)[order][:, order]
    winner = jnp.argmax(order == game.winner)
    gaps, upper = table[winner] - 0.5, np.triu(np.ones((size, size)), 1)
    learner = RELAXED[type(game.learner)](game.learner, temperature)
    foresees = game.adversary.reads and hasattr(game.learner, "expect")

    @jax.checkpoint
    def duel(now: _Progress, time: Array) -> tuple[_Progress, None]:
        choice_key, nature_key = jax.random.split(jax.random.fold_in(key, time))
        left = game.budget - now.spent
        pair, possible = learner.select(jax.random.gumbel(choice_key, (2, size)), now.state, time)

        view = View(
            time, horizon, table, winner, now.wins, now.spent, left, NotImplemented, NotImplemented
        )
        wishes, due = game.adversary.wishes(view), foresees | (time >= now.expiry)
        wishes *= jax.nn.sigmoid((wishes / LEAST_CHANCE - 1) / temperature)
        flip = jnp.where(due, wishes, now.flip)

        noise = jax.random.logistic(nature_key, (2, size, size))
        won = soft.toss(noise[0], table, temperature)
        won = won * upper + ((1 - won) * upper).T + jnp.diag(won.diagonal())
        wanted = won * soft.toss(noise[1], flip, temperature) * (upper + upper.T)
        wanted *= possible if foresees else 1
        charged = pair + pair.T if game.sees_pair else 1
        cost = wanted * charged
        before = jnp.cumsum(cost).reshape(size, size) - cost
        made = wanted * jnp.clip(left - before, 0, 1)
        shown = won - made + made.T

        return _Progress(
            learner.update(now.state, pair, shown, time),
            now.wins + (pair + pair.T) * shown * (upper + upper.T),
            now.spent + jnp.sum(made * charged),
            now.regret + jnp.sum(pair * (gaps[:, None] + gaps)),
            flip,
            jnp.where(due, time + holds_for(time), now.expiry),
        ), None

    none, zero = jnp.zeros_like(table), jnp.zeros_like(table[0, 0])
    start = _Progress(
        learner.init(init_key, Problem(size, horizon)), none, zero, zero, none, 0 * horizon
    )
    return lax.scan(duel, start, jnp.arange(game.horizon) + 1)[0].regret
