"""The dueling game as the sweep machinery sees it; adapter.py explains the names."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxbai import dueling
from jaxbai.core.checks import InputError, check_count, check_number
from jaxbai.data.battles import Battles
from jaxbai.data.matrices import MatrixFile
from jaxbai.data.preflib import PrefLib
from jaxbai.dueling import cost, setup
from jaxbai.sweep.adapter import REQUIRED, Ready
from jaxbai.sweep.catalog import by_name, is_built_in, name_of
from jaxbai.sweep.engine import Task, workers
from jaxbai.sweep.grid import Cell

NAME = "dueling"
BEHAVIOUR = 1
CATALOG = {
    "arms": by_name(
        MatrixFile,
        Battles,
        PrefLib,
        dueling.Arithmetic,
        dueling.BradleyTerry,
        dueling.Cyclic,
        dueling.Random,
    ),
    "learner": by_name(
        dueling.Wiwr,
        dueling.InterleavedFilter,
        dueling.BeatTheMean,
        dueling.Rucb,
        dueling.Rmed1,
        dueling.Rmed2,
        dueling.Rmed2fh,
        dueling.Versatile,
        dueling.DoubleThompson,
        dueling.Rex3,
    ),
    "adversary": by_name(
        dueling.NoAdversary,
        dueling.Reversal,
        dueling.Foil,
        dueling.AgainstWinner,
        dueling.OutsideWinner,
        dueling.RandomFlips,
        dueling.Favour,
        dueling.Anchor,
    ),
}
SETTINGS = {"horizon": REQUIRED, "budget": None, "model": "committed"}
OPTIONS = {"checkpoints": 4, "leaps": True, "max_hours": 24}
EXAMPLES = {"horizon": "1_000_000", "arms": "arithmetic", "learner": "wiwr"}
COLUMNS = {"regret": "float64", "corruption": "int64", "winner_corruption": "int64"}
CURVES = tuple(f"{name}_curve" for name in COLUMNS)
FACTS = ("gap", "winner", "regret_by", "checkpoints", "leaps", "precision")
STATUSES = dueling.STATUSES
INVALID = (
    "A move broke the rules: `select` named an arm that does not exist, a rule's chances were not "
    "from 0 to 1 or its `duels` was below 1, or a leap did not fit its room."
)


def make_ready(cells: Sequence[Cell], trials: int, max_hours: float, **options: Any) -> list[Ready]:
    """Check every cell and prepare its game."""
    limit = math.inf if max_hours == math.inf else check_number("max_hours", max_hours, 0)
    recipes = {id(cell.arms): cell.arms for cell in cells}
    instances = {number: setup.built(arms) for number, arms in recipes.items()}
    ready = [_ready(cell, instances[id(cell.arms)], options) for cell in cells]
    if any(instance.copeland for instance in instances.values()):
        for cell, each in zip(cells, ready, strict=True):
            each.facts["regret_by"] = (
                "copeland" if instances[id(cell.arms)].copeland else "condorcet"
            )

    hours = np.array([cell.task.work for cell in ready]) / 3.6e12
    if (total := max(hours.sum() * trials / workers(), hours.max())) > limit:
        cell = cells[hours.argmax()]
        raise InputError(
            f"This sweep would take about {total:,.0f} hours ({total / 24:,.0f} days) on this "
            f"machine's CPU. Its slowest cell, {name_of(cell.learner)} against "
            f"{name_of(cell.adversary)}, cannot leap over enough of its "
            f"{int(cell.settings['horizon']):,} duels. Lower the horizon or the trials, or raise "
            f"max_hours, which is {limit:g}."
        )
    return ready


def _ready(cell: Cell, instance: dueling.Instance, options: dict[str, Any]) -> Ready:
    settings = dict(cell.settings)
    seed = check_count("seed", settings.pop("seed"), 0, 2**63 - 1)
    game = dueling.prepare(instance, cell.learner, cell.adversary, **settings, **options)
    double = game.double or jax.default_backend() != "tpu"
    size, times = len(instance.gaps), tuple(np.unique(game.times).tolist())
    facts = {
        "num_arms": size,
        "horizon": times[-1],
        "budget": settings["budget"],
        "model": settings["model"],
        "seed": seed,
        "gap": float(instance.gaps[instance.runner_up]),
        "winner": instance.names[instance.winner],
        "checkpoints": int(options["checkpoints"]),
        "leaps": game.leaps,
        "precision": "float64" if double else "float32",
    }
    own_code = not (is_built_in(cell.learner) and is_built_in(cell.adversary))
    work = int(cost.nanoseconds(game))
    task = Task(dueling.play, game, seed, double, 4 * size**2, work, own_code, branches=True)
    numbers = instance.preferences.round(12).astype("<f8").tobytes()
    digest = hashlib.sha256(numbers + b"copeland" * instance.copeland).hexdigest()
    return Ready(task, facts, digest, times)
