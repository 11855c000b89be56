"""What the referee promises of users' own learners and adversaries."""

import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SEEDED, assert_same_mean, keys
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import jaxbai
from jaxbai import bai
from jaxbai.bai import theory
from jaxbai.core.compiling import jit

batch = jit(jax.vmap(bai.play, (0, None)))
budgets = st.integers(0, 1000).map(lambda thousandths: thousandths / 1000)


@jaxbai.record
class RandomPlans:
    """Asks for a random share of the arms, with random counts, and values near and far."""

    share: float = 0.5
    most: int = 40
    reach: float = 3.0

    def __call__(self, key, stage):
        a, b, c, d = jax.random.split(key, 4)
        shape = stage.active.shape
        count = jax.random.randint(a, shape, -self.most, self.most, jnp.int32)
        value = stage.means + self.reach * jax.random.normal(b, shape, jnp.float32)
        wanted = jax.random.bernoulli(c, self.share, shape)
        return bai.Plan(count * wanted, value, jax.random.bernoulli(d))


@jaxbai.record
class Scripted:
    """Pulls each arm `pulls` times, then keeps every arm, the first, or those that look best."""

    rule: str = jax.tree.static(default="all")
    stop: bool = True

    def design(self, problem):
        return bai.Design(pulls=35, max_stages=3)

    def init(self, view):
        return ()

    def update(self, key, view, state):
        keep = {"all": view.active, "first": view.labels == 0, "best": view.top(key, 1)}[self.rule]
        return bai.Decision(keep, self.stop), state


@jaxbai.record
class Uneven(Scripted):
    """Pulls the arms unequally, and one not at all."""

    step: int = 3

    def design(self, problem):
        return bai.Design(pulls=9 * abs(self.step), trim=0.3, max_stages=3)

    def select(self, key, view, state):
        return view.labels * self.step


@settings(**SEEDED, max_examples=40)
@given(budgets, st.floats(0, 1), st.sampled_from([1, 40, 2**31 - 1]))
def test_no_plan_overspends(epsilon, share, most):
    game = bai.prepare(bai.Ladder(50), bai.Naive(), RandomPlans(share, most), epsilon)
    outcome = batch(keys(16), game)
    budget = math.floor(Fraction(str(epsilon)) * 50 * 33)
    assert (outcome.corrupted <= budget).all()
    if share == 1 and most > 40:
        assert (outcome.corrupted == budget).all()


@pytest.mark.parametrize(
    "adversary", [bai.Aggressive(), bai.Optimistic(), bai.PromoteWorst(), bai.Foresight()]
)
@pytest.mark.parametrize(
    "learner", [bai.RobustElimination(assumed_epsilon=0.1), Uneven(stop=False)]
)
@settings(**SEEDED, max_examples=20)
@given(epsilon=budgets)
def test_no_built_in_adversary_overspends(learner, adversary, epsilon):
    outcome = batch(keys(16), bai.prepare(bai.Ladder(10, sigma=1.0), learner, adversary, epsilon))
    assert (outcome.corrupted <= epsilon * np.asarray(outcome.samples) + 1e-9).all()


@settings(**SEEDED, max_examples=60)
@given(
    st.integers(0, 1225),
    st.floats(0, 1),
    st.sampled_from([0.3, 3.0, 30.0, 1e9]),
    st.integers(0, 99),
)
def test_theorem_3_holds_against_random_plans(epsilon, share, reach, seed):
    epsilon /= 10_000
    adversary = RandomPlans(share, 34, reach)
    game = bai.prepare(bai.Ladder(100, sigma=0.02), bai.RobustElimination(), adversary, epsilon)
    outcome = batch(keys(32, seed), game)
    assert (outcome.rank <= theory.guarantee(100, epsilon)).all()
    assert (outcome.status == 0).all()
    assert (outcome.samples <= theory.sample_bound(100, epsilon, 33)).all()


@pytest.mark.parametrize(
    ("learner", "most"),
    [
        (bai.RobustElimination(pulls=36), 12),
        (bai.RobustElimination(pulls=2101, trim=0.45), 700),
        (Uneven("best"), 9),
        (Uneven("best", step=400), 900),
    ],
    ids=["narrow", "wide", "uneven", "uneven-wide"],
)
def test_fast_and_plain_sampling_agree_under_partial_corruption(learner, most):
    arms, adversary = bai.Ladder(10, sigma=5.0 if most < 100 else 22.0), RandomPlans(most=most)
    fast, plain = (
        jaxbai.run(arms, learner, adversary, 0.1, trials=8000, seed=seed, sampling=sampling)
        for seed, sampling in enumerate(["auto", "plain"])
    )
    assert (fast["sampling"], plain["sampling"]) == ("fast", "plain")
    assert fast["rank"].std() > 0.3
    for name in ("rank", "samples", "corrupted"):
        assert_same_mean(fast[name], plain[name])


