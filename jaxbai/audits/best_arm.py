"""The learners, attacks and budgets with which rewards are audited."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxbai import bai
from jaxbai.audits.findings import Terms
from jaxbai.audits.playing import Played, Setting, play
from jaxbai.audits.promotion import Promote
from jaxbai.bai.rewards import Normal, Table
from jaxbai.core.checks import InputError, check_count, listing
from jaxbai.sweep import best_arm
from jaxbai.sweep.grid import Cell

MAX_ARMS = 2000
BUDGETS = (0, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1)
_DELTA = 0.05  # for all, so that their costs compare
_LEARNERS: dict[str, tuple[Any, str]] = {
    "naive": (
        bai.Naive(delta=_DELTA),
        "samples every arm once and for all, and takes the best-looking",
    ),
    "sequential-halving": (bai.SequentialHalving(), "keeps the better half by the mean, in turn"),
    "successive-elimination": (
        bai.SuccessiveElimination(delta=_DELTA, growth=0.5),
        "drops an arm once its mean is surely behind",
    ),
    "pss": (bai.Pss(), "halves too, but pulls arms at random"),
    "robust-elimination": (
        bai.RobustElimination(delta=_DELTA),
        "drops arms in stages, and those whose estimates jump",
    ),
    "knockout": (
        bai.Knockout(delta=_DELTA),
        "compares a few arms at a time, too few to fund an attack",
    ),
}
LEARNERS = tuple(_LEARNERS)
_VALUES = 16  # distinct rewards of an arm, each of which costs a draw


def audit(instance: bai.Instance, setting: Setting, notes: list[str]) -> Played:
    """Play each learner against each attack at each budget that it accepts."""
    size, trials = instance.means.size, setting.trials or 100
    check_count("The number of arms in an audit", size, 2, MAX_ARMS, "Keep the likeliest.")
    if setting.horizon is not None:
        raise InputError("horizon is a number of duels, and this data holds rewards. Leave it out.")
    if instance.tied:
        group = instance.ranks[np.argmin(instance.gaps)]
        tied = listing(instance.names[instance.ranks == group])
        notes.append(f"Arms with equal means share a rank, as do {tied}.")
    instance, in_range = _simulated(instance, notes), isinstance(instance.rewards, Table)
    attacks: dict[str, Any] = {"sinking the best arms": Promote(0, in_range)}
    if not in_range:  # one far sample is enough, also in a stage too small for a budget of one
        attacks["contamination"] = bai.Contaminating(10 * (np.ptp(instance.means) + instance.sigma))
    first = int(np.sum(instance.ranks == 1)) + 1
    targets = np.unique(np.geomspace(first, size, 6).round().astype(int)).tolist()
    for place in targets:
        attacks[f"promoting {instance.names[place - 1]}"] = Promote(place, in_range)

    cells, tasks, refusals = [], [], {}
    lead = float(instance.means[0] - instance.means[first - 1])
    for name in setting.learners or [name for name in LEARNERS if in_range or name != "pss"]:
        learner = _LEARNERS[name][0]
        if hasattr(learner, "assumed_gap"):  # not the least gap, which may be far down the field
            learner = dataclasses.replace(learner, assumed_gap=lead / 2)
        if name == "successive-elimination" and first > 2 and not setting.learners:
            refusals[name] = (
                "It was left out, since it would never stop while the best arms are tied."
            )
            continue
        for budget in setting.budgets or BUDGETS:
            given = {"epsilon": budget, "seed": setting.seed}
            tried = attacks if budget else {"none": Promote(0, in_range)}
            row = [
                Cell(None, learner, attack, given, {"attack": label, "learner": name}, instance)
                for label, attack in tried.items()
            ]
            try:
                tasks += _tasks(row, trials)
            except InputError as error:
                reason = str(error).partition(". ")[0].rstrip(".")
                refusals[name] = f"It does not apply from a budget of {100 * budget:g}%. {reason}."
                break
            cells += row

    frames = []
    for cell, found in zip(cells, play(tasks, trials, setting.progress), strict=True):
        rank = found["rank"]
        columns = {"budget": cell.settings["epsilon"], "trial": np.arange(trials), "rank": rank}
        frames.append(pd.DataFrame(cell.at | columns | {"cost": found["samples"], "score": rank}))
    if not frames:
        raise InputError(f"No learner can be run on this data. {next(iter(refusals.values()))}")
    rows = pd.concat(frames, ignore_index=True)
    rows["arm"] = rows["rank"].map({r: instance.name_of(r) for r in rows["rank"].unique()})
    return Played(rows, refusals, _terms(instance, trials, len(targets)))


def _tasks(cells: Sequence[Cell], trials: int) -> list[Any]:
    with warnings.catch_warnings():  # ranks that no learner aims at are no concern of an audit
        warnings.filterwarnings("ignore", "On these rewards")
        return [ready.task for ready in best_arm.make_ready(cells, trials, "auto")]


def _simulated(instance: bai.Instance, notes: list[str]) -> bai.Instance:
    """The same arms, in the form that suits an audit."""
    rewards = instance.rewards
    if type(rewards) is Normal:  # with one sigma, the paper's pulls would take no account of it
        sigmas = np.broadcast_to(rewards.sigma, instance.means.shape).copy()
        return dataclasses.replace(instance, law=Normal(sigmas))
    if not isinstance(rewards, Table) or rewards.values.shape[1] <= _VALUES:
        return instance
    mass = -np.diff(np.cumprod(1 - rewards.shares, 1), prepend=1)
    law = Table.of(*np.stack(list(map(_condensed, rewards.values, mass)), 1))
    notes.append(
        f"Each arm's values are condensed to {_VALUES}, with the same mean, standard deviation "
        "and range."
    )
    return dataclasses.replace(instance, law=law)


def _condensed(values: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """[2, _VALUES] values and chances. Two stand for each slice, and one of them is at its edge."""
    values, mass, points = values[mass > 0], mass[mass > 0], []
    if values.size <= _VALUES:
        points = list(zip(values, mass, strict=True))
    for number, part in enumerate([] if points else np.array_split(range(mass.size), _VALUES // 2)):
        own, weights = values[part], mass[part]
        mean, edge = np.average(own, weights=weights), own[-1 if number else 0]
        variance, lean = np.average((own - mean) ** 2, weights=weights), mean - edge
        at_edge = weights.sum() * variance / (variance + lean**2) if lean else 0
        inner = np.clip(mean + variance / lean, own[0], own[-1]) if lean else mean
        points += [(edge, at_edge), (inner, weights.sum() - at_edge)]
    return np.array(sorted(points) + [(values[-1], 0)] * (_VALUES - len(points))).T


def _terms(instance: bai.Instance, trials: int, targets: int) -> Terms:
    low, high = instance.rewards.support
    writes = (
        f"It writes only rewards that could be real, from {low:g} to {high:g}."
        if isinstance(instance.rewards, Table)
        else "It may write any value, however large."
    )
    blind = (
        ""
        if isinstance(instance.rewards, Table)
        else " Contamination, which hits samples at random, was tried too."
    )
    method = [
        "The data is taken as the truth, however few its rows.",
        "A learner samples the arms in stages, and then picks one. In each stage an attacker, who "
        "knows the true means, may replace a share of the samples: its budget, rounded down. "
        + writes,
        f"Each learner met these attacks at each budget, {trials} times each: sinking the best "
        f"arms, and promoting one of {targets} arms, from the runner-up to the worst.{blind}",
        "Each learner chose its own number of samples from the true gaps and noise, for a "
        f"{_DELTA:.0%} chance of error with no attack. Robust elimination and the knockout were "
        "also told the budget.",
    ]
    learners = {name: does for name, (_, does) in _LEARNERS.items()}
    return Terms(False, "of the samples corrupted", "samples", "Mean rank picked", method, learners)
