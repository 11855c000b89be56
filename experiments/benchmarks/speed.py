"""Trials per CPU second after compiling: `jaxbai.run` beside NumPy and Numba, in one process.

python experiments/benchmarks/speed.py [--pkis2 FILE]
"""

import argparse
import itertools
import time

import baselines
import jax
import numpy as np

import jaxbai
from jaxbai import bai

LEARNERS, ADVERSARIES = ["single-stage", "robust-elimination"], ["aggressive", "optimistic"]
BUDGETS = [step / 100 for step in range(1, 11)]


def best_rate(function, trials: int, repeats: int):
    """The best of several runs' trials per CPU second, all threads counted, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return trials / min(seconds), result


def compare(title, arms, instances, ours, theirs, budgets=BUDGETS, repeats=3):
    """Time each contender on the same grid, at its own number of trials a cell."""
    games = list(itertools.product(LEARNERS, ADVERSARIES, instances, budgets))
    cells = [baselines.tabulate(instance, a, b, e) for a, b, instance, e in games]
    rates, means = {}, {}
    for sampling, trials in ours.items():

        def sweep(sampling=sampling, trials=trials):
            options = {"trials": trials, "sampling": sampling, "progress": False}
            return jaxbai.run(arms, LEARNERS, ADVERSARIES, budgets, **options)

        sweep()
        name = f"jaxbai, {sampling}"
        rates[name], results = best_rate(sweep, trials * len(cells), 3)
        means[name] = (
            results[["rank", "samples"]].sel(learner=LEARNERS[1]).mean().to_dataarray().values
        )
    for name, trials in theirs.items():
        play, rng = getattr(baselines, f"with_{name.lower()}"), np.random.default_rng(0)
        play(cells[0], 1, rng)

        def loop(play=play, trials=trials, rng=rng):
            return np.array([play(cell, trials, rng) for cell in cells])

        rates[name], found = best_rate(loop, trials * len(cells), repeats)
        means[name] = found[len(cells) // 2 :].mean((0, 2))

    print(f"\n{title}")
    for name, rate in rates.items():
        ratios = "".join(f"{rate / rates[other]:>12,.1f}x {other}" for other in theirs)
        rank, samples = means[name]
        print(f"  {name:<14}{rate:>12,.1f} /s{ratios}   Algorithm 3: {rank:.2f}, {samples:,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkis2", help="the PKIS2 table")
    path = parser.parse_args().pkis2
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, NumPy {np.__version__}")
    print("Each row ends with Algorithm 3's mean rank and samples, which should agree.")

    both, sizes = {"fast": 250, "plain": 250}, range(100, 1001, 100)
    ladders = [bai.Ladder(size).build() for size in sizes]
    compare(
        "The paper's ladder grid", bai.Ladder(sizes), ladders, both, {"NumPy": 250, "Numba": 250}
    )
    uneven = bai.Means(np.random.default_rng(0).uniform(1, 3, 333).cumsum(), sigma=1.0)
    for title, arms, trials in (
        ("K = 7", bai.Ladder(7), 20_000),
        ("K = 333, uneven gaps, sigma about the gap", uneven, 1000),
        ("K = 20,000", bai.Ladder(20_000), 16),
    ):
        ours, theirs = (dict.fromkeys(names, trials) for names in (both, ("NumPy", "Numba")))
        compare(title, arms, [arms.build()], ours, theirs, [0.025, 0.085, 0.12])
    if path:
        arms = jaxbai.Pkis2(path)
        compare("PKIS2", arms, [arms.build()], {"fast": 250, "plain": 1}, {"NumPy": 1}, repeats=1)


if __name__ == "__main__":
    main()
