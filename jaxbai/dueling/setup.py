"""From preferences, a learner, an adversary and a horizon to a checked `Game`, on the host."""

import math
from typing import Any

import numpy as np

from jaxbai.core.checks import InputError, check_built, check_choice, check_count, check_flag
from jaxbai.core.records import traceable
from jaxbai.dueling.adversaries import MAX_HORIZON
from jaxbai.dueling.arms import Arms, Instance
from jaxbai.dueling.protocol import Learner
from jaxbai.dueling.referee import Game

MODELS = ("committed", "sees-pair")


def prepare(
    arms: Arms | Instance,
    learner: Learner,
    adversary: Any,
    horizon: int,
    *,
    budget: int | None = None,
    model: str = "committed",
    checkpoints: int = 4,
    leaps: bool = True,
) -> Game:
    """Check a game, ready for `play`.

    `budget` limits the flips. Under the `model` "committed" the adversary pays for every pair, and
    under "sees-pair" for the pair played. `checkpoints` is their number in each decade of time.
    """
    instance = built(arms)
    size, horizon = len(instance.gaps), check_count("horizon", horizon, 1, MAX_HORIZON)
    learner = checked_learner(learner)
    if hasattr(adversary, "script"):
        adversary = adversary.script(instance)
    elif not callable(adversary) or type(adversary).__module__.startswith("jaxbai.bai"):
        raise InputError(f"{adversary!r} is no dueling adversary, to be called with (key, view).")

    most = size * (size - 1) // 2 * horizon
    if most >= 2**63:
        raise InputError(
            f"{size:,} arms and {horizon:,} duels could overflow a 64-bit count of flips. Lower "
            "the horizon."
        )
    times = times_for(horizon, checkpoints)
    return Game(
        learner=learner,
        adversary=traceable(adversary),
        preferences=instance.preferences,
        winner=np.int32(instance.winner),
        gaps=instance.gaps if instance.copeland else None,
        times=np.pad(times, (0, -len(times) % 64), "edge"),  # so that horizons share a program
        budget=np.int64(
            most
            if budget in (None, math.inf)
            else min(check_count("budget", budget, 0, 2**62), most)
        ),
        sees_pair=np.bool_(check_choice("model", model, MODELS) == "sees-pair"),
        leaps=check_flag("leaps", leaps) and hasattr(learner, "leap"),
        double=horizon > 10**6 or most >= 2**31,
    )


def checked_learner(learner: Any) -> Learner:
    """Refuse what is no dueling learner, and let one check its own values."""
    for method in ("init", "select", "update"):
        if not callable(getattr(learner, method, None)):
            raise InputError(f"{learner!r} is no dueling learner: it has no `{method}` method.")
    if hasattr(learner, "design"):
        raise InputError(f"{learner!r} plays the best-arm game, not the dueling game.")
    if hasattr(learner, "check"):
        learner.check()
    return traceable(learner)


def built(arms: Any) -> Instance:
    """The instance that a recipe makes."""
    fix = (
        "preference matrix. Use dueling.Matrix(values), Arithmetic, BradleyTerry, Cyclic or Random"
    )
    return check_built(arms, Instance, fix)


def times_for(horizon: int, checkpoints: int) -> np.ndarray:
    """Times spaced evenly on a log scale, to three digits, and then the horizon.

    >>> times_for(500, 2).tolist()
    [1, 3, 10, 32, 100, 316, 500]
    """
    steps = check_count("checkpoints (in each decade)", checkpoints, 0, 100)
    marks = {round(float(f"{10 ** (step / steps):.3g}")) for step in range(15 * steps)}
    return np.array([*sorted(mark for mark in marks if mark < horizon), horizon], np.int64)
