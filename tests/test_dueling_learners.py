"""Each dueling learner against a plain version, against itself without leaps, and the field."""

import functools
import os

import by_duel
import jax
import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean, assert_same_mean
from scipy import stats

import jaxbai
from jaxbai import dueling
from jaxbai.dueling.learners.choice import by_weight
from jaxbai.reproduce import dueling as experiments

# Arm 1 is cheapest to rule out by arm 2, and arms 1 to 3 form a cycle.
TABLE = (
    0.5 + np.array([[0, 25, 40, 35], [-25, 0, -45, 20], [-40, 45, 0, -10], [-35, -20, 10, 0]]) / 100
)
PLAIN_TRIALS = int(os.environ.get("JAXBAI_PLAIN_TRIALS", 60))
LEARNERS = {
    "wiwr": (dueling.Wiwr(0.5), by_duel.wiwr, 1000),
    "rucb": (dueling.Rucb(), by_duel.rucb, 400),
    "rmed1": (dueling.Rmed1(), by_duel.rmed, 300),
    "rmed2": (dueling.Rmed2(), functools.partial(by_duel.rmed, kind=2), 300),
    "rmed2fh": (dueling.Rmed2fh(), functools.partial(by_duel.rmed, kind=3), 300),
    "interleaved-filter": (dueling.InterleavedFilter(), by_duel.interleaved_filter, 3000),
    "beat-the-mean": (dueling.BeatTheMean(radius=1), by_duel.beat_the_mean, 2000),
    "versatile": (dueling.Versatile(), by_duel.versatile, 300),
    "double-thompson": (dueling.DoubleThompson(), by_duel.double_thompson, 300),
    "rex3": (dueling.Rex3(), by_duel.rex3, 500),
}
LEAPERS = [name for name, (learner, *_) in LEARNERS.items() if hasattr(learner, "leap")]
COLUMNS = ("regret", "corruption", "winner_corruption")


def run(learner, adversary="none", table=TABLE, **settings):
    return jaxbai.run(dueling.Matrix(table), learner, adversary, progress=False, **settings)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("model", "budget"), [("committed", 300), ("sees-pair", 12)])
def test_learner_matches_its_plain_version(name, model, budget):
    learner, plain, horizon = LEARNERS[name]
    attack = dueling.Reversal(until=horizon // 4)
    ours = run(
        learner, attack, horizon=horizon, budget=budget, model=model, trials=10 * PLAIN_TRIALS
    )
    rule = dueling.reversing(TABLE).tolist(), attack.until, budget, model == "sees-pair"
    theirs = [by_duel.play(plain, TABLE.tolist(), horizon, s, *rule) for s in range(PLAIN_TRIALS)]
    for column, values in zip(COLUMNS, np.transpose(theirs), strict=True):
        assert_same_mean(ours[column], values)


@pytest.mark.parametrize("name", LEAPERS)
def test_leaps_and_single_duels_agree(name):
    learner, _, horizon = LEARNERS[name]
    attacks = ["none", dueling.Reversal(start=horizon // 10, until=horizon // 2), "anchor"]
    settings = {"budget": horizon // 5, "model": ["committed", "sees-pair"], "horizon": 2 * horizon}
    leaping = run(learner, attacks, trials=1000, checkpoints=1, **settings)
    stepping = run(learner, attacks, trials=300, checkpoints=1, seed=1, leaps=False, **settings)
    assert leaping["leaps"]
    assert not stepping["leaps"]
    for cell in np.ndindex(leaping["regret"].shape[:-1]):
        for column in COLUMNS:
            samples = [results[column][cell].round(6) for results in (leaping, stepping)]
            assert_same_mean(*samples)
            assert stats.ks_2samp(*samples, method="asymp").pvalue > 1e-4
        assert_same_mean(
            *(
                results["regret_curve"][cell].sel(time=100).round(6)
                for results in (leaping, stepping)
            )
        )


@pytest.mark.parametrize("name", LEARNERS)
def test_no_learner_gains_from_the_winner_being_first(name):
    first = run(LEARNERS[name][0], horizon=50, trials=4000)
    last = run(LEARNERS[name][0], table=TABLE[::-1, ::-1], horizon=50, trials=4000, seed=1)
    assert_same_mean(first["regret"], last["regret"])
    # Whichever pair it starts with, both arms are equally likely to be any arm.
    assert_mean(first["regret_curve"].sel(time=1), 2 * (TABLE[0] - 0.5).mean())


@pytest.mark.parametrize(
    ("horizon", "exploration", "until", "regret", "error"),
    [
        (10**6, 50.0, 0, 13_023, 16),
        (10**6, 50.0, 20_000, 45_004, 254),
        (10**7, None, 0, 1_112_551, 111),
        (10**8, None, 0, 4_842_086, 1865),
        (10**12, None, 0, 17_808_803, 1040),
    ],
)
def test_wiwr_matches_an_independent_simulation(horizon, exploration, until, regret, error):
    learner, attack = dueling.Wiwr(exploration), dueling.Reversal(until=until)
    found = run(
        learner, attack, dueling.Arithmetic(6).build().preferences, horizon=horizon, trials=400
    )
    ours = found["regret"].std() / 20
    assert abs(found["regret"].mean() - regret) < 4 * np.hypot(error, ours)
    assert_mean(found["corruption"], 3.5 * until)
    assert_mean(found["winner_corruption"], 1.5 * until)


def test_the_experiments_on_more_arms_run_and_test_their_claims(reproduced, monkeypatch):
    monkeypatch.setattr(experiments, "_SIX", dueling.Arithmetic(4))  # whose programs are compiled
    claims = reproduced("regret-against-time", "outside-winner", "duels-side-by-side")
    assert claims["agrees"].dropna().tolist() == [True, False, True, True], claims.to_string()
    assert claims["measured"].str.fullmatch(r"place \d+ of 11").sum() == 3


def test_regret_matches_other_libraries(outside):
    rows = pd.read_csv(outside("reference/dueling-regret.csv")).query("matrix == 'arxiv'")
    arms = jaxbai.MatrixFile(outside("data/matrices/pref_arxiv.txt"))
    assert (arms.build().winner, np.sort(arms.build().gaps)[1]) == (0, pytest.approx(0.04))
    for row in rows.query(
        "horizon == 10_000 and learner in ('rucb', 'rmed1', 'versatile')"
    ).itertuples():
        found = jaxbai.run(arms, row.learner, horizon=row.horizon, trials=500, progress=False)
        assert found["regret"].mean() == pytest.approx(row.mean_regret, rel=0.07)


def test_rex3_recovers_an_arm_whose_weight_rounded_to_zero():
    attack = dueling.Reversal(until=10_000)  # the winner's weight falls by about e^-2000
    table, learner = [[0.5, 1], [0, 0.5]], dueling.Rex3(0.5)
    curve = run(learner, attack, table, horizon=10**5, trials=20)["regret_curve"]
    late = curve.sel(time=10**5) - curve.sel(time=31_600)
    assert_mean(late, (10**5 - 31_600) * 0.25)  # that of its exploration alone


@pytest.mark.parametrize("size", [5, 70])
@pytest.mark.parametrize("kind", [bool, np.float32])
def test_an_arm_is_chosen_by_its_weight(size, kind):
    weights, fractions = (np.arange(size) % 3).astype(kind), (np.arange(10_000) + 0.5) / 10_000
    arms = jax.jit(jax.vmap(by_weight, (0, None)))(fractions, weights)
    shares = np.bincount(arms, minlength=size) / fractions.size
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=2e-4)
    assert not shares[weights == 0].any()
