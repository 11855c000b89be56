"""What Sridhar and Devadas say of each figure, beside what is measured."""

import numpy as np
import xarray as xr

from jaxbai.bai import theory
from jaxbai.reproduce.report import Claim

SINGLE, ROBUST = "single-stage", "robust-elimination"
BASELINES = ["se-cbai", "median-successive-elimination", "pss", "exp3"]


def _normalised(results: xr.Dataset, learner: str) -> xr.DataArray:
    return (results["rank"] / results["num_arms"]).sel(learner=learner)


def _range(results: xr.Dataset, learner: str, low: float, high: float, note: str = "") -> Claim:
    means = _normalised(results, learner).mean("trial")
    number = 2 if learner == SINGLE else 3
    agrees = bool(low <= means.min() and means.max() <= high)
    return Claim(
        f"Algorithm {number}'s mean normalised rank",
        f"{low} to {high}" if low else f"at most {high}",
        f"{float(means.min()):.3f} to {float(means.max()):.3f}",
        agrees,
        "" if agrees else note,
    )


def _typical(results: xr.Dataset) -> Claim:
    mean = float(_normalised(results, SINGLE).mean())
    close = abs(mean - 0.45) < 0.075
    return Claim("Algorithm 2's rank over the whole grid", "about 0.45", f"{mean:.3f}", close)


def _comparison(results: xr.Dataset) -> list[Claim]:
    means = results[["rank", "samples"]].mean("trial")
    ratio = means.sel(learner=ROBUST, drop=True) / means.sel(learner=SINGLE, drop=True)
    better, most = ratio["rank"] < 1, float(ratio["samples"].max())
    wins = f"in {int(better.sum())} of {better.size} cells"
    return [
        Claim("Algorithm 3 beats Algorithm 2", "everywhere", wins, bool(better.all())),
        Claim("Samples, Algorithm 3 over 2", "at most 1.5", f"at most {most:.2f}", most <= 1.5),
        _every(
            "Algorithm 3 keeps Theorem 3",
            (results["rank"] <= results["guarantee"]).sel(learner=ROBUST),
        ),
    ]


def _every(claim: str, holds: xr.DataArray) -> Claim:
    measured = f"in {int(holds.sum()):,} of {holds.size:,} trials"
    return Claim(claim, "always", measured, bool(holds.all()))


def figure_1(results: xr.Dataset) -> list[Claim]:
    """The four baselines against the adversary that promotes the worst arms, and against none."""
    attacked, claims = results.sel(adversary="promote-worst"), []
    funded = attacked.sel(epsilon=slice(0.04, None))
    for learner in BASELINES:
        means = _normalised(funded, learner).mean("trial")
        measured = f"{float(means.min()):.3f} to {float(means.max()):.3f}"
        title = f"{learner}, ε ≥ 0.04"
        claims.append(Claim(title, "one of the worst", measured, bool(means.min() >= 0.95)))
    spread = float((funded["rank"] / funded["num_arms"]).std("trial").max())
    exp3 = attacked.sel(learner="exp3", epsilon=0.02)
    return [
        *claims,
        Claim("Standard deviation of the rank", "at most 0.05", f"{spread:.4f}", spread <= 0.05),
        _every("Exp3 is untouched at ε = 0.02", exp3["corrupted"] == 0),
        _mostly("Exp3 finds the best arm at ε = 0.02", exp3["rank"] == 1),
        _mostly("All find it with no corruption", results["rank"].sel(adversary="none") == 1),
    ]


def _mostly(claim: str, holds: xr.DataArray, expected: str = "mostly") -> Claim:
    agrees = bool(holds.mean("trial").min() >= 0.95)
    return _every(claim, holds)._replace(paper=expected, agrees=agrees)


def trade_off(results: xr.Dataset) -> list[Claim]:
    """The two learners that go beyond the paper."""
    subset, knockout = (results.sel(learner=name) for name in ("random-subset", "knockout"))
    means = results[["samples", "stages"]].mean("trial")
    saved = means["samples"].sel(learner="random-subset") / means["samples"].sel(learner=ROBUST)
    stages = means["stages"].sel(learner="knockout")
    kept = (subset["rank"] <= subset["guarantee"]) & (subset["status"] == "ok")
    return [
        Claim(
            "Samples, a random subset over Algorithm 3",
            "fewer",
            f"{float(saved.min()):.2f} to {float(saved.max()):.2f}",
            bool(saved.max() <= 1),
        ),
        _mostly("A random subset keeps its guarantee", kept, "(99%, not in it)"),
        _every("The knockout finds the best arm", knockout["rank"] == 1)._replace(
            paper="(not in it)",
            note=f"It takes {int(stages.min())} to {int(stages.max())} stages, and Algorithm 3 at "
            f"most {int(results['stages'].sel(learner=ROBUST).max())}.",
        ),
    ]


def figure_2(results: xr.Dataset) -> list[Claim]:
    """The ladder against the aggressive adversary."""
    error = float(_normalised(results, SINGLE).std("trial").max()) / results.sizes["trial"] ** 0.5
    budget = (
        "The exact means run from 0.265 (K = 100, ε = 0.01: the budget buys one arm of two) to "
        f"0.503; a cell's standard error is up to {error:.3f}."
    )
    best = "At small ε it returns the best arm, whose normalised rank at K = 1000 is 0.001."
    return [
        _range(results, SINGLE, 0.39, 0.52, budget),
        _typical(results),
        _range(results, ROBUST, 0.002, 0.07, best),
        *_comparison(results),
    ]


def figure_3(results: xr.Dataset) -> list[Claim]:
    """The ladder against the optimistic adversary."""
    return _comparison(results)


def figure_4(results: xr.Dataset) -> list[Claim]:
    """PKIS2 against the aggressive adversary."""
    return [_typical(results), _range(results, ROBUST, 0, 0.1), *_comparison(results)]


def figure_5(results: xr.Dataset) -> list[Claim]:
    """PKIS2 against the optimistic adversary."""
    return [_range(results, ROBUST, 0, 0.3), *_comparison(results)]


def figure_6(results: xr.Dataset) -> list[Claim]:
    """Algorithm 2's distribution."""
    results, trials = results.sel(learner=SINGLE), results.sizes["trial"]
    size = int(results["num_arms"])
    good = (results["rank"].sel(adversary="aggressive") <= 0.3 * size).sum("trial")
    corruptible = results["epsilon"].copy(
        data=[theory.corruptible(size, epsilon) for epsilon in results["epsilon"].values]
    )
    return [
        Claim(
            "Aggressive: trials with a rank up to 0.3",
            f"about {trials / 2:g} of {trials}",
            f"{int(good.min())} to {int(good.max())}",
            bool((np.abs(good - trials / 2) <= 0.05 * trials + 1.5 * trials**0.5).all()),
        ),
        _every(
            "Optimistic: within Theorem 2's rank of 3f",
            results["rank"].sel(adversary="optimistic") <= 3 * corruptible,
        ),
    ]


def figure_7(results: xr.Dataset) -> list[Claim]:
    """Algorithm 3's distribution."""
    spread = float(_normalised(results, ROBUST).std("trial").max())
    means = _normalised(results, ROBUST).mean("trial")
    worse = means.sel(adversary="optimistic") > means.sel(adversary="aggressive")
    return [
        Claim(
            "Standard deviation of the rank", "very low", f"at most {spread:.4f}", spread < 0.005
        ),
        Claim(
            "Optimistic forces a worse rank",
            "everywhere",
            f"at {int(worse.sum())} of {worse.size} budgets",
            bool(worse.all()),
        ),
    ]
