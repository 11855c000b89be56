import by_sample
import numpy as np
import pytest
from scipy import stats

import jaxbai
from jaxbai import bai
from jaxbai.bai import theory
from jaxbai.core.exact import Ratio


@pytest.mark.parametrize("epsilon", [1e-9, 0.01, 0.07, 0.1, 0.1225])
def test_c_is_the_smaller_root_of_lemma_2(epsilon):
    share, c = epsilon / 0.49, theory.c(epsilon)
    assert c * share / (1 - c * share) == pytest.approx(c - 1, rel=1e-6)
    assert 1 < c <= 2
    assert theory.lam(epsilon) == pytest.approx(c - 1, abs=1e-15)


def test_floors_and_ceilings_are_those_of_the_decimals():
    assert theory.corruptible(700, np.linspace(0.01, 0.1, 10)[6]) == 100
    assert theory.corruptible(700, np.float32(0.07)) == 100
    assert theory.guarantee(100, 0.1) == 28
    assert theory.guarantee(100, 0) == 1
    assert theory.impossibility(149, 0.03) == 3


@pytest.mark.parametrize("epsilon", [0.01, 0.06, 0.09, 0.1, 0.1225])
def test_traced_ceilings_match_long_decimals(epsilon):
    corruptible = np.r_[0:300, 249_000:250_000].astype(np.int32)
    found = -Ratio.of(-theory.exact_c(epsilon)).floor(corruptible)
    assert found.tolist() == [by_sample.kept(epsilon, int(f)) for f in corruptible]


def test_sample_bound_is_the_sum_in_theorem_4():

    assert theory.sample_bound(100, 0.07, 33) == 33 * sum(range(6, 101))  # down to 1/ε₁ - 1
    assert theory.sample_bound(5, 0.01, 33) == theory.sample_bound(5, 0, 33) == 165


def test_trimmed_mean_matches_scipy_and_survives_outliers():
    samples = np.random.default_rng(0).normal(size=(4, 100)).astype(np.float32)
    np.testing.assert_allclose(
        bai.trimmed_mean(samples, 0.25), stats.trim_mean(samples, 0.25, 1), atol=1e-6
    )
    samples[:, :29] = 1e30  # 0.29 * 100 is 28.999999999999996 in floating point
    assert (np.abs(bai.trimmed_mean(samples, 0.29)) < 5).all()


def test_theory_refuses_what_it_does_not_cover():
    with pytest.raises(jaxbai.InputError, match=r"0\.1225"):
        theory.c(0.13)
    with pytest.raises(jaxbai.InputError, match="num_arms"):
        theory.guarantee(1, 0.1)
