"""Ask-and-tell experiments, against hand calculations, the simulator and stored states."""

import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_mean
from scipy import stats

import jaxbai
from jaxbai import InputError, bai, dueling, live
from jaxbai.bai import theory

STORED = Path(__file__).parent / "stored"
NAMES = ["a", "=b", "NA", "d"]
MEANS = dict(zip(NAMES, [0.2, 0.8, 0.5, 0.3], strict=True))
CHANCES = dueling.Arithmetic(4, 0.15).build().preferences


def pull(test, rng):
    return {arm: rng.random(pulls) < MEANS[arm] for arm, pulls in test.ask().items()}


def duel(test, rng, count):
    won = (
        (a, b, rng.random() < CHANCES[NAMES.index(a), NAMES.index(b)]) for a, b in test.ask(count)
    )
    return sorted((a, b, a if first else b) for a, b, first in won)


def rewards(learner="successive-elimination", seed=0):
    return live.BestArm(NAMES, learner, gap=0.3, bounds=(0, 1), seed=seed)


def test_algorithm_3_ends_on_its_guarantee_when_the_best_arms_are_sunk():
    test = live.BestArm(200, bai.RobustElimination(pulls=100), 0.1, gap=1, sigma=0.1, seed=0)
    while not test.done:
        told = {arm: np.full(pulls, -float(arm)) for arm, pulls in test.ask().items()}
        for arm in sorted(told, key=int)[: len(told) * 10 // 50]:  # as many as the budget buys
            told[arm][:50] = -1e9
        test.tell(told)
    assert int(test.best) + 1 == theory.guarantee(200, 0.1)


def test_successive_elimination_drops_arms_when_a_plain_loop_does():
    draws = np.random.default_rng(0).random((4, 5000)) < np.array(list(MEANS.values()))[:, None]
    active, used, rounds = np.ones(4, bool), np.zeros(4, int), 0
    while active.sum() > 1:
        rounds, used = rounds + 1, used + active
        means, radius = draws[:, :rounds].mean(1), np.sqrt(np.log(400 * rounds**2) / rounds)
        active &= means >= means[active].max() - 2 * radius
    test = rewards(bai.SuccessiveElimination(growth=0))
    while not test.done:
        test.tell({arm: int(draws[NAMES.index(arm), test.stage - 1]) for arm in test.ask()})
    assert (test.best, test.status) == ("=b", "ok")
    assert test.table()["samples"].tolist() == used.tolist()


@pytest.mark.parametrize(
    ("fields", "estimate"),
    [
        ({"trim": 0.2}, lambda x: stats.trim_mean(x, 0.2)),
        ({"estimator": "median"}, np.median),
        ({"groups": 3}, lambda x: np.median(x.reshape(4, 3).mean(0))),
    ],
)
def test_estimates(fields, estimate):
    values = np.random.default_rng(1).standard_cauchy((4, 12))
    test = live.BestArm(NAMES, bai.Naive(pulls=12, **fields), gap=1, sigma=1)
    test.tell(pd.DataFrame({"arm": np.tile(NAMES, 12), "reward": values.T.ravel()}))
    assert test.table()["estimate"].tolist() == pytest.approx(list(map(estimate, values)))


@pytest.mark.parametrize("learner", ["naive", "pss"])
def test_defaults_find_the_best_of_rewards_that_are_0_or_1(learner):
    test, rng = rewards(learner), np.random.default_rng(2)
    while not test.done:
        test.tell(pull(test, rng))
    assert test.best == "=b"


def test_an_emptied_field_names_no_arm():
    test = live.BestArm(200, bai.RobustElimination(pulls=1), 0.1, gap=1, sigma=0.1)
    while not test.done:
        test.tell(dict.fromkeys(test.ask(), 100.0 * test.stage))
    assert (test.status, test.best) == ("no-arm-left", None)


@jaxbai.record
class Recorder:
    """Plays the same few pairs in turn, and notes what it is told."""

    def init(self, key, problem):
        return jnp.zeros((4, 4), int)

    def select(self, key, wins, time):
        return time % 4, time // 4 % 4

    def update(self, wins, duel):
        return wins.at[duel.result].add(duel.left != duel.right)


def test_a_learner_is_told_each_real_outcome_once_and_no_guess(tmp_path):
    test, rng = live.Duels(NAMES, Recorder(), horizon=160, seed=3), np.random.default_rng(3)
    wins = np.zeros((4, 4), int)
    while not test.done:
        outcomes = duel(test, rng, 25)
        test.tell(outcomes)
        for a, b, winner in outcomes:
            wins[NAMES.index(winner), NAMES.index(b if winner == a else a)] += 1
    assert wins.sum() == 120
    np.testing.assert_array_equal(test._progress.state, wins[test._order][:, test._order])
    with pytest.raises(InputError, match="'recorder' is your own"):
        live.load(path := test.save(tmp_path / "state.json"))
    assert live.load(path, Recorder()).done


def test_batches_give_the_regret_of_the_simulator():
    rng, regrets = np.random.default_rng(4), []
    for seed in range(150):
        test = live.Duels(NAMES, "rucb", horizon=1000, seed=seed)
        while not test.done:
            test.tell(duel(test, rng, 60))
        regrets.append(test.table().set_index("arm")["plays"][NAMES] @ (CHANCES[0] - 0.5))
    simulated = jaxbai.run(dueling.Matrix(CHANCES), "rucb", horizon=1000, trials=2000)
    assert_same_mean(regrets, simulated["regret"], 3.5)


def test_a_log_with_ties_counts_as_outcomes():
    test = live.Duels(NAMES, "rucb", horizon=1000, seed=0)
    test.tell(pd.DataFrame({"left": "a", "right": "NA", "winner": ["NA", "tie"], "count": [2, 1]}))
    test.tell([("a", "d", None)])
    assert dict(test.table()[["arm", "wins"]].values) == {"a": 1, "NA": 2.5, "d": 0.5, "=b": 0}


GAMES = {
    "best-arm": (rewards, lambda test, rng: dict(list(pull(test, rng).items())[:3])),
    "dueling": (
        lambda seed=0: live.Duels(NAMES, "rucb", horizon=1000, seed=seed),
        lambda test, rng: duel(test, rng, 9),
    ),
}


@pytest.mark.parametrize("game", GAMES)
def test_stopping_overnight_changes_nothing_and_saving_loses_nothing(game, tmp_path):
    (start, observe), path = GAMES[game], tmp_path / "state.json"
    test, rng = start(), np.random.default_rng(5)
    test.save(path)
    for _ in range(8):
        resumed, observed = live.load(path), observe(test, rng)
        assert resumed.ask() == test.ask()
        test.tell(observed)
        resumed.tell(observed)
        resumed.save(path)
    assert live.load(path).table().equals(test.table())

    content = path.read_bytes()
    for other in (start(), start(seed=1)):  # the first day's script again
        with pytest.raises(InputError, match="observations that this one lacks"):
            other.save(path)
    assert path.read_bytes() == content


def test_a_log_that_leads_elsewhere_is_noticed(tmp_path):
    path = live.load(STORED / "live-1-dueling.json").save(tmp_path / "state.json")
    path.write_text(path.read_text().replace('"reached": 14', '"reached": 20'))
    with pytest.warns(RuntimeWarning, match="saved at step 20, .* step 14"):
        assert live.load(path).table()["duels"].sum() == 40


@pytest.mark.parametrize("game", GAMES)
def test_format_1_opens(game):
    path = STORED / f"live-1-{game}.json"
    test, log = live.load(path), json.loads(path.read_text())["log"]
    table = test.table().set_index("arm").loc[NAMES]
    if game == "dueling":
        assert table["duels"].sum() == 2 * len(log) == 40
        assert (test.time, table["plays"].tolist()) == (14, [8, 5, 6, 9])
    else:
        assert (test.stage, test.ask()) == (2, {"=b": 3, "NA": 5})
        assert table["estimate"].tolist() == [0, 1, 0.5, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"log": [', '"log": [[9, 9, 9], '), "cannot be resumed"),
        (lambda text: text.replace('"seed"', '"sead"'), "'seed' is missing"),
    ],
)
@pytest.mark.parametrize("game", GAMES)
def test_a_bad_state_is_refused_and_kept(game, change, message, tmp_path):
    text = change((STORED / f"live-1-{game}.json").read_text())
    (path := tmp_path / "state.json").write_text(text)
    with pytest.raises(InputError, match=message):
        live.load(path)
    with pytest.raises(InputError):
        GAMES[game][0]().save(path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("game", "told", "message"),
    [
        ("best-arm", {"a": [1], "e": [1]}, "Unknown arm 'e'"),
        ("best-arm", {"a": [1], "d": [1, 0]}, "'d' was given 2 rewards, but 1"),
        ("best-arm", {"a": [1], "d": [np.nan]}, "Reward 1 of 'd' is nan"),
        ("best-arm", {"a": [1], "d": [7]}, "from 0 to 1"),
        ("best-arm", {"a": [1], "d": ["1"]}, "list of numbers"),
        ("dueling", [("a", "d", "a"), ("a", "d", "NA")], "winner of outcome 2"),
        ("dueling", [("a", "d", "a"), ("a", "d")], "Outcome 2 must be"),
    ],
)
def test_a_bad_batch_is_refused_whole(game, told, message):
    test = GAMES[game][0]()
    before = test.table()
    with pytest.raises(InputError, match=message):
        test.tell(told)
    assert test.table().equals(before)


@pytest.mark.parametrize(
    ("learner", "given", "message"),
    [
        ("naive", {}, "Say how noisy"),
        ("naive", {"bounds": (1, 0)}, "bounds must be"),
        ("pss", {"sigma": 1}, "Give bounds"),
        (bai.Naive(estimator="median"), {"bounds": (0, 1)}, "may tie or swap"),
        ("robust-elimination", {"bounds": (0, 1), "epsilon": 0.1}, "Lower epsilon"),
    ],
)
def test_a_design_that_could_mislead_is_refused(learner, given, message):
    with pytest.raises(InputError, match=message):
        live.BestArm(NAMES, learner, gap=0.1, **given)


def test_clicks_are_not_taken_for_symmetric_noise():
    test = live.BestArm(NAMES, "naive", gap=0.3, sigma=0.5)
    with pytest.raises(InputError, match=r"bounds=\(0, 1\)"):
        test.tell(pull(test, np.random.default_rng(0)))
