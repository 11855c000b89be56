"""The best-arm game as the sweep machinery sees it; adapter.py explains the names."""

import collections
import functools
import hashlib
from collections.abc import Sequence

import jax
import numpy as np

from jaxbai import bai
from jaxbai.bai import habits, setup, theory
from jaxbai.bai.arms import Instance
from jaxbai.bai.ordering import Estimator
from jaxbai.bai.referee import RULES, play
from jaxbai.bai.sampling.fast import Fast
from jaxbai.bai.sampling.pool import Pool
from jaxbai.data.pkis2 import Pkis2
from jaxbai.data.rewards import Table
from jaxbai.sweep.adapter import REQUIRED, Ready
from jaxbai.sweep.catalog import by_name, is_built_in
from jaxbai.sweep.engine import Task
from jaxbai.sweep.grid import Cell

NAME = "best-arm"
BEHAVIOUR = 4
CATALOG = {
    "arms": by_name(
        bai.Ladder,
        bai.Means,
        bai.Gaussian,
        bai.Bernoulli,
        bai.Ratings,
        bai.StudentT,
        bai.LogNormal,
        bai.Observed,
        Table,
        Pkis2,
    ),
    "learner": by_name(
        bai.Naive,
        bai.SingleStage,
        bai.RobustElimination,
        bai.RandomSubset,
        bai.Knockout,
        bai.SeCbai,
        bai.MedianSuccessiveElimination,
        bai.Pss,
        bai.Exp3,
        bai.SuccessiveElimination,
        bai.SequentialHalving,
        bai.SuccessiveRejects,
        bai.Lucb,
    ),
    "adversary": by_name(
        bai.NoAdversary,
        bai.Aggressive,
        bai.Optimistic,
        bai.PromoteWorst,
        bai.Foresight,
        bai.Contaminating,
        bai.Budgeted,
    ),
}
SETTINGS = {"epsilon": REQUIRED}
OPTIONS = {"sampling": "auto"}
EXAMPLES = {"epsilon": "0.05", "arms": "ladder", "learner": "robust-elimination"}
COLUMNS = {"rank": "int32", "samples": "int64", "stages": "int32", "corrupted": "int64"}
CURVES = ()
FACTS = (
    "best_arm",
    "pulls_per_arm",
    "estimated_by",
    "guarantee",
    "failure_chance",
    "impossibility",
    "sampling",
    "precision",
)
STATUSES = bai.STATUSES
INVALID = RULES


built = setup.built


def arms_bytes(sets: Sequence[int], cells: Sequence[int]) -> int:
    """Four arrays for each set."""
    return 32 * sum(sets)


def make_ready(cells: Sequence[Cell], trials: int, sampling: str) -> list[Ready]:
    """Check every cell and prepare its game."""
    if not all(is_built_in(cell.adversary) for cell in cells):
        habits.forget()
    sizes = [cell.instance.means.size for cell in cells]
    learners = len({type(cell.learner) for cell in cells})
    widths = _shared_widths(collections.Counter(sizes), trials, learners)
    return [_ready(cell, widths[size], sampling) for cell, size in zip(cells, sizes, strict=True)]


def _shared_widths(cells_by_size: dict[int, int], trials: int, learners: int) -> dict[int, int]:
    """Pad numbers of arms up to a larger one of the grid, where that saves a compilation.

    Compiling a learner costs what 2e8 padded arms do. Past doubling, only trifles are padded.
    """
    widths, width = {}, 0
    for size in sorted(cells_by_size, reverse=True):
        waste = (width - size) * cells_by_size[size] * trials
        if not width or waste > (2e8 * learners if 2 * size > width else 1e6):
            width = size
        widths[size] = width
    return widths


def _ready(cell: Cell, width: int, sampling: str) -> Ready:
    instance, seed, own_code = cell.instance, cell.seed, cell.own_code
    epsilon, size = cell.settings["epsilon"], instance.means.size
    design = setup.design_for(instance, cell.learner, epsilon)
    # So few arms fill no vectors, and so many stages are best played in one native function.
    alone = design.max_samples is not None and size <= 32
    width = 0 if own_code or alone else width
    game = setup.assemble(instance, cell.learner, design, cell.adversary, epsilon, sampling, width)
    partial = design.even or design.seats
    facts = {
        "num_arms": size,
        "epsilon": float(epsilon),
        "seed": seed,
        "pulls_per_arm": design.pulls if design.horizon is None else None,
        "estimated_by": str(Estimator(design.trim, design.groups)),
        "guarantee": design.guarantee,
        "failure_chance": design.failure,
        # Theorem 1 is about learners that sample every arm not yet dropped in every stage.
        "impossibility": None if partial else theory.impossibility(size, epsilon, design.trim),
        "sampling": game.sampling.name,
        "precision": "float64" if game.double else "float32",
    }
    if isinstance(cell.arms, Table) or getattr(cell.arms, "names", None) is not None:
        facts["best_arm"] = instance.name_of(1)
    held, work = game.sampling.footprint(game.widths[0])
    if hasattr(cell.learner, "select") and not isinstance(game.sampling, Pool):
        # Such trials can take many stages, and a batch waits for its slowest.
        held *= 2 if design.pooled and not design.shrinks else 1  # for its sums and counts
        if design.shrinks:  # most stages are narrow, and they need a batch to fill them
            held = min(held, max(held // 8, 512))
        held, work = max(held, 128), work * 64
    if design.seats:  # a trial holds its queue, and plays a stage for every few arms
        held, work = max(held, game.means.size // 64), work * 2 * game.means.size // game.widths[0]
    stages = getattr(game.sampling, "stages", None)
    alone = (
        alone and isinstance(stages, Fast) and not (stages.few or stages.many) and not game.shuffle
    )
    work, in_step = 10**5 if alone else work, alone and not own_code
    task = Task(play, game, seed, game.double, held, work, own_code, alone, in_step)
    return Ready(task, facts, _digest(instance), names=_names(instance))


@functools.lru_cache(maxsize=16)
def _names(instance: Instance) -> tuple[str, ...]:
    if instance.names.dtype != object:
        return ()
    ranks = instance.ranks.tolist()
    named = {rank: instance.name_of(rank) for rank in set(ranks)}
    return tuple(named[rank] for rank in ranks)


@functools.lru_cache(maxsize=16)
def _digest(instance: Instance) -> str:
    # In float32, so that a logarithm's last bit on another machine does not make other arms.
    rewards = instance.rewards
    numbers = np.concatenate([instance.gaps, instance.means[:1], *jax.tree.leaves(rewards)], None)
    return hashlib.sha256(type(rewards).__name__.encode() + numbers.astype("<f4").data).hexdigest()
