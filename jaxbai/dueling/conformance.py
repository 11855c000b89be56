"""Checks that a learner or an adversary keeps the rules. An InputError says how it does not."""

from typing import Any

import jax
import numpy as np
from jax import lax
from scipy import special

from jaxbai.core.checks import InputError, check_count
from jaxbai.core.compiling import jit_briefly
from jaxbai.core.records import check_pure
from jaxbai.dueling.adversaries import Reversal
from jaxbai.dueling.arms import Arithmetic
from jaxbai.dueling.learners.rex3 import Rex3
from jaxbai.dueling.protocol import Learner
from jaxbai.dueling.referee import RULES, Game, play
from jaxbai.dueling.setup import prepare

_UNLIKELY = 1e-6  # a sound player fails a statistical check with this chance


def check_learner(
    learner: Learner, num_arms: int = 4, horizon: int = 1000, trials: int = 256
) -> None:
    """Play a learner against a reversal, and check its state, its moves and its leaps.

    - Its state keeps its shapes and types, and its code draws nothing while it is traced.
    - Its moves are legal.
    - If it leaps, its mean regret is that of its single duels.
    """
    arms, name = Arithmetic(num_arms, 0.4 / max(num_arms - 1, 1)), type(learner).__name__
    leaping, stepping = (
        prepare(arms, learner, Reversal(), horizon, budget=horizon // 10, leaps=leaps)
        for leaps in (True, False)
    )
    regrets = _regrets(leaping, trials, name, seed=0)
    if leaping.leaps:
        singly = _regrets(stepping, trials, name, seed=1)
        error = ((regrets.var() + singly.var()) / trials) ** 0.5 + 1e-5 * singly.mean()
        if abs(regrets.mean() - singly.mean()) > -special.ndtri(_UNLIKELY / 2) * error:
            raise InputError(
                f"{name}'s mean regret is {regrets.mean():.4g} with leaps and {singly.mean():.4g} "
                "without. A leap may hold only duels whose choice no outcome in it could change."
            )


def check_adversary(
    adversary: Any, num_arms: int = 4, horizon: int = 200, trials: int = 16
) -> None:
    """Play an adversary against REX3, and check its moves.

    They must have the right shapes and be legal, and its code must draw nothing while it is traced.
    """
    name = getattr(adversary, "__name__", type(adversary).__name__)
    _regrets(prepare(Arithmetic(num_arms), Rex3(), adversary, horizon), trials, name, seed=0)


def _regrets(game: Game, trials: int, who: str, seed: int) -> np.ndarray:
    keys = jax.random.split(jax.random.key(seed), check_count("trials", trials, 1, 10**6))
    with jax.enable_x64(game.double):
        check_pure(who, play, keys[0], game)
        found = jit_briefly(lambda game: lax.map(lambda key: play(key, game), keys))(game)
    if np.any(found.status):
        raise InputError(f"{who}: {RULES}")
    return np.asarray(found.regret, float)
