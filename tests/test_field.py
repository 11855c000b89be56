"""The learners beyond Algorithms 1 to 3, the weaker adversaries, and the conformance check.

Most games here have 13 arms and 512 trials, as that check's do, so that they share its programs.
"""

import functools
import itertools

import by_pull
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_mean, assert_same_mean, keys
from scipy import stats

import jaxbai
from jaxbai import bai
from jaxbai.bai import conformance, setup, theory
from jaxbai.live import BestArm
from jaxbai.sweep.best_arm import CATALOG

NONE, MEANS = bai.NoAdversary(), np.arange(13.0)[::-1]


def play(learner, sigma=0.1, adversary=NONE, epsilon=0.05, arms=None):
    game = bai.prepare(arms or bai.Ladder(13, sigma=sigma), learner, adversary, epsilon)
    return conformance._play(game, 512, "")


def statuses(outcome):
    return {bai.STATUSES[code] for code in outcome.status}


def assert_plays_as(outcome, plain, sigma, trials=150, **corruption):
    bandits = [
        by_pull.Bandit(np.random.default_rng(seed), MEANS, sigma, **corruption)
        for seed in range(trials)
    ]
    ranks = [plain(bandit) + 1 for bandit in bandits]
    assert statuses(outcome) == {"ok"}
    assert_same_mean(outcome.rank, ranks)
    assert_same_mean(outcome.samples, [bandit.samples for bandit in bandits])
    assert_same_mean(outcome.stages, [bandit.stages for bandit in bandits])


@pytest.mark.parametrize("name", CATALOG["learner"])
def test_every_learner_conforms(name):
    assert bai.check_learner(CATALOG["learner"][name]()) is None


@pytest.mark.parametrize("name", CATALOG["adversary"])
def test_every_adversary_conforms(name):
    assert bai.check_adversary(CATALOG["adversary"][name]()) is None


@pytest.mark.parametrize(
    ("learner", "sigma", "plain"),
    [
        (bai.SuccessiveElimination(), 0.8, lambda b: by_pull.successive_elimination(b, 0.8, 0.05)),
        (
            bai.SuccessiveElimination(growth=0.0),
            0.4,
            lambda b: by_pull.successive_elimination(b, 0.4, 0),
        ),
        (bai.Lucb(growth=0.0), 0.6, by_pull.lucb),
        (bai.SequentialHalving(300), 4.0, lambda b: by_pull.sequential_halving(b, 300)),
        (bai.SuccessiveRejects(90), 3.0, lambda b: by_pull.successive_rejects(b, 90)),
        (bai.SeCbai(trim=0.2), 2.0, lambda b: by_pull.se_cbai(b, 0.05, 0.2)),
        (
            bai.MedianSuccessiveElimination(reach=0.25),
            0.15,
            lambda b: by_pull.median_elimination(b, 0.05),
        ),
        (bai.Exp3(610, recommend="weight"), 1.0, lambda b: by_pull.exp3(b, 610)),
    ],
    ids=["elimination", "by-round", "lucb", "halving", "rejects", "cbai", "median", "exp3"],
)
def test_a_learner_plays_as_its_plain_version(learner, sigma, plain):
    assert_plays_as(play(learner, sigma), plain, sigma)


@pytest.mark.parametrize("estimator", [{"trim": 0.2}, {"groups": 3}], ids=str)
def test_kept_samples_are_contaminated_as_in_a_plain_version(estimator):
    outcome = play(bai.SuccessiveRejects(400, **estimator), 2.0, bai.Contaminating(6.0), 0.15)
    plain = functools.partial(by_pull.successive_rejects, budget=400, **estimator)
    assert_plays_as(outcome, plain, 2.0, trials=300, epsilon=0.15, shift=6.0)
    assert outcome.rank.std() > 0.3
    assert_mean(outcome.corrupted / outcome.samples, 0.15)


def test_pss_withstands_a_budget_that_breaks_a_predictable_learner():
    adversary = bai.Budgeted(shift=20.0, budget=150)
    outcome = play(bai.Pss(3000, u=3.0), 0.1, adversary)
    plain = functools.partial(by_pull.pss, budget=3000, u=3)
    assert_plays_as(outcome, plain, 0.1, trials=1000, budget=150, shift=20.0)
    assert (outcome.corrupted == 150).all()
    assert (play(bai.Pss(3_000_000, u=3.0), 0.1, adversary).rank == 1).all()
    halving = play(bai.SequentialHalving(3000), 0.1, adversary)
    assert (halving.rank > 1).all()
    assert (halving.corrupted == 150).all()


