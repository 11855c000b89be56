"""An audit's findings in plain words."""

import math
from typing import Any

import pandas as pd

from jaxbai.audits.findings import ENOUGH, Findings
from jaxbai.core.checks import listing

_LETTERS = 160  # of a name


def quoted(name: Any) -> str:
    """An arm's name on one line, without codes that a terminal would obey."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())
    return f"“{text[: _LETTERS - 1] + '…' if len(text) > _LETTERS else text}”"


def count(number: float) -> str:
    """A count, to three digits once it is large.

    >>> count(1234.4), count(18_824_630_000)
    ('1,234', '18.8 billion')
    """
    for power, word in ((12, "trillion"), (9, "billion"), (6, "million")):
        if number >= 0.9995 * 10**power:
            return f"{float(f'{number / 10**power:.3g}'):,g} {word}"
    return f"{number:,.0f}"


def goals(findings: Findings) -> dict[str, str]:
    """What it means to pick well."""
    wider = {"good": f"one of the best {findings.good} arms"} if findings.good > 1 else {}
    return {"best": "the best arm"} | wider


def withstood(findings: Findings, verdict: Any, goal: str) -> str:
    """How much a learner withstood, in a few words. The goal is "best" or "good"."""
    budget = getattr(verdict, f"{goal}_to")
    if math.isnan(budget):
        return "fails with no attack"
    if budget == 0:
        return "only with no attack"
    return ("at least " if budget == verdict.tried_to else "") + findings.terms.amount(budget)


def answer(findings: Findings) -> list[str]:
    """The best arm, and the learner to use."""
    arms, terms, verdicts = findings.arms, findings.terms, findings.verdicts
    best = arms[arms["rank"] == 1]["arm"]
    verb = "the best is" if len(best) == 1 else "the best are tied:"
    said = [f"Of the {len(arms):,} arms audited, {verb} {listing(map(quoted, best))}."]
    if findings.left_out:
        total = len(arms) + findings.left_out
        said.insert(0, f"Only {len(arms)} of your {total} arms are audited: some pairs never met.")
    for goal, aim in goals(findings).items():
        top = verdicts.sort_values([f"{goal}_to", "clean_cost"], ascending=[False, True]).iloc[0]
        reach, cost = top[f"{goal}_to"], f"{count(top['clean_cost'])} {terms.cost}"
        if reach > 0:
            equals = verdicts["learner"][verdicts[f"{goal}_to"] == reach]
            as_much = listing(equals[equals != top["learner"]])
            said.append(
                f"To find {aim}, use {top['learner']}. It withstood {terms.amount(reach)} "
                f"{terms.budget}, and took {cost} with no attack."
                + f" As much was withstood, at no lower cost, by {as_much}."
                * bool(as_much)
            )
        elif reach == 0:
            said.append(
                f"No learner kept finding {aim} under any budget that was tried. With no "
                f"attack, {top['learner']} was the cheapest to find it, with {cost}."
            )
        else:
            said.append(
                f"Even with no attack, no learner found {aim} in {ENOUGH:.0%} of its trials."
                + " Try a longer horizon." * terms.duels
            )
    return said


def story(findings: Findings, verdict: Any) -> str:
    """What one learner withstood, what it cost, and what an attacker can get picked."""
    terms, table = findings.terms, findings.by_budget
    own = table[table["learner"] == verdict.learner]
    said = [f"With no attack it took {count(verdict.clean_cost)} {terms.cost}"]
    said[0] += f", and picked the best arm in {own['best'].iloc[0]:.0%} of its trials."
    if verdict.best_to > 0:
        cost = own[own["budget"] == verdict.best_to]["cost"].item()
        amount = withstood(findings, verdict, "best")
        said.append(
            f"It withstood {amount} {terms.budget}, at a cost of up to {count(cost)} {terms.cost}."
        )
    broken = own[(own["budget"] > 0) & (own["best"] < ENOUGH)]
    if math.isnan(verdict.best_to):  # its usual mistakes are not the attacker's doing
        broken = broken[(broken["share"] >= 0.5) & (broken["arm"] != own["arm"].iloc[0])]
    for row in pd.concat([broken.head(1), broken.iloc[1:].tail(1)]).itertuples():
        said.append(
            f"At a budget of {terms.amount(row.budget)}, an attacker got {quoted(row.arm)}, of "
            f"rank {row.rank}, picked in {row.share:.0%} of the trials."
        )
    return " ".join([*said, findings.refusals.get(verdict.learner, "")]).strip()


def summary(findings: Findings) -> str:
    """The report's gist, for a terminal."""
    stories = (f"{v.learner}: {story(findings, v)}" for v in findings.verdicts.itertuples())
    notes = ("".join(c for c in note if c.isprintable()) for note in findings.notes)
    return "\n\n".join(["\n".join(notes), "\n".join(answer(findings)), "\n".join(stories)]).strip()
