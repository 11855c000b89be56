"""Large counts, against SciPy's distributions."""

import jax
import numpy as np
import pytest
from helpers import keys
from scipy import stats

from jaxbai.core.binomial import beta, beta_above_half, binomial, multinomial

DRAWS = 100_000
SMALL = [(1, 0.3), (7, 0.5), (19, 0.5), (20, 0.5), (40, 0.74), (1000, 0.0099), (10**6, 0.3)]
LARGE = [(10**8, 2e-7), (10**9, 0.3), (10**12, 0.55), (10**12, 3e-12), (10**15, 0.5)]


def assert_fits(draws, law):
    edges = np.unique(law.ppf(np.r_[0.001, np.linspace(0.02, 0.98, 49), 0.999]))
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(draws)
    found = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    assert not found[expected == 0].any()
    assert stats.chisquare(found[expected > 0], expected[expected > 0]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("n", "p", "double"), [(*c, True) for c in SMALL + LARGE] + [(*c, False) for c in SMALL]
)
def test_binomial_has_its_law(n, p, double):
    with jax.enable_x64(double):
        draws = np.asarray(binomial(jax.random.key(n % 997), np.full(DRAWS, n), p))
    spread = np.sqrt(n * p * (1 - p))
    assert_fits(draws, stats.binom(n, p) if spread < 1e5 else stats.norm(n * p, spread))
    if spread > 1e3:  # every last digit occurs
        assert_fits(draws % 10, stats.randint(0, 10))


def test_batching_changes_no_draw_and_odd_chances_end():
    trials, chances = np.array([5, 50, 10**11, 9, 9, 9]), np.array([0.3, 0.6, 0.2, -0.0, 1, np.nan])
    with jax.enable_x64(True):
        batch = np.asarray(jax.vmap(binomial, (0, None, None))(keys(8), trials, chances))
        alone = np.array([binomial(key, trials, chances) for key in keys(8)])
    np.testing.assert_array_equal(batch, alone)
    assert (batch[:, 3:] == [0, 9, 0]).all()


def test_multinomial_keeps_its_total_and_its_margins():
    weights = np.array([0.1, 0, 7, 1e-9, 3, 0])
    with jax.enable_x64(True):
        dealt = np.asarray(multinomial(jax.random.key(0), np.full(20_000, 10**10), weights))
    assert (dealt.sum(1) == 10**10).all()
    assert not dealt[:, [1, 5]].any()
    for column in (0, 3, 4):
        assert_fits(dealt[:, column], stats.binom(10**10, weights[column] / weights.sum()))


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 10**11), (3, 8), (10**7, 10**9)])
def test_beta_has_its_law(a, b):
    with jax.enable_x64(True):
        draws = np.asarray(beta(jax.random.key(b % 997), np.full(DRAWS, a), b))
    assert_fits(draws, stats.beta(a, b))


@pytest.mark.parametrize(("a", "b"), [(1, 1), (9, 2), (2, 4), (1, 4), (980, 1020), (4000, 5000)])
def test_beta_above_half_has_its_law(a, b):
    needed, law = np.arange(DRAWS // 2) > 0, stats.beta(a, b)
    with jax.enable_x64(True):
        draws = np.asarray(beta_above_half(jax.random.key(b), needed, a, b))
    assert draws[0] == 0
    assert_fits(law.sf(draws[1:]) / law.sf(0.5), stats.uniform())