@pytest.mark.parametrize(
    ("learner", "adversary"),
    [
        (bai.SeCbai(), bai.Contaminating()),
        (bai.MedianSuccessiveElimination(), bai.Contaminating(1e9)),
        (bai.Exp3(), bai.Budgeted()),
    ],
    ids=["se-cbai", "median", "exp3"],
)
def test_a_baseline_finds_the_best_arm_under_its_own_model(learner, adversary):
    outcome = play(learner, adversary=adversary)
    assert (outcome.rank == 1).mean() > 0.98
    assert outcome.corrupted.sum() == pytest.approx(0.05 * outcome.samples.sum(), rel=0.02)


@pytest.mark.parametrize(
    ("learner", "error", "its_error"),
    [(bai.SequentialHalving(2000), 0.325, 0.009), (bai.SuccessiveRejects(2000), 0.291, 0.008)],
    ids=["halving", "rejects"],
)
def test_the_error_rate_is_banditpylibs(learner, error, its_error):
    game = bai.prepare(bai.Means(np.linspace(0.9, 0.1, 16), 1.0), learner, NONE, 0)
    parts = keys(40 * 512).reshape(40, -1)
    batches = (conformance._batched()(part, game).rank for part in parts)
    wrong = np.concatenate(list(batches)) > 1
    assert abs(wrong.mean() - error) < 2 * np.hypot(its_error, stats.sem(wrong))


def test_a_learner_that_cannot_stop_hits_a_cap_and_returns_its_leader():
    close = bai.Means([1, 1 - 1e-3, *-np.arange(11.0)], sigma=1.0)
    capped = play(bai.SuccessiveElimination(max_samples=10_000), arms=close)
    assert statuses(capped) == {"sample-cap"}
    assert set(capped.rank) == {1, 2}
    assert ((capped.samples >= 10_000) & (capped.samples <= 10_500)).all()
    assert statuses(play(bai.Lucb(max_stages=5), arms=close)) == {"stage-cap"}
    full = play(bai.SuccessiveElimination(estimator="median", memory=500, growth=0.5), arms=close)
    assert statuses(full) == {"memory-cap"}
    assert ((full.samples > 250) & (full.samples <= 500)).all()
    assert set(full.rank) == {1, 2}


def test_kept_samples_batch_over_games_and_lower_for_accelerators():
    learner, arms = bai.SuccessiveRejects(400, estimator="median"), bai.Ladder(13, sigma=0.01)
    games = [bai.prepare(arms, learner, bai.PromoteWorst(), epsilon) for epsilon in (0, 0.3)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *games)
    grid = jax.jit(jax.vmap(jax.vmap(bai.play, (0, None)), (None, 0)))
    assert grid(keys(3), stacked).rank.tolist() == [[1] * 3, [13] * 3]
    export = jax.export.export(jax.jit(bai.play), platforms=["cuda"])
    assert "xla_cpu" not in export(keys(1)[0], games[0]).mlir_module()


def test_a_takeover_of_kept_samples_can_be_paid_over_stages():
    # After 30 rounds of 3 pulls an arm, a budget of 2 a stage has thrown most of one arm's samples.
    @jaxbai.record
    class Patient:
        def design(self, problem):
            return bai.Design(3, 0.5, max_stages=30, pooled=True, memory=2000)

        def init(self, view):
            return ()

        def update(self, key, view, state):
            return bai.Decision(view.top(key, 1) | (view.stage < 30), view.stage == 30), state

    outcome = play(Patient(), adversary=bai.PromoteWorst(), epsilon=0.06)
    assert (outcome.rank == 13).all()
    assert (outcome.corrupted == 60).all()


def test_the_knockout_returns_the_best_arm_where_algorithm_3_cannot():
    outcome = play(bai.Knockout(), adversary=bai.Optimistic(), epsilon=0.1)
    pulls = theory.pulls_per_arm(13, 1.0)
    assert (outcome.rank == 1).all()
    assert (outcome.corrupted == 0).all()
    assert (outcome.stages == 3).all()  # the winner and four new arms at a time
    assert (outcome.samples == 15 * pulls).all()
    assert play(bai.Knockout(group_size=6), adversary=bai.Optimistic(), epsilon=0.1).rank.mean() > 2


@pytest.mark.parametrize("adversary", [NONE, bai.Aggressive(), bai.Optimistic()], ids=str)
def test_a_knockout_plays_as_its_plain_version(adversary):
    outcome = play(bai.Knockout(pulls=3, group_size=6), 4.0, adversary, 0.15)
    plain = functools.partial(by_pull.knockout, pulls=3, group=6, attack=type(adversary).__name__)
    assert_plays_as(outcome, plain, 4.0, trials=1500)


def test_a_knockout_is_the_same_in_a_padded_grid_and_with_no_promise():
    @jaxbai.record
    class Untrusted(bai.Knockout):
        pass

    def ranks(sizes, kind):
        game = bai.Ladder(sizes, sigma=9.0), kind(pulls=5, group_size=4), "aggressive", 0.2
        return jaxbai.run(*game, trials=64)["rank"].values.reshape(-1, 64)[0]

    padded = ranks([40, 70], bai.Knockout)
    assert padded.std() > 1
    np.testing.assert_array_equal(padded, ranks(40, Untrusted))


