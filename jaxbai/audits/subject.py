"""From a file to the arms that are audited, with a note of each treatment that they needed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxbai import bai, dueling
from jaxbai.core.checks import InputError, listing
from jaxbai.data import kinds, views
from jaxbai.data.pkis2 import Pkis2
from jaxbai.data.rewards import Table
from jaxbai.data.wins import Compared, Wins
from jaxbai.dueling.arms import instance


class Subject(NamedTuple):
    source: str  # a file's name without its folder, since reports get passed on
    instance: bai.Instance | dueling.Instance
    notes: list[str]
    left_out: int = 0


def subject(data: Any, fields: Mapping[str, Any]) -> Subject:
    """Read a file or a DataFrame, or take arms of either game as they are."""
    if not hasattr(data, "build"):
        data = kinds.reader_for(data, fields)
    elif fields:
        raise InputError(f"Give {listing(fields)} with a file, or else to the arms' class.")
    path = getattr(data, "path", None)
    source = Path(path).name if isinstance(path, str | Path) else "your data"
    if isinstance(data, Compared):
        return Subject(source, *_preferences(data, "regret" in fields))
    notes = []
    if isinstance(data, Pkis2):
        notes.append(
            f"The PKIS2 table of Drewry et al. 2017. The arms are the inhibitors of {data.kinase}, "
            f"without those that repeat a value, and the {data.best} is the best. Set `kinase` and "
            "`best` to choose others."
        )
    elif isinstance(data, Table):
        data, account = data.read()
        notes.append(account)
    built = views.built(data)
    if isinstance(data, bai.Means | Pkis2) and data.sigma is None:
        notes.append(
            "The data does not say how noisy a reward is, so the numbers of samples rest on an "
            "assumption: normal noise with a tenth of the least gap between two means as its "
            "standard deviation. Set `sigma` to your own."
        )
    return Subject(source, built, notes)


def _preferences(reader: Compared, insists: bool) -> tuple[dueling.Instance, list[str], int]:
    wins = reader.read()
    notes, size, unmet = [wins.account], len(wins.names), wins.unmet.sum() // 2
    lacking = f"Of the {size * (size - 1) // 2:,} pairs of {size} arms, {unmet:,} never met."
    if unmet and reader.fill:
        notes.append(f"{lacking} As asked, a Bradley-Terry fit to the others stands in for them.")
    elif unmet and len(kept := _all_met(wins)) > 1:
        left_out = listing(np.delete(np.array(wins.names, object), kept), 100)
        notes.append(
            f"{lacking} So this audit covers only {len(kept)} arms that all met each other, and "
            "the best arm may not be among them. To cover all, set `fill` to bradley-terry, which "
            f"estimates the missing pairs. Left out: {left_out}."
        )
        wins = wins.among(kept)
    table = wins.preferences(reader.fill)
    if not wins.chances:
        played = (wins.counts + wins.counts.T)[~wins.unmet & ~np.eye(len(table), dtype=bool)]
        notes.append(
            f"A pair's share of wins is taken as the truth. The median pair met "
            f"{np.median(played):,.0f} times, and the rarest {played.min():,.0f}."
        )
    no_winner = (table > table.T).sum(1).max() < len(table) - 1
    regret = "copeland" if no_winner and not insists else reader.regret
    if regret == "copeland":
        notes.append(
            "No arm beats every other. "
            * bool(no_winner)
            + "Arms are ranked by Copeland scores: how many others each beats, with an even pair "
            "as a half. Only double-thompson is built for that; the other learners look for an arm "
            "that beats all."
        )
    return instance(table, wins.names, regret), notes, size - len(table)


def _all_met(wins: Wins) -> np.ndarray:
    """A large set of arms that have all met: the arm with the most gaps goes, again and again."""
    unmet, kept = wins.unmet, np.arange(len(wins.names))
    played = (wins.counts + wins.counts.T).sum(1)
    while (gaps := unmet[kept][:, kept].sum(1)).any():
        kept = np.delete(kept, np.lexsort([-played[kept], gaps])[-1])
    return kept
