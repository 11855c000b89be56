"""Tied means, preferences with no winner, and arms' names in tables and plots."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean

import jaxbai
from jaxbai import InputError, bai, dueling, plot
from jaxbai.bai import setup
from jaxbai.sweep.best_arm import CATALOG

NAMES = ["$x$", "<b>", "=1+1", r"$\bad{$", "NA"]
TIED = jaxbai.Table(pd.DataFrame({"arm": NAMES, "mean": [3, 2, 3, 1, 1]}))
RING = [[0.5, 0.9, 0.9, 0.2], [0.1, 0.5, 0.9, 0.9], [0.1, 0.1, 0.5, 0.9], [0.8, 0.1, 0.1, 0.5]]


def texts(figure):
    figure.savefig(io.BytesIO(), format="png")  # which fails on bad mathematical markup
    found = figure.findobj(lambda artist: hasattr(artist, "get_parse_math"))
    return [text.get_text() for text in found if not text.get_parse_math()]


@pytest.fixture(scope="module")
def results():
    # A takeover costs 5 of the 50 samples, so these budgets sink 0, 1, 2 and 3 arms.
    return jaxbai.run(TIED, bai.Naive(pulls=10), "optimistic", [0, 0.1, 0.2, 0.3], trials=50)


def test_tied_arms_share_a_rank(results):
    assert jaxbai.describe(TIED)["rank"].tolist() == [1, 1, 3, 4, 4]
    assert (results["rank"].squeeze().T == [1, 1, 3, 4]).all()
    picks = jaxbai.picks(results, TIED)
    assert picks["arm"].tolist() == ["$x$ | =1+1", "$x$ | =1+1", "<b>", r"$\bad{$ | NA"]
    assert (picks["share"] == 1).all()
    assert results["best_arm"] == "$x$ | =1+1"
    with pytest.raises(InputError, match="other arms"):
        jaxbai.picks(results, bai.Ladder(5))


@pytest.mark.parametrize("name", CATALOG["learner"])
def test_a_second_best_arm_costs_a_learner_what_the_runner_up_does(name):
    shared, behind = (
        setup.design_for(bai.Means(means, 0.5, ties="share").build(), CATALOG["learner"][name](), 0)
        for means in ([2, 2, 1, 0, 0], [2, 1, 1, 0, 0])
    )
    assert (shared.pulls, shared.horizon) == (behind.pulls, behind.horizon)


def test_an_estimator_need_not_order_tied_arms():
    # The first two have one mean, and medians of 1 and 3.
    arms = bai.Ratings([[3, 0, 0, 0, 0, 2], [0, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0]], ties="share")
    assert arms.build().ranks.tolist() == [1, 1, 3]
    assert setup.design_for(arms.build(), bai.Naive(trim=0.2), 0).trim == 0.2
    with pytest.raises(InputError, match="ties arm 0, of rank 1"):
        setup.design_for(arms.build(), bai.Naive(estimator="median"), 0)


def test_names_stay_text_in_plots(results):
    assert set(NAMES) <= set(texts(plot.instance(TIED)))
    assert set(NAMES[:4]) <= set(texts(plot.instance(dueling.Matrix(RING, NAMES[:4], "copeland"))))
    figure = plot.picks(results, TIED)
    assert {"1. $x$ | =1+1", "3. <b>"} <= set(texts(figure))
    heights = [[bar.get_height() for bar in bars] for bars in figure.axes[0].containers]
    assert heights == [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def test_an_export_names_the_arm_that_was_picked(tmp_path):
    arms = bai.Means([3, 2, 3, 1, 1], names=["=1+1", "NA", "x", "y", "z"], ties="share")
    jaxbai.run(arms, bai.Naive(pulls=10), "optimistic", [0, 0.2], trials=1, out=tmp_path / "o")
    jaxbai.export(tmp_path / "o", tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv", keep_default_na=False)
    assert rows["picked"].tolist() == ["'=1+1 | x", "NA"]


def test_copeland_regret_and_names_in_an_export(tmp_path):
    arms = dueling.Matrix(RING, NAMES[:4], regret="copeland")
    np.testing.assert_allclose(arms.build().gaps, [0, 0, 1 / 3, 1 / 3])
    attack = dueling.Favour(["=1+1", "$x$"])
    results = jaxbai.run(arms, dueling.Rex3(gamma=1.0), attack, horizon=600, out=tmp_path / "o")
    assert_mean(results["regret"][0, 0, 0], 600 * 2 / 6)  # it plays all pairs alike
    assert "Mean Copeland regret" in texts(plot.regret(results))
    jaxbai.export(tmp_path / "o", tmp_path / "rows.csv")
    assert set(pd.read_csv(tmp_path / "rows.csv")["arm"]) == {"'=1+1", "$x$"}
    with pytest.raises(InputError, match="not Copeland"):
        dueling.theory.theorem_1(arms, 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variant,converted,count\nA,0,900\nA,1,100\nB,0,1000\nB,1,1000\n", "only 0 or 1"),
        ("model,1,2,3,mean\ngood,90,91,89,90\nbad,10,12,20,14\n", "not the mean"),
        ("model,score_1,score_2\ngood,90,91\nbad,10,12\n", "Say which"),
    ],
)
def test_a_table_that_could_mean_two_things_is_refused(text, message, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        jaxbai.Table(tmp_path / "table.csv").build()


def test_a_frames_unused_columns_are_not_stored(tmp_path):
    frame = pd.DataFrame({"arm": ["a", "b"], "mean": [1, 2], "email": "private@example.org"})
    manifest = jaxbai.Sweep(jaxbai.Table(frame), "naive", epsilon=0, out=tmp_path).manifest
    assert "private" not in str(manifest)


def test_live_experiments_heed_a_readers_fields():
    costs = pd.DataFrame({"arm": ["a", "b"], "reward": [1, 2]})
    assert jaxbai.Table(costs, best="lowest").observations()["b"].tolist() == [-2]
    log = pd.DataFrame({"left": "x", "right": "y", "winner": ["left", "tie"]})
    experiment = jaxbai.live.Duels(["x", "y"], dueling.Rucb(), horizon=10)
    experiment.tell(jaxbai.Battles(log, ties="drop"))
    assert experiment.table()["duels"].tolist() == [1, 1]


def test_the_runner_up_has_regret_where_copeland_winners_tie():
    table = [[0.5, 0.6, 0.4, 0.6], [0.4, 0.5, 0.6, 0.6], [0.6, 0.4, 0.5, 0.6], [0.4, 0.4, 0.4, 0.5]]
    assert dueling.Matrix(table, regret="copeland").build().runner_up == 3
