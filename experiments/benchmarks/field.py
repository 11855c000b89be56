"""Trials per CPU second of the other best-arm learners: `jaxbai.run` beside a Numba loop.

python experiments/benchmarks/field.py [LEARNER...] [NUMBER OF ARMS...]

By default it plays 7, 333 and 20,000 arms. It also knows 16 and 200.
"""

import functools
import math
import sys
import time

import baselines
import field_loops as loops
import jax
import numpy as np

import jaxbai
from jaxbai import bai
from jaxbai.bai import setup, theory
from jaxbai.bai.estimators import trimmed_count
from jaxbai.sweep.catalog import name_of

EPSILON, SECONDS = 0.05, 0.2
UNEVEN = np.random.default_rng(0).uniform(1, 3, 333).cumsum()
ARMS = {
    "7": bai.Ladder(7, gap=0.005, sigma=0.02),
    "16": bai.Means(np.linspace(0.9, 0.1, 16), sigma=1.0),
    "200": bai.Ladder(200),
    "333": bai.Means(UNEVEN, sigma=1.0),
    "20,000": bai.Ladder(20_000, sigma=1.0),
}
batched = functools.cache(loops.batched)


def learners(size):
    budget = max(20_000, 20 * size)
    return [
        bai.SeCbai(),
        bai.MedianSuccessiveElimination(),
        bai.Pss(budget=1_000_000),
        bai.Exp3(budget=20_000),
        bai.SuccessiveElimination(),
        bai.SequentialHalving(budget),
        bai.SuccessiveRejects(budget),
        bai.Lucb(),
        bai.RandomSubset(),
        bai.Knockout(),
    ]


def loop_for(learner, instance):
    """A learner's loop and its constants, which are worked out here and not timed."""
    design, size = setup.design_for(instance, learner, EPSILON), instance.means.size
    given, stages, pulls = design.constants, slice(1, design.max_stages + 1), design.pulls
    match name_of(learner):
        case "se-cbai" | "median-successive-elimination":
            first = np.empty((size, design.warm_up[0]), np.float32)
            heaps = np.empty((64, 4, 2**22), np.float32)
            race = given._replace(extra=given.extra.astype(np.int64))
            return loops.robust_race, (race, design.trim, first, heaps)
        case "pss":
            return loops.pss, (given.pulls, given.kept[stages], np.float32(given.low))
        case "exp3":
            return loops.exp3, (given.gamma, given.low, given.span, given.stages, given.pulls)
        case "successive-elimination":
            return loops.successive_elimination, (given.radius, given.pace)
        case "sequential-halving":
            kept = [-(-size // 2 ** (stage + 1)) for stage in range(design.max_stages)]
            return loops.in_phases, (given[stages], np.array(kept, np.int32), False)
        case "successive-rejects":
            return loops.in_phases, (given[0][stages], given[1][stages], True)
        case "lucb":
            return loops.lucb, given[:2]
    network = baselines._network(pulls) if pulls <= 256 else np.empty((0, 2), np.int64)
    sampling = (pulls, trimmed_count(pulls, design.trim), network)
    if isinstance(learner, bai.Knockout):
        return loops.knockout, (*sampling, design.seats or size)
    share, c = theory.arm_share(EPSILON), theory.exact_c(EPSILON)
    keep = np.array([math.ceil(c * math.floor(share * live)) for live in range(size + 1)])
    return loops.random_subset, (*sampling, given[1:], given.elimination.shift_threshold, keep)


def rate(play, trials, seconds=SECONDS):
    """The best of a few runs' trials per CPU second, and the last result."""

    def timed():
        start = time.process_time()
        found = play(trials)
        return time.process_time() - start, found

    play(trials)  # compiles
    while (run := timed())[0] < seconds / 2:
        trials *= 4 if run[0] < seconds / 8 else 2
    runs = [run, *(timed() for _ in range(2 if run[0] < 1 else 0))]
    return trials / min(taken for taken, _ in runs), runs[-1][1]


def heading(*columns: str) -> None:
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, NumPy {np.__version__}\n")
    columns += ("jaxbai", "Numba", "Ratio", "Mean rank", "Mean samples")
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def compare(title, game, trial, constants, least=256, seconds=SECONDS):
    """Print a row: both rates, and both mean ranks and samples, which should agree.

    jaxbai plays whole batches, so it gets at least `least` trials.
    """
    rng = np.random.default_rng(0)

    def sweep(trials):
        found = jaxbai.run(*game, EPSILON, trials=trials, progress=False)
        return found["rank"].values.mean(), found["samples"].values.mean()

    ours, found = rate(sweep, least, seconds)
    theirs, expected = rate(lambda trials: batched(trial)(rng, trials, *constants), 1)
    print(
        f"| {title} | {_figure(ours)} | {_figure(theirs)} | {_figure(ours / theirs, 2)}x | "
        f"{found[0]:.2f}, {expected[0]:.2f} | {_figure(found[1])}, {_figure(expected[1])} |",
        flush=True,
    )


def wanted(name, names) -> bool:
    """Whether the command line lists this one of the names, or none of them."""
    return name in sys.argv or not set(names) & set(sys.argv)


def main() -> None:
    heading("Learner", "Arms")
    for title in [title for title in ARMS if title in sys.argv] or ["7", "333", "20,000"]:
        instance = (arms := ARMS[title]).build()
        field = {name_of(learner): learner for learner in learners(instance.means.size)}
        for name, learner in field.items():
            if wanted(name, field):
                trial, constants = loop_for(learner, instance)
                law = instance.means.astype(np.float32), np.float32(instance.sigma)
                least = 8 if title == "20,000" and trial is not loops.knockout else 256
                if trial is loops.robust_race:
                    least = 4 if title == "16" else 128
                game = arms, learner, "none"
                compare(f"`{name}` | {title}", game, trial, (*law, *constants), least)


def _figure(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"


if __name__ == "__main__":
    main()
