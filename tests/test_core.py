import itertools
import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SEEDED, keys
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.extend.random import threefry_2x32
from scipy import stats

from jaxbai.core import draws, memory, selection, shuffling
from jaxbai.core.exact import Ratio, exact

floor = jax.jit(Ratio.floor)
top = jax.jit(selection.top)


def test_linspace_and_float32_mean_their_decimals():
    for dtype in (np.float64, np.float32):
        found = [exact(value) for value in np.linspace(0.01, 0.1, 10, dtype=dtype)]
        assert found == [Fraction(step, 100) for step in range(1, 11)]
    assert [exact(x) * 200 for x in np.arange(0.12, 0, -0.005)] == list(range(24, 0, -1))
    assert exact(0.0699999999) < Fraction(7, 100)


@settings(**SEEDED)
@given(st.integers(0, 10**6), st.integers(0, 2**31 - 1))
def test_six_digit_ratios_floor_exactly_in_32_bits(millionths, count):
    ratio = Fraction(millionths, 10**6)
    for multiple in (count, count - count % ratio.denominator):
        assert floor(Ratio.of(ratio), np.int32(multiple)) == math.floor(ratio * multiple)


@settings(**SEEDED)
@given(st.fractions(-2, 2), st.integers(0, 2**20))
def test_any_ratio_floors_exactly_up_to_a_million(ratio, count):
    near = Ratio.of(ratio)
    for tried in (count, min(int(near.denominator), 2**20)):
        assert floor(near, np.int32(tried)) == math.floor(ratio * tried)


def test_ratios_floor_exactly_in_64_bits():
    with jax.enable_x64(True):
        for count in (10**18, 2**62 - 1):
            assert int(floor(Ratio.of(Fraction(7, 100)), np.int64(count))) == count * 7 // 100


def test_threefry_is_jaxs():
    key, counters = jax.random.key(7), jnp.arange(10, dtype=jnp.uint32)
    ours = jnp.concatenate(draws.threefry(key, counters[:5], counters[5:]))
    np.testing.assert_array_equal(ours, threefry_2x32(jax.random.key_data(key), counters))


@pytest.mark.parametrize("to_normal", [draws.to_normal, draws.to_normals])
def test_normals_are_normal_and_finite_at_the_ends(to_normal):
    found = to_normal(draws.bits(jax.random.key(0), jnp.arange(200_000)))
    assert stats.kstest(found, "norm").pvalue > 1e-3
    low, high = to_normal(np.array([0, 2**32 - 1], np.uint32))
    assert 5 < high == -low < 5.5


def test_normals_are_the_quantiles_of_their_words():
    steps = np.union1d(np.arange(5000), np.arange(0, 2**24, 101)).astype(np.uint32)
    exactly = stats.norm.ppf((steps + 0.5) / 2**24)
    np.testing.assert_allclose(draws.to_normals(steps << 8), exactly, rtol=1e-6)


