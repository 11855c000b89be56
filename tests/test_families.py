"""Reward families and estimators: their laws against NumPy, and which of them order the arms."""

import functools

import by_pull
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_mean, keys
from scipy import stats

import jaxbai
from jaxbai import bai
from jaxbai.bai import setup
from jaxbai.bai.budget import Edit
from jaxbai.bai.sampling import pages
from jaxbai.bai.sampling.fast import Fast
from jaxbai.bai.sampling.request import Arm, Request
from jaxbai.core.compiling import jit
from jaxbai.core.dealing import deal, subset

OBSERVED = np.random.default_rng(0).gamma(2, size=37).round(1)
SHAPE = np.log1p(0.75**2) ** 0.5
# The second-best arm of each, and the same law in SciPy.
FAMILIES = {
    "gaussian": (bai.Gaussian([2, 9], sigmas=[1.5, 7]), stats.norm(2, 1.5)),
    "student": (bai.StudentT([2, 9], 1.5, df=3), stats.t(3, 2, 1.5 / 3**0.5)),
    "log-normal": (bai.LogNormal([2, 9], 1.5), stats.lognorm(SHAPE, 0, 2 / np.exp(SHAPE**2 / 2))),
    "bernoulli": (bai.Bernoulli([0.3, 0.9]), stats.bernoulli(0.3)),
    "ratings": (
        bai.Ratings([[2, 5, 0, 3], [1, 0, 0, 0]], scores=[5, 1, 3, 2]),
        stats.rv_discrete(values=([1, 2, 5], [0.5, 0.3, 0.2])),
    ),
    "many-scores": (
        bai.Ratings([np.arange(12), np.arange(12) == 11], scores=np.arange(12)),
        stats.rv_discrete(values=(np.arange(12), np.arange(12) / 66)),
    ),
    "observed": (
        bai.Observed([OBSERVED, [50]]),
        stats.rv_discrete(
            values=(np.unique(OBSERVED), np.unique(OBSERVED, return_counts=True)[1] / 37)
        ),
    ),
}


