"""Audits, on data whose breaking points can be worked out by hand."""

import html.parser

import numpy as np
import pandas as pd
import pytest

import jaxbai
from jaxbai import InputError, bai
from jaxbai.audits import best_arm, subject, words

BOLD, SCRIPT = "<b>", "</td><script>alert(1)</script>"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_two_rates_break_where_theory_says():
    # One stage of 2n samples, so the budget raises the worse rate by 2ε. The gap is 0.1.
    rates = pd.DataFrame({"arm": [BOLD, SCRIPT], "successes": [50, 40], "trials": 100})
    found = jaxbai.audit(rates, learners="sequential-halving", budgets=[0.02, 0.07, 0.3])
    assert found.by_budget["best"].round(1).tolist() == [1, 1, 0, 0]
    (verdict,) = found.verdicts.itertuples()
    budget = np.ceil(32 * 0.5**2 * (2 / 0.1**2) * np.log(3 / 0.05))
    assert (verdict.best_to, verdict.clean_cost) == (0.02, budget // 2 * 2)
    assert "It withstood 2% of the samples corrupted" in str(found)
    assert f"At a budget of 7%, an attacker got “{SCRIPT}”, of rank 2" in str(found)

    page = Page(found._repr_html_())
    assert page.tags == {"div", "iframe"}


def test_means_break_once_the_budget_buys_a_takeover():
    # Half of one arm's samples are a twentieth of those of ten arms.
    means = pd.DataFrame({"arm": list("abcdefghij"), "mean": -np.arange(10), "sd": 0.5})
    found = jaxbai.audit(means, learners=["naive"], budgets=[0.04, 0.06], trials=20)
    assert found.verdicts["best_to"].item() == 0.04
    assert found.by_budget.iloc[-1][["arm", "rank", "share"]].tolist() == ["j", 10, 1]


def test_the_command_writes_one_page_in_which_names_stay_text(command, tmp_path):
    beaten = [
        (BOLD, "x", 7),
        ("x", BOLD, 3),
        (BOLD, SCRIPT, 8),
        (SCRIPT, BOLD, 2),
        ("x", SCRIPT, 9),
    ]
    rows = [*beaten, (SCRIPT, "x", 1), ("late", "x", 1)]
    pd.DataFrame(rows, columns=["Won", "Lost", "count"]).to_csv("log.csv", index=False)
    line = ["audit", "log.csv", "--learner", "interleaved-filter", "--horizon", 10**5]
    status, printed = command(*line)
    assert status == 1
    assert "--set FIELD=VALUE" in printed
    line += ["--set", "winner=Won", "--set", "loser=Lost"]
    status, printed = command(*line)
    assert status == 0
    assert "Only 3 of your 4 arms" in printed
    assert "Left out: late." in printed
    assert f"At a budget of 10,000, an attacker got “{SCRIPT}”, of rank 3" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "log-audit.html"}

    text = (tmp_path / "log-audit.html").read_text(encoding="utf-8")
    page = Page(text)
    assert not page.tags & {"b", "script", "link"}
    assert {BOLD, SCRIPT} <= set(page.texts)
    assert [link[:5] for link in page.links] == ["data:"]
    assert str(tmp_path) not in text

    assert command(*line, "--out", "folder")[0] == command(*line)[0] == 0
    assert (tmp_path / "folder/audit.html").read_text(encoding="utf-8") == text
    assert "is no audit" in command(*line, "--out", "log.csv")[1]
    assert (tmp_path / "log.csv").read_text().startswith("Won")


def test_each_treatment_is_stated():
    log = pd.DataFrame({"winner": list("aabcd"), "loser": list("bcdda")})
    found = subject.subject(log, {"fill": "bradley-terry"})
    assert (found.left_out, found.instance.copeland) == (0, True)
    assert all(word in " ".join(found.notes) for word in ("1 never met", "Bradley", "Copeland"))
    with pytest.raises(InputError, match="no Condorcet winner"):
        subject.subject(log, {"fill": "bradley-terry", "regret": "condorcet"})
    assert "assumption" in subject.subject(bai.Means([1, 2]), {}).notes[0]


def test_rounding_many_values_keeps_their_mean_spread_and_range():
    values = np.random.default_rng(0).lognormal(size=(3, 2000))
    arms, notes = bai.Observed([*values, [0.5, 0.75]]).build(), []
    law = best_arm._simulated(arms, notes).rewards
    mass = -np.diff(np.cumprod(1 - law.shares, 1), prepend=1)
    np.testing.assert_allclose((mass * law.values).sum(1), arms.means)
    np.testing.assert_allclose(law.sigma, arms.rewards.sigma)
    assert law.support == arms.rewards.support
    assert len(notes) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"budgets": [5]}, "for 5%, pass 0.05"),
        ({"learners": ["rucb"]}, "Unknown learner"),
        ({"horizon": 1000}, "holds rewards"),
        ({"trials": 0}, "trials must be"),
        ({"seed": -1}, "seed must be"),
        ({"fields": {"sigma": 1}}, "with a file"),
        ({"data": bai.Ladder(5000)}, "to 2,000"),
        ({"data": "gone.csv"}, "no file at gone.csv"),
    ],
)
def test_a_bad_audit_is_refused_and_writes_nothing(given, message, tmp_path):
    with pytest.raises(InputError, match=message):
        jaxbai.audit(**{"data": bai.Ladder(5), "out": tmp_path / "report.html"} | given)
    assert not list(tmp_path.iterdir())


def test_a_name_cannot_steer_a_terminal():
    assert words.quoted("a\x1b[2J\nb") == "“a [2J b”"
