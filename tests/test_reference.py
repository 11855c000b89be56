"""The paper's experiments, against an independent table and against their own claims."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean

import jaxbai
from jaxbai import bai
from jaxbai.reproduce import dueling

LEARNERS, ADVERSARIES = ["single-stage", "robust-elimination"], ["aggressive", "optimistic"]


@pytest.mark.parametrize("name", ["ladder", "pkis2"])
def test_every_reference_row(outside, name):
    table = pd.read_csv(outside("reference/best-arm-ranks.csv")).query("arms == @name")
    if name == "ladder":
        arms = bai.Ladder(range(100, 1001, 100))
    else:
        arms = jaxbai.Pkis2(outside("data/pkis2/pone.0181585.s004.xlsx"))
    results = jaxbai.run(arms, LEARNERS, ADVERSARIES, np.linspace(0.01, 0.1, 10), trials=2000)
    assert len(table) == results["rank"].size // 4000
    for row in table.itertuples():
        cell = results.sel(epsilon=row.epsilon, adversary=row.adversary)
        cell = cell.sel(num_arms=row.num_arms) if name == "ladder" else cell
        robust = cell.sel(learner="robust-elimination")
        assert (robust["rank"] == row.robust_rank).all()
        assert (robust["samples"] == row.robust_samples).all()
        assert (robust["guarantee"], robust["pulls_per_arm"]) == (row.guarantee, row.pulls_per_arm)
        assert_mean(cell["rank"].sel(learner="single-stage"), row.single_stage_mean_rank)


def test_reproduce_draws_the_figures_and_prints_the_claims(command, tmp_path, monkeypatch):
    monkeypatch.setattr(dueling, "EXPERIMENTS", {})  # the dueling tests have their programs
    status, printed = command("reproduce", "--out", "paper")
    assert status == 0
    for number in (1, 2, 3, 6, 7):
        assert (tmp_path / f"paper/figure-{number}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"paper/figure-{number}.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "paper/trade-off.png").exists()
    assert "0.001 to 0.065" in printed
    assert "in 25,000 of 25,000 trials" in printed
    claims = pd.concat(map(pd.read_csv, tmp_path.glob("paper/*-claims.csv")))
    assert claims.query("not agrees")["paper"].tolist() == ["0.39 to 0.52", "0.002 to 0.07"]


def test_reproduce_draws_pkis2_when_given_it(command, tmp_path, outside):
    table = outside("data/pkis2/journal.pone.0181585.s004.csv")
    status, printed = command("reproduce", "fig4", "figure-5", "--pkis2", table, "--out", "paper")
    assert status == 0
    assert "DIFFERS" not in printed
    assert sorted(path.stem for path in tmp_path.glob("paper/*.png")) == ["figure-4", "figure-5"]