@pytest.mark.parametrize("size", [5, 40, 600])
def test_a_shuffle_is_uniform(size):
    orders = np.asarray(jax.jit(jax.vmap(lambda key: shuffling.shuffled(key, size)))(keys(1500)))
    assert (np.sort(orders) == np.arange(size)).all()
    assert stats.chisquare(np.bincount(orders[:, 0] * 5 // size)).pvalue > 1e-3
    patterns = np.unique(orders[:, [0, 1, -2, -1]].argsort(), axis=0, return_counts=True)[1]
    assert len(patterns) == 24
    assert stats.chisquare(patterns).pvalue > 1e-3


@pytest.mark.parametrize("size", [2, 4, 5])
def test_swapping_reaches_every_order_alike_in_a_padded_array(size):
    orders = jax.jit(jax.vmap(lambda key: shuffling.permuted(key, jnp.arange(8), size)))
    found, counts = np.unique(orders(keys(20_000))[:, :size], axis=0, return_counts=True)
    assert found.tolist() == list(map(list, itertools.permutations(range(size))))
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("limit", [1, 7, 1_000_000])
def test_below_is_uniform(limit):
    found = np.asarray(jax.vmap(draws.below, (0, None))(keys(70_000), limit))
    assert 0 <= found.min() <= found.max() < limit
    assert limit == 1 or stats.chisquare(np.bincount(found * 7 // limit)).pvalue > 1e-3


@pytest.mark.parametrize("size", [5, 77, 1500])
def test_counting_and_positions_match_numpy(size):
    mask = np.random.default_rng(size).random(size) < 0.4
    np.testing.assert_array_equal(jax.jit(selection.count_before)(mask), mask.cumsum() - mask)
    found = jax.jit(selection.positions, static_argnums=1)(mask, size)
    assert found.tolist() == [*np.flatnonzero(mask), *[size] * (~mask).sum()]
    assert selection.count(mask) == mask.sum()
    assert selection.highest(jnp.arange(size)) == size - 1


@pytest.mark.parametrize("size", [9, 70])
@settings(**SEEDED)
@given(seed=st.integers(0, 2**32), number=st.integers(-1, 75))
def test_top_takes_the_highest(size, seed, number):
    rng = np.random.default_rng(seed)
    odd = [np.inf, -np.inf, 0.0, -0.0, 1.0, np.nextafter(np.float32(1), 2), -1e37]
    scores = rng.choice([*odd, *rng.normal(size=rng.integers(40))], size).astype(np.float32)
    among = rng.random(size) < rng.random()
    mask = np.asarray(top(jax.random.key(1), scores, number, among, np.arange(size)))
    assert not (mask & ~among).any()
    assert sorted(scores[mask])[::-1] == sorted(scores[among])[::-1][: max(number, 0)]


@pytest.mark.parametrize("spread", [20, 10**6])
def test_top_drops_a_few_with_or_without_ties(spread):
    scores = np.random.default_rng(0).integers(spread, size=70).astype(np.float32)
    among = np.arange(70) % 7 > 0
    for number in range(44, 62):
        mask = np.asarray(top(jax.random.key(1), scores, number, among, np.arange(70)))
        assert sorted(scores[mask]) == sorted(scores[among])[-number:]


@pytest.mark.parametrize(("size", "number"), [(6, 1), (6, 3), (40, 3)])
def test_top_breaks_ties_uniformly(size, number):
    tied = np.arange(size) < 6
    choose = jax.vmap(lambda key: selection.top(key, tied, number, tied | True, jnp.arange(size)))
    subsets = np.asarray(jax.jit(choose)(keys(40_000))) @ 2 ** np.arange(size)
    counts = np.unique(subsets, return_counts=True)[1]
    assert len(counts) == math.comb(6, number)
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("axis", [None, 0])
def test_map_where_covers_every_masked_entry_of_every_trial(axis):
    values, masks = np.arange(150.0), np.random.default_rng(0).random((3, 150)) < [[0], [0.6], [1]]
    factor = 2.0 if axis is None else np.array([[1.0], [2.0], [3.0]])

    def one(factor, mask):
        return selection.map_where(jnp.multiply, factor, mask, values, -values)

    found = jax.jit(jax.vmap(one, (axis, 0)))(factor, masks)
    np.testing.assert_array_equal(found, np.where(masks, factor * values, -values))


@pytest.mark.parametrize(
    ("line", "top", "limit", "used", "none"),
    [
        ("0::/job/step", "", "memory.max", "anon", "max"),
        ("4:memory:/job/step", "memory", "memory.limit_in_bytes", "total_rss", str(2**63)),
    ],
)
def test_free_memory_keeps_within_a_jobs_limit(tmp_path, line, top, limit, used, none):
    assert memory.free_bytes(tmp_path) > 10**6
    job = tmp_path / "sys/fs/cgroup" / top / "job"
    for folder, most in ((job, "5000"), (job / "step", none)):
        folder.mkdir(parents=True)
        (folder / limit).write_text(f"{most}\n")
        (folder / "memory.stat").write_text(f"file 3000\n{used} 1200\n")
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"7:cpu,cpuacct:/\n{line}\n")
    assert memory.free_bytes(tmp_path) == 3800
