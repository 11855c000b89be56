"""The dueling game as the sweep machinery sees it; adapter.py explains the names."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxbai import dueling
from jaxbai.data.battles import Battles
from jaxbai.data.matrices import MatrixFile
from jaxbai.data.preflib import PrefLib
from jaxbai.dueling import cost, setup
from jaxbai.dueling.adversaries import Script
from jaxbai.dueling.arms import Instance
from jaxbai.dueling.referee import RULES, play
from jaxbai.sweep.adapter import REQUIRED, Ready
from jaxbai.sweep.catalog import by_name, name_of
from jaxbai.sweep.engine import Task
from jaxbai.sweep.grid import Cell
from jaxbai.sweep.hours import MAX_HOURS, check_hours

NAME = "dueling"
BEHAVIOUR = 2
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
OPTIONS = {"checkpoints": 4, "leaps": True, "max_hours": MAX_HOURS}
EXAMPLES = {"horizon": "1_000_000", "arms": "arithmetic", "learner": "wiwr"}
COLUMNS = {"regret": "float64", "corruption": "int64", "winner_corruption": "int64"}
CURVES = tuple(f"{name}_curve" for name in COLUMNS)
FACTS = ("gap", "winner", "regret_by", "checkpoints", "leaps", "precision")
STATUSES = dueling.STATUSES
INVALID = RULES


built = setup.built


def arms_bytes(sets: Sequence[int], cells: Sequence[int]) -> int:
    """A matrix for each set, and the adversary's for each cell."""
    return 8 * sum(size**2 for size in (*sets, *cells))


def make_ready(cells: Sequence[Cell], trials: int, max_hours: float, **options: Any) -> list[Ready]:
    """Check every cell and prepare its game."""
    ready = [_ready(cell, options) for cell in cells]
    if any(cell.instance.copeland for cell in cells):
        for cell, each in zip(cells, ready, strict=True):
            each.facts["regret_by"] = "copeland" if cell.instance.copeland else "condorcet"

    works = [each.task.work for each in ready]
    slowest = cells[works.index(max(works))]
    fix = (
        f"Its slowest cell, {name_of(slowest.learner)} against {name_of(slowest.adversary)}, "
        f"cannot leap over enough of its {int(slowest.settings['horizon']):,} duels. Lower the "
        "horizon or the trials"
    )
    check_hours("sweep", works, [trials] * len(cells), max_hours, fix)
    return ready


def _ready(cell: Cell, options: dict[str, Any]) -> Ready:
    instance, seed, own_code = cell.instance, cell.seed, cell.own_code
    settings = {name: cell.settings[name] for name in SETTINGS}
    game = setup.prepare(instance, cell.learner, cell.adversary, **settings, **options)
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
    work = int(cost.nanoseconds(game))
    # More arms would outgrow the cache, and other players' loops may end far apart.
    scripted = isinstance(game.adversary, Script) and not own_code
    in_step = scripted and not hasattr(cell.learner, "leap") and size <= 32
    task = Task(play, game, seed, double, 4 * size**2, work, own_code, True, in_step)
    return Ready(task, facts, _digest(instance), times=times)


@functools.lru_cache(maxsize=16)
def _digest(instance: Instance) -> str:
    numbers = instance.preferences.round(12).astype("<f8").tobytes()
    return hashlib.sha256(numbers + b"copeland" * instance.copeland).hexdigest()
