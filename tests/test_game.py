"""The built-in learners and adversaries."""

import by_sample
import jax
import numpy as np
import pytest
from helpers import assert_mean, assert_same_mean, keys
from scipy import stats

import jaxbai
from jaxbai import bai
from jaxbai.bai import theory

LEARNERS = ["naive", "single-stage", "robust-elimination"]
SCRIPTS = ["none", "aggressive", "optimistic", "promote-worst"]
RNG = np.random.default_rng(0)
UNEVEN = RNG.permutation(np.cumsum([1, 1, *RNG.uniform(1, 3, 58)]))


@pytest.mark.parametrize("sampling", ["fast", "plain"])
@pytest.mark.parametrize(
    ("means", "sigma"),
    [(np.arange(60.0), 0.1), (np.arange(60.0), 1.0), (UNEVEN, 1.0), (UNEVEN, 2.5)],
    ids=["quiet", "sigma-is-gap", "uneven", "uneven-loud"],
)
def test_the_game_matches_one_played_sample_by_sample(means, sigma, sampling):
    results = jaxbai.run(
        bai.Means(means, sigma), LEARNERS, SCRIPTS, 0.1, trials=4000, sampling=sampling
    )
    results["empty"] = results["status"] == "no-arm-left"
    rng = np.random.default_rng(1)
    for learner in LEARNERS:
        for adversary in SCRIPTS:
            cell = results.sel(learner=learner, adversary=adversary)
            trials = [
                by_sample.play(rng, means, sigma, 0.1, learner, adversary) for _ in range(800)
            ]
            names = ["rank", "samples", "stages", "corrupted", "empty"]
            for name, expected in zip(names, np.array(trials).T, strict=True):
                assert_same_mean(cell[name], expected)


def test_promote_worst_makes_algorithm_1_return_the_worst_arm():
    results = jaxbai.run(bai.Ladder([63, 60]), "naive", ["none", "promote-worst"], [0.02, 0.5, 1])
    assert (results["rank"].sel(adversary="none") == 1).all()
    assert (results["rank"].sel(adversary="promote-worst") == results["num_arms"]).all()


@pytest.mark.parametrize("sampling", ["fast", "plain"])
def test_seeing_the_coins_beats_algorithm_2_and_not_algorithm_3(sampling):
    arms = bai.Ladder(100, sigma=[0.1, 1.0])
    results = jaxbai.run(arms, LEARNERS[1:], "foresight", [0.01, 0.05, 0.1], sampling=sampling)
    assert (results["rank"].sel(learner="single-stage") == 100).all()
    robust = results.sel(learner="robust-elimination", sigma=0.1)
    assert (robust["rank"] <= robust["guarantee"]).all()
    assert (robust["rank"].sel(epsilon=0.1) > 20).all()


def test_with_no_budget_everyone_finds_the_best_arm_in_one_stage():
    results = jaxbai.run(bai.Ladder(60, sigma=[0, 0.1]), LEARNERS, SCRIPTS, 0)
    for name, value in {"rank": 1, "stages": 1, "corrupted": 0, "status": "ok"}.items():
        assert (results[name] == value).all()


def test_an_emptied_set_returns_any_arm_and_says_so():
    learner = bai.RobustElimination(shift_threshold=1e-12)
    results = jaxbai.run(bai.Ladder(60), learner, "none", 0.1, trials=120_000)
    assert (results["status"] == "no-arm-left").all()
    assert (results["stages"] == 2).all()
    assert (
        stats.chisquare(np.bincount(results["rank"].values.ravel(), minlength=61)[1:]).pvalue > 1e-3
    )


def test_the_loose_gap_saves_samples_and_keeps_proposition_1():
    promised = theory.guarantee(60, 0.1, loose_gap=True)
    gaps = np.where(np.arange(1, 60) == promised, 1.0, 0.05)
    arms = bai.Means(-np.cumsum([0, *gaps]), sigma=0.1)
    results = jaxbai.run(arms, bai.RobustElimination(loose_gap=[False, True]), SCRIPTS, 0.1)
    assert results["pulls_per_arm"].values.tolist() == [12_968, 33]
    assert results["guarantee"].values.tolist() == [17, promised]
    assert (results["rank"] <= results["guarantee"]).all()


def test_a_learner_that_expects_too_little_loses_its_guarantee():
    learner = bai.RobustElimination(assumed_epsilon=0.02)
    results = jaxbai.run(bai.Ladder(60), learner, "aggressive", [0.02, 0.3]).squeeze()
    assert results["guarantee"].isnull().values.tolist() == [False, True]
    assert (results["rank"].sel(epsilon=0.02) <= 3).all()
    assert results["rank"].sel(epsilon=0.3).mean() > 20


def test_means_near_a_million_keep_their_noise():
    near, far = (
        jaxbai.run(
            bai.Means([base, base + 0.01], 0.1), bai.Naive(pulls=35), "none", 0, trials=20_000
        )
        for base in (0, 1e6)
    )
    assert (near["precision"], far["precision"]) == ("float32", "float64")
    assert (near["rank"] == far["rank"]).mean() > 0.999
    assert_mean(far["rank"] == 2, stats.norm.sf(0.01 / (0.1 * 0.2106 * 2**0.5)))


def test_counts_past_32_bits_are_exact():
    results = jaxbai.run(
        bai.Ladder(20, gap=1e-4), "robust-elimination", "optimistic", 0.1, trials=3
    )
    pulls = theory.pulls_per_arm(20, 1e-4)
    assert (results["samples"] == pulls * (20 + 6 + 2)).all()
    assert (results["corrupted"] == (pulls * 49 // 100 + 1) * (4 + 1)).all()
    assert not jax.config.jax_enable_x64


def test_a_hundred_thousand_arms():
    results = jaxbai.run(bai.Ladder(100_000), "robust-elimination", "optimistic", 0.1, trials=3)
    live, sunk, samples = 100_000, 0, 0
    while live:  # n = 40, so an arm costs 20 samples and the budget is 4 for each live arm
        sunk, samples, live = (
            sunk + live // 5,
            samples + 40 * live,
            by_sample.kept(0.1, live * 10 // 49),
        )
    assert (results["rank"] == sunk + 1).all()
    assert (results["samples"] == samples).all()


@pytest.mark.parametrize("x64", [False, True])
def test_play_batches_over_budgets_and_trials(x64):
    players = (bai.RobustElimination(), bai.Optimistic())
    games = [bai.prepare(bai.Ladder(100), *players, epsilon) for epsilon in (0.01, 0.05, 0.1)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *games)
    with jax.enable_x64(x64):
        grid = jax.jit(jax.vmap(jax.vmap(bai.play, (0, None)), (None, 0)))(keys(2), stacked)
    assert grid.rank.tolist() == [[2, 2], [11, 11], [26, 26]]


def test_play_refuses_to_drop_precision():
    game = bai.prepare(bai.Means([1e9, 1e9 + 1]), bai.Naive(), bai.NoAdversary(), 0)
    with pytest.raises(jaxbai.InputError, match="enable_x64"):
        bai.play(jax.random.key(0), game)


@pytest.mark.parametrize("sampling", ["fast", "plain"])
def test_a_trial_lowers_for_accelerators_without_host_callbacks(sampling):
    game = bai.prepare(
        bai.Ladder(100), bai.RobustElimination(), bai.Aggressive(), 0.1, sampling=sampling
    )
    batch = jax.jit(jax.vmap(bai.play, (0, None)))
    module = jax.export.export(batch, platforms=["cuda", "tpu"])(keys(4), game).mlir_module()
    assert "python_cpu_callback" not in module
