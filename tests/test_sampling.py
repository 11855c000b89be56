"""Both ways of sampling, against NumPy that edits the samples and against exact laws."""

import functools

import by_sample
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SEEDED, assert_mean, keys
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from jaxbai import bai
from jaxbai.bai.budget import Edit
from jaxbai.bai.estimators import edited
from jaxbai.bai.rewards import Normal
from jaxbai.bai.sampling import drawn, law, windows
from jaxbai.bai.sampling.held import Held
from jaxbai.bai.sampling.request import Arm, Request

SCORES = np.linspace(-4.5, 4.5, 19)


def quantiles(pulls, trimmed, scores):
    return scores * np.polyval(law.fit(pulls, trimmed)[::-1], scores**2)


@functools.cache
def by_hand(pulls, trimmed, count=0, value=0.0, size=20_000):
    samples = np.random.default_rng(pulls).standard_normal((min(size, 10**7 // pulls), pulls))
    return by_sample.edit_and_trim(samples, count, value, trimmed)


def assert_same_law(found, expected):
    # Rounding merges an atom at the adversary's value, which float32 would split from float64's.
    found, expected = (np.round(np.asarray(x, float), 5) for x in (found, expected))
    assert stats.ks_2samp(found, expected).pvalue > 2e-4


@settings(**SEEDED)
@given(st.integers(-9, 9), st.floats(-3, 3, width=32), st.integers(0, 100))
def test_an_edit_needs_no_second_sort(count, value, seed):
    clean = np.sort(np.random.default_rng(seed).normal(size=9)).astype(np.float32)
    found = edited(jnp.asarray(clean), 9, jnp.arange(9), count, value)
    untouched = clean[count:] if count >= 0 else clean[:count]
    np.testing.assert_allclose(found, np.sort([*untouched, *[value] * abs(count)]), atol=1e-30)


@pytest.mark.parametrize("pulls", [3, 5, 33, 35, 99, 315_001, 10**8 - 1, 10**8 + 1])
def test_the_fitted_law_of_a_median_is_its_beta_law(pulls):
    half = pulls // 2 + 1
    found = special.betainc(half, half, special.ndtr(quantiles(pulls, half - 1, SCORES)))
    assert np.abs(found - special.ndtr(SCORES)).max() < 1e-6


@pytest.mark.parametrize("pulls", [4, 34, 36])
def test_the_fitted_law_of_two_middle_samples_is_their_integral(pulls):
    half = pulls // 2

    def below(x):  # the lower one is at `low`, and the next is at most as far above x
        def density(low):
            lower = stats.beta.pdf(special.ndtr(low), half, half + 1) * stats.norm.pdf(low)
            return lower * (1 - (special.ndtr(low - 2 * x) / special.ndtr(-low)) ** half)

        return integrate.quad(density, x - 20 / pulls**0.5, x, epsabs=1e-10)[0]

    found = [below(x) for x in quantiles(pulls, half - 1, SCORES[::2])]
    assert np.abs(found - special.ndtr(SCORES[::2])).max() < 1e-6


@pytest.mark.parametrize(("pulls", "trim"), [(315_001, 0.49), (10**7, 0.1), (10**12, 0.49)])
def test_the_fitted_law_of_a_wide_window_has_the_winsorised_variance(pulls, trim):
    edge = -special.ndtri(trim)
    winsorised = 1 - 2 * trim - 2 * edge * stats.norm.pdf(edge) + 2 * trim * edge**2
    expected = SCORES * np.sqrt(winsorised / pulls) / (1 - 2 * trim)
    np.testing.assert_allclose(quantiles(pulls, int(trim * pulls), SCORES), expected, rtol=1e-5)


@pytest.mark.parametrize(("pulls", "trimmed"), [(1, 0), (5, 1), (36, 3), (151, 73), (400, 196)])
def test_the_fitted_law_matches_sorted_samples(pulls, trimmed):
    found = quantiles(pulls, trimmed, stats.norm.ppf((np.arange(10**6) + 0.5) / 10**6))
    expected = by_hand(pulls, trimmed, size=400_000)
    assert_same_law(found, expected)
    assert_mean(expected**2, found.var())


EDITS = [
    # pulls, trimmed, count, value
    (35, 17, 0, 0.0),
    (35, 17, 6, 50.0),
    (35, 17, -17, -50.0),
    (35, 17, 5, 0.25),
    (36, 17, 9, 50.0),
    (36, 17, -4, -0.2),
    (36, 17, 18, 2.0),
    (36, 17, 4, -0.1),
    (36, 17, -36, 0.5),
    (40, 0, 3, 5.0),
    (41, 4, 7, 0.3),
    (300, 147, -20, -0.1),
    (300, 30, 30, 50.0),
    (5001, 2450, 100, 0.03),
    (5000, 500, 400, 50.0),
    (5000, 500, -200, -1.0),
]


@jax.jit
def by_order_statistics(keys, pulls, trimmed, *edit):
    arm, rewards = Arm(jnp.array(3.0), 0, 0, pulls, trimmed), Normal(jnp.array(2.0))
    one = lambda key: windows.estimate(key, rewards, arm, *edit)  # noqa: E731
    return (jax.vmap(one)(keys) - 3) / 2


@pytest.mark.parametrize(("pulls", "trimmed", "count", "value"), EDITS)
def test_order_statistics_match_edited_samples(pulls, trimmed, count, value):
    found = by_order_statistics(keys(20_000), pulls, trimmed, count, 3 + 2 * value)
    assert_same_law(found, by_hand(pulls, trimmed, count, value))


def alike(size, pulls, trimmed, count, value):
    """That many standard normal arms, and one edit for each."""
    row = np.ones(size, np.int32)
    arms = Arm(row * np.float32(0), row, row.cumsum(dtype=np.int32), pulls * row, trimmed * row)
    return jax.random.key(0), Normal(np.float32(1)), arms, count * row, np.float32(value) * row


@pytest.mark.parametrize(("pulls", "trimmed", "count", "value"), EDITS)
def test_ascending_draws_match_edited_samples(pulls, trimmed, count, value):
    found = drawn.estimate(*alike(4000 if pulls > 300 else 20_000, pulls, trimmed, count, value))
    assert_same_law(found, by_hand(pulls, trimmed, count, value))


def test_ascending_draws_edit_the_very_samples_that_were_previewed():
    def estimate(*edit):
        return np.asarray(drawn.estimate(*alike(4000, 9, *edit)), float)

    # With one sample kept, a far edit brings each of the nine to the middle in turn.
    samples = np.stack([estimate(4, count, count * 99.0) for count in range(-4, 5)], axis=1)
    for trimmed, count, value in [(0, 0, 0), (0, 3, 0.5), (2, -1, 0.1), (1, 6, -0.3), (3, -9, 2)]:
        expected = by_sample.edit_and_trim(samples, count, value, trimmed)
        np.testing.assert_allclose(estimate(trimmed, count, value), expected, atol=1e-4)


@pytest.mark.parametrize(("pulls", "trimmed", "count", "value"), EDITS[1::4])
def test_held_samples_match_edited_samples(pulls, trimmed, count, value):
    held = Held(pulls + 3, pulls - 2 * trimmed + 1, False)  # room to spare, as with `select`

    @jax.jit
    def estimates(key, rewards, arms, *edit):
        draw = held(Request(key, rewards, arms, arms.pulls > 0))
        return draw.corrupted(None, Edit(*edit, True)).estimates

    found = estimates(*alike(min(20_000, 10**7 // pulls), pulls, trimmed, count, value))
    assert_same_law(found, by_hand(pulls, trimmed, count, value))


def test_order_statistics_hold_at_a_billion_pulls():
    pulls, trimmed, count = 10**9, 49 * 10**7, 10**8
    with jax.enable_x64(True):
        clean = np.asarray(by_order_statistics(keys(20_000), pulls, trimmed, 0, 3.0))
        moved = np.asarray(by_order_statistics(keys(20_000), pulls, trimmed, count, 1e9))
    assert stats.kstest(clean / law.fit(pulls, trimmed)[0], "norm").pvalue > 1e-3
    assert_mean(moved, stats.truncnorm.mean(*special.ndtri([0.59, 0.61])))


def heavy(arms, pulls):
    """The middle of a whole sample, once the extremes at each end have been drawn."""
    edge = -special.ndtri(windows.DRAWN / 2 / pulls)
    return -edge, edge, pulls - windows.DRAWN, arms.build().rewards


@pytest.mark.parametrize(
    ("low", "high", "size", "rewards"),
    [
        *(
            (*ends, windows.DRAWN + 1, Normal(1.0))
            for ends in [(-0.025, 0.025), (-1.3, 1.3), (-0.8, 5.0), (2.0, 5.5)]
        ),
        *(heavy(bai.StudentT([0, 1], 1.0, df=2.1), n) for n in (4100, 10**5, 10**8)),
        *(heavy(bai.LogNormal([1, 0.5], 5.0), n) for n in (4100, 10**5, 10**8)),
    ],
)
def test_the_limit_law_is_below_float32s_resolution(low, high, size, rewards):
    def bend(score):
        return jax.tree.map(jnp.asarray, rewards).bend(jnp.int32(1))(jnp.asarray(score))

    nodes, weights = np.polynomial.legendre.leggauss(200)
    points = (low + high) / 2 + (high - low) / 2 * nodes
    weights = weights * stats.norm.pdf(points) / (weights @ stats.norm.pdf(points))
    with jax.enable_x64(True):
        points = np.asarray(bend(points))
    mean = weights @ points
    spread = np.sqrt(weights @ (points - mean) ** 2 / size)
    steps = np.arange(60) + 0.5
    transform = (np.exp(0.2j * np.outer(steps, points - mean) / spread / size) @ weights) ** size

    def exact_quantile(score):
        def excess(x):
            terms = (transform * np.exp(-0.2j * steps * x)).imag / (np.pi * steps)
            return 0.5 - terms.sum() - special.ndtr(score)

        return mean + spread * optimize.brentq(excess, -6, 6, xtol=1e-12)

    with jax.enable_x64(True):
        for score in (-4.0, -1.0, 0.0, 2.0, 4.0):
            found = windows.limit_mean(*map(jnp.asarray, (score, low, high, size)), bend)
            assert abs(float(found) - exact_quantile(score)) < 2**-23
