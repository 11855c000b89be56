"""Check reference values, then time both games and a training step, on the device that is present.

python experiments/benchmarks/device.py [--seconds 5] [--profile DIR]
"""

import argparse
import contextlib
import sys
import time

import jax

import jaxbai
from jaxbai import bai, dueling
from jaxbai.sweep import resources

ARMS = {"arms": bai.Ladder(200), "epsilon": 0.1}
DUELS = {
    "arms": dueling.Arithmetic(6, 0.05),
    "learner": dueling.Wiwr(exploration=50),
    "horizon": 10**6,
}
# A sweep, a column, and its mean and standard error: exact, or from a sample-by-sample simulation.
REFERENCES = {
    "Algorithm 3, optimistic": (
        ARMS | {"learner": "robust-elimination", "adversary": "optimistic"},
        "rank",
        56,
        0,
    ),
    "Algorithm 3, aggressive": (
        ARMS | {"learner": "robust-elimination", "adversary": "aggressive"},
        "samples",
        8942,
        0,
    ),
    "Algorithm 2, aggressive": (
        ARMS | {"learner": "single-stage", "adversary": "aggressive"},
        "rank",
        100.5,
        0,
    ),
    "WIWR, no adversary": (DUELS, "regret", 13_023, 16),
    "WIWR, reversal": (
        DUELS | {"adversary": dueling.Reversal(until=20_000)},
        "regret",
        45_004,
        254,
    ),
}
TIMED = {
    "Algorithm 3, K = 100": REFERENCES["Algorithm 3, optimistic"][0] | {"arms": bai.Ladder(100)},
    "WIWR, K = 6, T = 1e6": DUELS,
}
STEPS = (40, 190)  # of two trainings that differ in nothing else, not even their checks


def agrees(title: str, given: dict, name: str, expected: float, error: float) -> bool:
    """Whether a mean over 2,000 trials is within four standard errors of its reference."""
    values = jaxbai.run(**given, trials=2000, progress=False)[name].values
    mean, own = values.mean(), values.std(ddof=1) / values.size**0.5
    verdict = abs(mean - expected) <= 4 * (own**2 + error**2) ** 0.5
    found = f"{mean:,.1f} ± {own:,.1f}"
    print(f"{title:<26}{name:<9}{found:>18}{expected:>11,}   {'agrees' if verdict else 'DIFFERS'}")
    return verdict


def rate(function, count: int, seconds: float, profile: str | None) -> float:
    """How many a second `function(count)` does, at a count that takes about `seconds`."""

    def timed() -> float:
        began = time.perf_counter()
        function(count)
        return time.perf_counter() - began

    # An accelerator compiles anew as the count grows, so short runs are repeated.
    while (taken := min(timed(), timed())) < seconds / 8:
        count *= 4
    count = max(int(count * seconds / taken), 1)
    if jax.default_backend() != "cpu":
        timed()
    with jax.profiler.trace(profile) if profile else contextlib.nullcontext():
        return count / timed()


def sweeping(given: dict):
    """A function that plays and summarises a number of trials."""
    return lambda trials: jaxbai.Sweep(**given, trials=trials).summarise(False)


def training_rate() -> float:
    """Steps a second of `jaxbai.train`. Compiling and checks cancel between two lengths."""

    def timed(steps: int) -> float:
        began = time.perf_counter()
        jaxbai.train(**ARMS, learner=bai.RobustElimination(), steps=steps, progress=False)
        return time.perf_counter() - began

    timed(1)
    short, long = map(timed, STEPS)
    return (STEPS[1] - STEPS[0]) / (long - short)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each timed run")
    parser.add_argument("--profile", metavar="DIR", help="write JAX's trace of each timed sweep")
    options = parser.parse_args()
    devices = f"{jax.local_device_count()} x {jax.local_devices()[0].device_kind}"
    print(f"JAX {jax.__version__} on {devices}, {resources.workers()} programs at a time\n")
    print(f"{'':<35}{'measured':>18}{'reference':>11}")
    verdicts = [agrees(title, *reference) for title, reference in REFERENCES.items()]
    print()
    for title, given in TIMED.items():
        speed = rate(sweeping(given), 1000, options.seconds, options.profile)
        print(f"{title:<35}{speed:>18,.0f} trials/s")
    print(f"{'Training, K = 200':<35}{training_rate():>18,.1f} steps/s")
    sys.exit(0 if all(verdicts) else "Some values differ from their references.")


if __name__ == "__main__":
    main()
