"""An audit's trials, and what they show. It is the same for both games."""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

ENOUGH = 0.9  # the share of trials that must end well, under every attack


class Terms(NamedTuple):
    """How a report speaks of one game."""

    duels: bool
    budget: str  # what follows the amount of a budget
    cost: str  # the heading of the cost
    score: str  # the heading of the score
    method: list[str]  # paragraphs
    learners: dict[str, str]  # what each does

    @property
    def measure(self) -> str:
        return "the number of" if self.duels else "the share"

    def amount(self, budget: float) -> str:
        return f"{budget:,.0f}" if self.duels else f"{100 * budget:g}%"


@dataclasses.dataclass(frozen=True, eq=False)
class Findings:
    """`trials` has the columns learner, attack, budget, trial, arm, rank, cost and score."""

    source: str
    seed: int
    notes: list[str]  # how the data was read, and what was assumed
    left_out: int  # arms of the data that are not audited
    arms: pd.DataFrame  # as from `describe`
    trials: pd.DataFrame
    refusals: dict[str, str]  # why a learner is missing, or stops at some budget
    terms: Terms

    @property
    def good(self) -> int:
        """The worst rank that counts as good: the top tenth, and at least the runner-up."""
        return max(math.ceil(len(self.arms) / 10), 2 if len(self.arms) > 3 else 1)

    @functools.cached_property
    def by_budget(self) -> pd.DataFrame:
        """For each learner and budget, the worst that any attack did."""
        trials = self.trials.assign(best=self.trials["rank"] == 1)
        trials["good"] = trials["rank"] <= self.good
        cells = ["learner", "budget"]
        means = trials.groupby([*cells, "attack"], sort=False)[["best", "good", "cost", "score"]]
        worst = {"best": "min", "good": "min", "cost": "max", "score": "max"}
        table = means.mean().groupby(cells, sort=False).agg(worst)
        forced = {cell: _forced(rows) for cell, rows in trials.groupby(cells, sort=False)}
        return table.join(pd.DataFrame.from_dict(forced, "index").rename_axis(cells)).reset_index()

    @functools.cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each learner, the one that withstood the most first.

        `best_to` and `good_to` are the largest budgets up to which it kept finding the best arm, or
        a good one. They are NaN if it failed with no corruption.
        """
        rows = []
        for learner, own in self.by_budget.groupby("learner", sort=False):
            held = {name: own[(own[name] >= ENOUGH).cummin()] for name in ("best", "good")}
            rows.append(
                {"learner": learner}
                | {f"{name}_to": kept["budget"].max() for name, kept in held.items()}
                | {"clean_cost": own["cost"].iloc[0], "tried_to": own["budget"].max()}
            )
        order = ["best_to", "good_to", "clean_cost"]
        table = pd.DataFrame(rows).sort_values(order, ascending=[False, False, True])
        return table.reset_index(drop=True)


def _forced(rows: pd.DataFrame) -> dict[str, object]:
    """The worst wrong arm that one attack got in half of its trials, or else the commonest."""
    counts = rows[rows["rank"] > 1].groupby(["attack", "rank", "arm"]).size()
    shares = (counts / rows["trial"].nunique()).rename("share").reset_index()
    if shares.empty:
        return {"attack": "", "rank": 1, "arm": "", "share": 0.0}
    order = np.lexsort([shares["share"], shares["rank"] * (shares["share"] >= 0.5)])
    return shares.iloc[order[-1]].to_dict()