def test_an_arm_keeps_its_seat_and_its_label_while_others_come_and_go():
    @jaxbai.record
    class Loyal:
        """Pulls each arm once, and remembers its reward by seat."""

        def design(self, problem):
            return bai.Design(1, 0, seats=3, even=True)

        def init(self, view):
            return jnp.zeros(3), view.labels

        def select(self, key, view, state):
            return (view.labels != state[1]) | (view.stage == 1)  # only the newcomers

        def update(self, key, view, state):
            seen = jnp.where(view.pulls > 0, view.estimates, state[0])
            return bai.Decision(view.top(key, 1, by=seen), view.size < 3), (seen, view.labels)

    outcome = play(Loyal(), 0.01)
    assert (outcome.rank == 1).all()
    assert (outcome.samples == 13).all()
    with pytest.raises(jaxbai.InputError, match="cannot be pooled"):
        play(type("Pooled", (Loyal,), {"design": lambda *_: bai.Design(1, seats=3, pooled=True)})())


def test_the_queue_moves_up_when_every_seated_arm_is_dropped():
    @jaxbai.record
    class Choosy:
        def design(self, problem):
            return bai.Design(1, 0, seats=1)

        def init(self, view):
            return None

        def update(self, key, view, state):
            good = view.estimates > 0.5
            return bai.Decision(good, good.any()), None

    arms = bai.Means([0.1, 0.2, 0.9, 0.3], sigma=0.01)
    found = jaxbai.run(arms, Choosy(), "none", 0, trials=100)
    assert (found["rank"] == 1).all()
    assert np.unique(found["stages"]).tolist() == [1, 2, 3, 4]
    test = BestArm(list("abcd"), Choosy(), gap=0.1, sigma=0.1, seed=0)
    while not test.done:
        test.tell({arm: [0.0] for arm in test.ask()})
    assert (test.status, test.stage) == ("no-arm-left", 4)


def test_a_live_knockout_calls_each_arm_once_and_keeps_the_winner():
    test = BestArm(list("abcdefgh"), bai.Knockout(pulls=1, group_size=4), gap=1, sigma=0.1, seed=0)
    groups = []
    while not test.done:
        assert test.table()["in_contention"].sum() == 8 - 3 * len(groups)
        groups.append(sorted(test.ask()))
        test.tell({arm: [ord(arm)] for arm in groups[-1]})
    assert [len(group) for group in groups] == [4, 4, 2]
    assert all(earlier[-1] in later for earlier, later in itertools.pairwise(groups))
    assert test.best == "h"


def test_a_random_subset_fails_as_often_as_stated():
    # Both promoted arms are in the shortlist of four, and one pair in six holds no other.
    learner = bai.RandomSubset(failure=0.2)
    design = setup.design_for(bai.Ladder(13).build(), learner, 0.11)
    outcome = play(learner, adversary=bai.Aggressive(), epsilon=0.11)
    assert design.failure == pytest.approx(1 / 6)
    assert_mean(outcome.status == bai.STATUSES.index("no-arm-left"), 1 / 6)
    assert (outcome.rank[outcome.status == 0] <= design.guarantee).all()
    # Of 30 arms the adversary takes 6, then 1 of the 9 that are kept.
    expected = stats.hypergeom.cdf(7, 80, 40, 30)
    assert theory.subset_failure(200, 0.1, 80, 30) == pytest.approx(expected)


@jaxbai.record
class Faulty:
    fault: str = jax.tree.static()

    order_free = True

    def design(self, problem):
        return bai.Design(5, max_stages=1, guarantee=1 if self.fault == "boast" else None)

    def init(self, view):
        return jnp.zeros(3 if self.fault == "table" else ())

    def update(self, key, view, state):
        keep = view.labels == view.estimates.argmax() if self.fault == "ties" else view.top(key, 1)
        noise = np.random.default_rng().random() if self.fault == "numpy" else 0.0
        return bai.Decision(keep, True), state.astype(
            int
        ) if self.fault == "type" else state + noise


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("type", "must keep its form"),
        ("table", "one entry for each"),
        ("numpy", "each time that it is traced"),
        ("ties", "equal arms"),
        ("boast", "guarantees rank 1"),
    ],
)
def test_the_check_catches_a_faulty_learner(fault, message):
    with pytest.raises(jaxbai.InputError, match=message):
        bai.check_learner(Faulty(fault))


def test_the_check_catches_an_adversary_that_reads_places():
    @jaxbai.record
    class ByPlace:
        order_free = True

        def __call__(self, key, stage):
            return bai.Takeover(jnp.arange(stage.rank.size) < 3, up=False)

    with pytest.raises(jaxbai.InputError, match="not places"):
        bai.check_adversary(ByPlace())
