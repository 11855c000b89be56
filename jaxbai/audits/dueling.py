"""The learners, attacks and budgets with which preferences are audited."""

from typing import Any

import numpy as np
import pandas as pd

from jaxbai import dueling
from jaxbai.audits.findings import Terms
from jaxbai.audits.playing import Played, Setting, play
from jaxbai.core.checks import check_count
from jaxbai.data.views import describe
from jaxbai.sweep import dueling as adapter
from jaxbai.sweep.grid import Cell

_LEARNERS: dict[str, tuple[Any, str]] = {
    "wiwr": (dueling.Wiwr(50.0), "keeps a champion but goes on testing it; run with λ = 50"),
    "rmed1": (dueling.Rmed1(), "tests each arm against the one likeliest to rule it out"),
    "rucb": (dueling.Rucb(), "sets a possible winner against its most hopeful rival"),
    "interleaved-filter": (
        dueling.InterleavedFilter(),
        "keeps a champion, and drops arms for good",
    ),
    "beat-the-mean": (dueling.BeatTheMean(), "drops for good the arm that fares worst overall"),
    "versatile": (dueling.Versatile(), "weighs the arms, and never settles for good"),
    "double-thompson": (dueling.DoubleThompson(), "draws both arms by their chances of being best"),
}
LEARNERS = tuple(_LEARNERS)
MAX_ARMS = 300
_USUAL = LEARNERS[:5]  # the others take longer
_WITHOUT_WINNER = ("wiwr", "rucb", "interleaved-filter", "double-thompson")
_TRIALS, _FEW = 40, 30  # the most arms that short horizons and double-thompson suit
_HORIZONS = (10**6, 10**5, 3 * 10**4, 10**4)
_ALLOWANCE = 40e9  # forecast nanoseconds on one core, for all that is played by default


def audit(instance: dueling.Instance, setting: Setting, notes: list[str]) -> Played:
    """Play each learner against each attack at each budget."""
    table, trials = describe(instance).set_index("arm"), setting.trials or _TRIALS
    size = check_count(
        "The number of arms in an audit", len(table), 2, MAX_ARMS, "Keep the likeliest."
    )
    rivals = table.index[table["rank"] > 1]
    attacks: dict[str, Any] = {"reversal": dueling.Reversal()}
    for arm in (rivals[0], rivals[-1]):
        attacks[f"promoting {arm}"] = dueling.Favour(arm, 0.3)

    def planned(name: str, horizon: int) -> tuple[list[Cell], list[Any]]:
        cells = []
        for budget in setting.budgets or [0, *(10**n for n in range(1, len(str(horizon)) - 1))]:
            given = {
                "horizon": horizon,
                "budget": budget,
                "model": "sees-pair",
                "seed": setting.seed,
            }
            for label, attack in attacks.items() if budget else [("none", dueling.NoAdversary())]:
                at = {"attack": label, "learner": name}
                cells.append(Cell(None, _LEARNERS[name][0], attack, given, at, instance))
        ready = adapter.make_ready(cells, trials, adapter.OPTIONS["max_hours"], checkpoints=0)
        return cells, [each.task for each in ready]

    names = setting.learners or (_WITHOUT_WINNER if instance.copeland and size <= _FEW else _USUAL)
    horizons = _HORIZONS if size <= _FEW else _HORIZONS[:2]
    for horizon in horizons if setting.horizon is None else [setting.horizon]:
        plans = [planned(name, horizon) for name in names]
        if _TRIALS * sum(task.work for _, own in plans for task in own) <= _ALLOWANCE:
            break
    cells = [cell for own, _ in plans for cell in own]
    tasks = [task for _, own in plans for task in own]

    frames, arms = [], table.loc[instance.names].reset_index()
    for cell, found in zip(cells, play(tasks, trials, setting.progress), strict=True):
        columns = {"budget": cell.settings["budget"], "trial": np.arange(trials)}
        columns |= {name: arms[name].to_numpy()[found["favourite"]] for name in ("arm", "rank")}
        frames.append(
            pd.DataFrame(
                cell.at | columns | {"cost": found["astray"] / 2, "score": found["regret"]}
            )
        )
    return Played(pd.concat(frames, ignore_index=True), {}, _terms(instance, trials, horizon))


def _terms(instance: dueling.Instance, trials: int, horizon: int) -> Terms:
    method = [
        f"A learner plays {horizon:,} duels, each between two arms of its choice, or one arm twice "
        "once it is sure. Its pick is the arm that it played the most. Its cost is the duels that "
        "it spent on worse arms, where a duel with one such arm counts half.",
        "An attacker, who knows the true preferences and sees each duel, may flip a number of "
        "outcomes in all: its budget. It spends them from the first duel on.",
        f"Each learner met these attacks at each budget, {trials} times each: reversing every "
        "preference, and making the runner-up or the worst arm seem to win 80% of its duels.",
    ]
    score = "Mean Copeland regret" if instance.copeland else "Mean regret"
    learners = {name: does for name, (_, does) in _LEARNERS.items()}
    return Terms(
        True,
        f"flipped outcomes in {horizon:,} duels",
        "duels on worse arms",
        score,
        method,
        learners,
    )
