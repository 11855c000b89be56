"""An audit as one HTML page. It is built as a tree, so a user's text can never become markup."""

import base64
import io
import math
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

import jaxbai
from jaxbai.audits import words
from jaxbai.audits.findings import ENOUGH, Findings
from jaxbai.plot import layout

MARK = "<!DOCTYPE html>\n<!-- jaxbai audit -->\n"
_SHOWN = 15  # arms, before the rest is folded away
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 56rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; line-height: 1.25; } h2 { font-size: 1.2rem; margin-top: 2.2rem; }
h3 { font-size: 1rem; margin-bottom: 0; } h3 + p { margin-top: .2rem; }
h3 small, footer, caption { color: #555; font-weight: normal; }
.answer { background: #eef5fb; border-left: 4px solid #0072b2; padding: .1rem 1rem; }
.wide { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
caption { text-align: left; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: right; }
.name { text-align: left; min-width: 12rem; overflow-wrap: anywhere; }
.held { background: #cde6f5; } .shaken { background: #fdebc8; } .broken { background: #f6c3ab; }
img { max-width: 100%; } footer { margin: 2rem 0; font-size: .85rem; }
"""


def _tag(name: str, /, *children: Any, **attributes: str) -> ElementTree.Element:
    """An element that holds either one text or other elements."""
    element = ElementTree.Element(name, {k.rstrip("_"): v for k, v in attributes.items()})
    for child in children:
        if isinstance(child, str):
            element.text = child
        else:
            element.append(child)
    return element


def _table(header: Iterable[str], rows: Iterable[Iterable[Any]], caption: str = "") -> Any:
    """The first column holds names. A cell is a text, or a text and its class."""

    def line(tag: str, cells: Iterable[Any]) -> Any:
        first, *rest = cells
        styled = [(first, "name"), *(c if isinstance(c, tuple) else (c, "") for c in rest)]
        return _tag("tr", *(_tag(tag, text, class_=kind) for text, kind in styled))

    body = _tag("tbody", *(line("td", row) for row in rows))
    table = _tag("table", _tag("caption", caption), _tag("thead", line("th", header)), body)
    return _tag("div", table, class_="wide")


def page(findings: Findings) -> str:
    """The whole report. It has no script, and loads nothing."""
    title = f"How much corruption can a choice from {findings.source} take?"
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=policy, **{"http-equiv": "Content-Security-Policy"}),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", title),
        _tag("style", _STYLE),
    )
    limits = (
        f"A learner withstood a budget if it picked well in at least {ENOUGH:.0%} of its trials "
        "under every attack, at that budget and at each smaller one. Budgets between those tried "
        "are untested. These attacks are scripted, and a cleverer one may need less."
    )
    body = _tag(
        "body",
        _tag("h1", title),
        _tag("div", *(_tag("p", said) for said in words.answer(findings)), class_="answer"),
        _tag("ul", *(_tag("li", note) for note in findings.notes)),
        _tag("h2", "What each learner withstood"),
        _overview(findings),
        _tag("p", limits),
        *_stories(findings),
        _tag("h2", "Budget by budget"),
        *_shares(findings),
        _image(_scores(findings), f"{findings.terms.score} at each budget, for each learner"),
        _tag("h2", "The arms"),
        *_arms(findings),
        _tag("h2", "How this was tested"),
        *(_tag("p", paragraph) for paragraph in findings.terms.method),
        _tag("footer", f"Simulated with jaxbai {jaxbai.__version__}, from seed {findings.seed}."),
    )
    return MARK + ElementTree.tostring(
        _tag("html", head, body, lang="en"), "unicode", method="html"
    )


def framed(findings: Findings) -> str:
    """The report inside a frame, where its styles leave a notebook's alone."""
    size = "width: 100%; height: 45rem; border: 0"
    frame = _tag("div", _tag("iframe", srcdoc=page(findings), sandbox="", style=size))
    return ElementTree.tostring(frame, "unicode", method="html")


def _overview(findings: Findings) -> Any:
    goals, terms = words.goals(findings), findings.terms
    header = ["Learner", *(f"Finds {goal} up to" for goal in goals.values())]
    rows = (
        [v.learner, *(words.withstood(findings, v, g) for g in goals), words.count(v.clean_cost)]
        for v in findings.verdicts.itertuples()
    )
    cost = f"{terms.cost.capitalize()}, with no attack"
    return _table([*header, cost], rows, f"A budget is {terms.measure} {terms.budget}.")


def _stories(findings: Findings) -> Iterable[Any]:
    stories = {v.learner: words.story(findings, v) for v in findings.verdicts.itertuples()}
    for name in dict.fromkeys([*stories, *findings.refusals]):
        yield _tag("h3", f"{name} ", _tag("small", findings.terms.learners[name]))
        yield _tag("p", stories.get(name) or findings.refusals[name])


def _shares(findings: Findings) -> Iterable[Any]:
    def cell(share: float) -> tuple[str, str]:
        if math.isnan(share):  # it does not apply
            return "n/a", ""
        return f"{share:.0%}", "held" if share >= ENOUGH else "shaken" if share >= 0.5 else "broken"

    for goal, name in words.goals(findings).items():
        table = findings.by_budget.pivot(index="learner", columns="budget", values=goal)
        rows = ([n, *map(cell, table.loc[n])] for n in findings.verdicts["learner"])
        caption = f"Trials that picked {name}, under the worst attack at each budget"
        yield _table(["Budget", *map(findings.terms.amount, table.columns)], rows, caption)


def _arms(findings: Findings) -> Iterable[Any]:
    arms = findings.arms
    gap = "Copeland gap" if "Copeland" in findings.terms.score else "Best arm's chance over 50%"
    titles = {"rank": "Rank", "mean": "Mean", "sd": "Standard deviation"}
    titles |= {"gap": gap, "beats": "Arms beaten"}
    numbers = [name for name in titles if name in arms]
    header = ["Arm", *(titles[name] for name in numbers)]
    rows = [[str(r["arm"]), *(f"{r[n]:.6g}" for n in numbers)] for r in arms.to_dict("records")]
    yield _table(header, rows[:_SHOWN])
    if rest := rows[_SHOWN:]:
        yield _tag("details", _tag("summary", f"The other {len(rest):,}"), _table(header, rest))


@layout.styled()
def _scores(findings: Findings) -> Figure:
    terms = findings.terms
    table = findings.by_budget.pivot(index="learner", columns="budget", values="score")
    figure, ax = plt.subplots(figsize=(8.5, 3.4), layout="constrained")
    scores = table.loc[findings.verdicts["learner"]].stack().to_xarray().to_dataset(name="score")
    for label, colour, marker, line in layout.lines(scores, ["learner"]):
        ax.plot(line["score"].sortby("budget"), color=colour, lw=1.2, label=label, **marker)
    ax.set_xticks(range(table.shape[1]), list(map(terms.amount, table.columns)))
    ax.set(xlabel=f"Budget: {terms.measure} {terms.budget}", ylabel=terms.score)
    ax.set_title("Under the worst attack at each budget; lower is better")
    if terms.duels and table.max(axis=None) > 100 * table.min(axis=None) > 0:
        ax.set_yscale("log")
        layout.plain_powers(ax.yaxis)
    else:
        ax.set_ylim(0)
    figure.legend(loc="outside right center")
    return figure


@layout.styled()
def _image(figure: Figure, description: str) -> Any:
    figure.savefig(drawn := io.BytesIO(), format="png", dpi=170)
    plt.close(figure)
    source = "data:image/png;base64," + base64.b64encode(drawn.getvalue()).decode()
    return _tag("img", src=source, alt=description)