def quantile(law, shares):
    return (
        law.xk[np.searchsorted(law.pk.cumsum(), shares)] if hasattr(law, "xk") else law.ppf(shares)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_words_become_the_laws_quantiles(family):
    arms, law = FAMILIES[family]
    instance = arms.build()
    assert (instance.means[1], instance.rewards.sigma.ravel()[-1]) == pytest.approx(
        (law.mean(), law.std())
    )
    words = (np.array([2**-12, *np.linspace(0.003, 0.997, 90), 1 - 2**-12]) * 2**32).astype("u4")
    rewards = jax.tree.map(jnp.asarray, instance.rewards)
    found = jit(lambda words: rewards.sampler(jnp.int32(1), instance.means[1])(words))(words)
    np.testing.assert_allclose(found, quantile(law, words / 2**32), rtol=2e-4, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_trimmed_means_limit_and_spread_are_those_of_samples(family):
    arms, law = FAMILIES[family]
    instance, samples = arms.build(), law.rvs(size=(2000, 2000), random_state=0)
    centres, spreads = instance.rewards.trimmed(instance.means, 0.125)
    found = np.sort(samples)[:, 250:-250].mean(1)
    assert found.mean() == pytest.approx(centres[1], abs=5 * found.std() / 2000**0.5 + 1e-3)
    assert found.std() * 2000**0.5 == pytest.approx(spreads[1], rel=4.5 / 4000**0.5)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def fast_estimates(few, averaged, blind, rewards, mean, pulls, trimmed, count, value):
    def one(key):
        row = jnp.ones(1, jnp.int32)
        request = Request(
            key, rewards, Arm(mean * row, row, row, pulls * row, trimmed * row), row > 0
        )
        move = bai.Contamination(0.0) if blind else bai.Plan(0, 0.0)
        draw = Fast(None, few, not few, averaged)(request)
        return draw.corrupted(move, Edit(count * row, value * row, True)).estimates[0]

    return jax.vmap(one)(keys(3000))


# pulls, trimmed, count, value
NARROW = [(35, 17, -6, 1.5), (60, 6, -9, 30.0), (300, 60, -50, 0.4)]
WIDE = [(6000, 20, -10, 2.0), (6000, 1200, -700, -3.0)]


@pytest.mark.parametrize(
    ("family", "averaged", "blind", "edits"),
    [
        ("gaussian", False, True, NARROW + WIDE),
        ("gaussian", True, True, [(40, 0, -7, 9.0)]),
        ("student", True, True, [(40, 0, -7, 9.0), (6000, 0, 0, 0.0)]),
        ("log-normal", False, False, [*NARROW, *WIDE, (60, 6, 9, 2.5), (6000, 0, 30, 2.0)]),
        ("ratings", False, False, [*NARROW, (60, 6, 9, 2.0), (60, 0, 31, 4.0), (400, 199, 0, 0.0)]),
        ("ratings", False, True, NARROW),
        ("observed", True, True, [(40, 0, -7, 9.0), (3000, 0, -100, 0.0)]),
    ],
)
@pytest.mark.parametrize("few", [False, True], ids=["by-law", "drawn"])
def test_fast_sampling_matches_edited_samples(few, family, averaged, blind, edits):
    arms, law = FAMILIES[family]
    instance = arms.build()
    for pulls, trimmed, count, value in (edit for edit in edits if not few or edit[0] < 1000):
        found = fast_estimates(
            few, averaged, blind, instance.rewards, instance.means[1], pulls, trimmed, count, value
        )
        shape, rng = (min(3000, 6_000_000 // pulls), pulls), np.random.default_rng(pulls)
        samples = quantile(law, rng.random(shape)) if hasattr(law, "xk") else law.rvs(shape, rng)
        samples = (samples if blind else np.sort(samples)).astype(float)
        samples[:, slice(count) if count >= 0 else slice(count, None)] = value
        expected = np.sort(samples)[:, trimmed : pulls - trimmed].mean(1)
        rounded = (np.round(np.asarray(x, float) + 3e-6, 4) for x in (found, expected))
        assert stats.ks_2samp(*rounded, method="asymp").pvalue > 2e-4, (pulls, trimmed, count)


@functools.partial(jax.jit, static_argnums=3)
def from_pages(values, sizes, trimmed, median):
    """Two lists grow by turns, and the first one's trimmed mean is taken with a poor guess."""
    store = pages.Pages(jnp.zeros((40, 16), jnp.int32), jnp.zeros(40, jnp.int32), jnp.int32(0))

    def grow(carry, size):
        store, first, second = carry
        store, first = pages.append(store, first, size, lambda i, n=first.length: values[n + i])
        store, second = pages.append(store, second, size // 2, lambda i: i * 1.0)
        return (store, first, second), None

    empty = pages.Chain(jnp.int32(0), jnp.int32(0))
    store, chain, _ = jax.lax.scan(grow, (store, empty, empty), sizes)[0]
    return pages.trimmed_mean(store, chain, trimmed, lambda share: share, median)


@pytest.mark.parametrize("trim", [0.01, 0.3, 0.5])
def test_kept_samples_give_their_exact_trimmed_mean(trim):
    rng = np.random.default_rng(0)
    kinds = [rng.normal(size=300), rng.integers(-1, 2, 300), np.zeros(300)]
    kinds.append(np.where(rng.random(300) < 0.55, 1e36, -rng.random(300)))
    for values in (kind.astype("f4") for kind in kinds):
        for sizes in ([1, 0, 0], [1, 1, 0], [16, 16, 1], [5, 40, 100], [77, 3, 200]):
            size = sum(sizes)
            trimmed = min(int(trim * size), (size - 1) // 2)
            found = from_pages(values, np.array(sizes, "i4"), trimmed, trim == 0.5)
            expected = by_pull.estimate(values[:size].astype(float), trim)
            assert found == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("places", "most", "kind"), [(5, 30, "f4"), (300, 30, "f4"), (300, 30, bool), (300, None, "f4")]
)
def test_dealing_is_multinomial(places, most, kind):
    weights = (np.arange(places) % 3).astype(kind)
    dealt = jit(jax.vmap(lambda key: deal(key, jnp.int32(25), most, weights)))(keys(2000))
    dealt, share = np.asarray(dealt), weights / weights.sum()
    assert (dealt.sum(1) == 25).all()
    assert not dealt[:, weights == 0].any()
    assert (
        stats.chisquare(
            dealt.sum(0)[share > 0], 50_000 * share[share > 0].astype(float), sum_check=False
        ).pvalue
        > 1e-3
    )
    first = share[: places // 2].sum()
    assert_mean((dealt[:, : places // 2].sum(1) - 25 * first) ** 2, 25 * first * (1 - first))


def test_a_subset_is_hypergeometric():
    chosen = jit(jax.vmap(lambda key: subset(key, jnp.array([30, 0, 50, 20]), 70)))(keys(4000))
    assert (chosen.sum(1) == 70).all()
    law = stats.hypergeom(100, 30, 70)
    assert_mean(chosen[:, 0], law.mean())
    assert_mean((chosen[:, 0] - law.mean()) ** 2, law.var())


SKEWED = bai.LogNormal([2.0, 1.9, 1.0], sigmas=[4.0, 0.5, 0.5])
COINS = bai.Bernoulli([0.9, 0.7, 0.5, 0.3, 0.1])


@pytest.mark.parametrize(
    ("arms", "trim"),
    [
        (bai.StudentT([1, 2], 5.0), 0.49),
        (COINS, 0.25),
        (SKEWED, 0),
        (bai.Bernoulli([0.01, 0.03]), 0.02),
    ],
)
def test_the_default_trim_is_the_largest_that_orders_the_arms(arms, trim):
    assert setup.design_for(arms.build(), bai.Naive(), 0).trim == trim


def test_algorithm_3_resists_takeovers_on_bernoulli_rewards_but_promises_nothing():
    arms = bai.Bernoulli(np.linspace(0.3, 0.7, 30))
    results = jaxbai.run(arms, "robust-elimination", ["none", "optimistic"], 0.07).squeeze()
    assert results["estimated_by"] == "mean trimmed by 0.3"
    assert (results["status"] == "ok").all()
    assert (results["rank"].sel(adversary="none") == 1).all()
    attacked = results["rank"].sel(adversary="optimistic")
    assert ((attacked > 1) & (attacked <= bai.theory.guarantee(30, 0.07, 0.3))).all()
    assert results["guarantee"].isnull()


@pytest.mark.parametrize(
    ("arms", "learner", "message"),
    [
        (COINS, bai.Naive(trim=0.49), "ties arm 0, of rank 1, with .* a trim of 0.25"),
        (COINS, bai.MedianSuccessiveElimination(), "the median ties arm 0"),
        (COINS, bai.RobustElimination(), "needs a trim of at least 0.4"),
        (SKEWED, bai.Lucb(estimator="median"), "puts arm 0, of rank 1, behind"),
        (bai.Bernoulli([0.01, 0.02]), bai.SeCbai(), "trimmed by 0.05 ties arm 1"),
        (COINS, bai.SingleStage(estimator="mean"), "takes the mean over"),
        (COINS, bai.Lucb(estimator="medain"), "Did you mean 'median'"),
        (COINS, bai.Lucb(trim=0.1, groups=3), "Name the estimator"),
        (COINS, bai.Lucb(growth=5), "growth must be"),
        (COINS, bai.Lucb(max_samples=3), "first stage alone"),
        (COINS, bai.SequentialHalving(14), "budget must be a whole number from 15"),
        (COINS, bai.SuccessiveRejects(5), "budget must be a whole number from 6"),
        (COINS, bai.Pss(u=1), "u must be"),
        (COINS, bai.Exp3(recommend="best"), "Unknown recommend"),
        (bai.Ladder(5), bai.Knockout(assumed_epsilon=0.3), "group of two"),
        (bai.Ladder(5), bai.SeCbai(assumed_epsilon=0.5), "epsilon must be"),
        (bai.Ladder(5, sigma=99), bai.SeCbai(memory=100), "warm-up would keep"),
        (bai.Bernoulli([0.5, 50]), "naive", "mean of arm 1 .* pass 0.05"),
        (bai.Gaussian([1, 2], sigmas=[1]), "naive", "1 entries for 2 means"),
        (bai.Gaussian([1, 2], sigmas=[1, np.nan]), "naive", "sigma of arm 1"),
        (bai.Gaussian([1, 2], 1, [1, 1]), "naive", "only one"),
        (bai.StudentT([1, 2], df=2), "naive", "df must be above 2"),
        (bai.LogNormal([1, 0]), "naive", "arm 1 has the mean 0"),
        (bai.Ratings([[1, 2], [0, 0]]), "naive", "Row 1 of counts"),
        (bai.Ratings([[1, 2], [1, 2, 3]]), "naive", "Row 1 of counts"),
        (bai.Ratings([[1, 2], [2, 4]]), "naive", "tied means"),
        (bai.Observed([[1, 2], []]), "naive", "Row 1 of values"),
        (bai.Observed([[1, np.nan], [3]]), "naive", "missing values"),
        (bai.Observed([1, 2]), "naive", "Row 0 of values must be one flat list"),
    ],
)
def test_what_cannot_give_meaningful_ranks_is_refused(arms, learner, message, tmp_path):
    with pytest.raises(jaxbai.InputError, match=message):
        jaxbai.run(arms, learner, "none", 0.1, out=tmp_path / "sweep")
    assert not list(tmp_path.iterdir())


def test_a_fault_below_the_best_arm_is_a_warning_and_the_check_can_be_waived():
    arms = bai.Bernoulli([0.8, 0.3, 0.2]).build()
    with pytest.warns(UserWarning, match="ties arm 1, of rank 2"):
        setup.design_for(arms, bai.Lucb(estimator="median"), 0)
    assert setup.design_for(arms, bai.RobustElimination(check_order=False), 0.1).trim == 0.49


def test_a_robust_learner_needs_only_the_ranks_that_it_can_end_on():
    arms = bai.Bernoulli([*np.linspace(0.7, 0.4, 13), *np.linspace(0.1, 0.01, 7)]).build()
    with pytest.warns(UserWarning, match="of rank 14"):
        assert setup.design_for(arms, bai.RobustElimination(), 0.05).trim == 0.3


@pytest.mark.parametrize(
    ("adversary", "message"),
    [
        (bai.Budgeted(budget=-1), "budget must be"),
        (bai.Contaminating(shift="far"), "shift must be"),
        (lambda key, stage: bai.Contamination(stage.estimates), "before the samples are drawn"),
    ],
)
def test_a_bad_weaker_adversary_is_refused(adversary, message):
    with pytest.raises(jaxbai.InputError, match=message):
        jaxbai.run(bai.Ladder(5), "naive", adversary, 0.1)


def test_a_long_plain_sum_of_discrete_rewards_has_64_bits():
    arms, learner = bai.Observed([[0.1, 0.18], [0, 0.3]]), bai.Naive(pulls=10**5, trim=0)
    games = (bai.prepare(arms, learner, bai.Optimistic(), 0, sampling=s) for s in ("fast", "plain"))
    assert [game.double for game in games] == [False, True]