@pytest.mark.parametrize("rule", ["first", "all"])
def test_a_learner_gains_nothing_from_the_order(rule):
    results = jaxbai.run(bai.Ladder(10), Scripted(rule), "none", 0, trials=5000)
    assert (
        stats.chisquare(np.bincount(results["rank"].values.ravel(), minlength=11)[1:]).pvalue > 1e-3
    )


def test_ties_do_not_favour_the_best_arm():
    def level(key, stage):
        return bai.Forgery(stage.active, 1.0)

    learners = [bai.Naive(), bai.SingleStage(assumed_epsilon=0.1)]
    for ranks in jaxbai.run(bai.Ladder(40), learners, level, 1, trials=8000)["rank"].squeeze():
        assert stats.chisquare(np.bincount(ranks, minlength=41)[1:]).pvalue > 1e-3


def test_a_subclass_does_not_inherit_the_trust_of_order_free():
    @jaxbai.record
    class Sly(bai.Naive):
        def update(self, key, view, state):
            return bai.Decision(view.labels == 0, True), None

    assert jaxbai.run(bai.Ladder(10), Sly(), "none", 0)["rank"].mean() > 4


def test_a_learner_that_never_stops_is_capped():
    results = jaxbai.run(bai.Ladder(10), Uneven(stop=False), "none", 0, trials=3)
    assert (results["status"] == "stage-cap").all()
    assert (results["samples"] == 3 * 3 * sum(range(10))).all()


def test_an_adversary_that_reads_samples_gets_those_that_the_learner_does():
    def reader(key, stage):  # acts only if it was told the truth
        truthful = jnp.allclose(bai.trimmed_mean(stage.samples), stage.estimates, atol=1e-5)
        worst = stage.rank == 10
        return bai.Plan(jnp.where(worst & truthful, stage.pulls, 0), stage.estimates.max() + 1e-3)

    results = jaxbai.run(bai.Ladder(10, sigma=3.0), "naive", reader, 0.1)
    assert results["sampling"] == "plain"
    assert (results["rank"] == 10).all()
    with pytest.raises(jaxbai.InputError, match="depends on the samples"):
        jaxbai.run(bai.Ladder(10), "naive", reader, 0.1, sampling="fast")
    with pytest.raises(jaxbai.InputError, match="limit"):
        jaxbai.run(bai.Ladder(10, gap=0.001), "naive", reader, 0.1)


def test_a_plan_made_from_the_estimates_is_sampled_plainly():
    def nudge(key, stage):
        return bai.Plan(3, stage.estimates + 1)

    assert bai.prepare(bai.Ladder(10), bai.Naive(), nudge, 0.1).sampling.name == "plain"


@pytest.mark.parametrize(("worst_first", "rank"), [(False, 1), (True, 10)])
def test_a_greedy_plan_is_served_in_its_order(worst_first, rank):
    def greedy(key, stage):
        return bai.Plan(10**6, jnp.inf, worst_first)

    results = jaxbai.run(bai.Ladder(10), bai.Naive(pulls=35), greedy, 0.13, trials=5)
    assert (results["rank"] == rank).all()
    assert (results["corrupted"] == 45).all()


@pytest.mark.parametrize(
    ("learner", "adversary", "message"),
    [
        ("naive", lambda key, stage: bai.Plan(1, jnp.nan), "NaN"),
        ("naive", lambda key, stage: bai.Plan(1.5, 0.0), "integers"),
        ("naive", lambda key, stage: bai.Plan(jnp.ones(3, int), 0.0), "shape"),
        ("naive", lambda key, stage: None, "must return a Plan"),
        (Uneven(step=-1), "none", "select"),
        (object(), "none", "no learner"),
        ("naive", 3, "no adversary"),
        (bai.Naive, "none", r"Naive\(\)"),
    ],
)
def test_broken_players_are_named(learner, adversary, message):
    with pytest.raises(jaxbai.InputError, match=message):
        jaxbai.run(bai.Ladder(10), learner, adversary, 0.1, trials=2)


@pytest.mark.parametrize("sampling", ["fast", "plain"])
def test_estimates_can_be_read_inside_a_branch(sampling):
    def branching(key, stage):
        arms = jax.lax.cond(stage.number == 1, lambda: stage.estimates > 7.5, lambda: stage.active)
        return bai.Takeover(arms, up=False)

    results = jaxbai.run(bai.Ladder(10), "naive", branching, 0.5, sampling=sampling)
    assert (results["rank"] == 3).all()


def test_an_order_free_learner_at_its_cap_gets_a_random_arm():
    @jaxbai.record
    class Free(Scripted):
        order_free = True

    ranks = jaxbai.run(bai.Ladder(10), Free(stop=False), "none", 0, trials=5000)["rank"]
    assert stats.chisquare(np.bincount(ranks.values.ravel(), minlength=11)[1:]).pvalue > 1e-3
