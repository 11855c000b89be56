"""Trials per CPU second of the other best-arm learners: `jaxbai.run` beside a Numba loop.

python experiments/benchmarks/field.py [LEARNER...]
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

EPSILON, SECONDS = 0.05, 0.4
ARMS = {
    "200 quiet": bai.Ladder(200),
    "16 noisy": bai.Means(np.linspace(0.9, 0.1, 16), sigma=1.0),
}
LEARNERS = [
    bai.SeCbai(),
    bai.MedianSuccessiveElimination(),
    bai.Pss(budget=1_000_000),
    bai.Exp3(budget=20_000),
    bai.SuccessiveElimination(),
    bai.SequentialHalving(budget=20_000),
    bai.SuccessiveRejects(budget=20_000),
    bai.Lucb(),
    bai.RandomSubset(),
    bai.Knockout(),
]
batched = functools.cache(loops.batched)


def loop_for(learner, instance):
    """A learner's loop and its constants, which are worked out here and not timed."""
    design, size = setup.design_for(instance, learner, EPSILON), instance.means.size
    given, stages, pulls = design.constants, slice(1, design.max_stages + 1), design.pulls
    match name_of(learner):
        case "se-cbai" | "median-successive-elimination":
            first = np.empty((size, design.warm_up[0]), np.float32)
            heaps = np.empty((16, 4, 2**22), np.float32)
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
        return loops.knockout, (*sampling, given[1])
    share, c = theory.arm_share(EPSILON), theory.exact_c(EPSILON)
    keep = np.array([math.ceil(c * math.floor(share * live)) for live in range(size + 1)])
    return loops.random_subset, (*sampling, given[1:], given.elimination.shift_threshold, keep)


def rate(play, trials):
    """The best of three runs' trials per CPU second, each of about SECONDS, and the last result."""

    def timed(trials):
        start = time.process_time()
        found = play(trials)
        return time.process_time() - start, found

    play(trials)  # compiles
    while timed(trials)[0] < SECONDS / 2:
        trials *= 4 if trials < 256 else 2
    runs = [timed(trials) for _ in range(3)]
    return trials / min(seconds for seconds, _ in runs), runs[-1][1]


def main() -> None:
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, NumPy {np.__version__}\n")
    print("| Learner | Arms | jaxbai | Numba | Ratio | Mean rank | Mean samples |")
    print("|---" * 7 + "|")
    for learner in LEARNERS:
        if sys.argv[1:] and name_of(learner) not in sys.argv[1:]:
            continue
        for title, arms in ARMS.items():
            instance, rng = arms.build(), np.random.default_rng(0)
            trial, constants = loop_for(learner, instance)
            constants = (instance.means.astype(np.float32), np.float32(instance.sigma), *constants)

            def sweep(trials, arms=arms, learner=learner):
                found = jaxbai.run(arms, learner, "none", EPSILON, trials=trials, progress=False)
                return found["rank"].values, found["samples"].values

            # jaxbai plays whole batches: 4 trials if they keep many samples, else up to 256.
            slow = title == "16 noisy" and trial is loops.robust_race
            ours, found = rate(sweep, 4 if slow else 256)

            def loop(trials, trial=trial, constants=constants, rng=rng):
                return batched(trial)(rng, trials, *constants)

            theirs, (rank, samples) = rate(loop, 4)
            print(
                f"| `{name_of(learner)}` | {title} | {_figure(ours)} | {_figure(theirs)} | "
                f"{_figure(ours / theirs, 2)}x | {found[0].mean():.2f}, {rank:.2f} | "
                f"{_figure(found[1].mean())}, {_figure(samples)} |",
                flush=True,
            )


def _figure(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"


if __name__ == "__main__":
    main()
