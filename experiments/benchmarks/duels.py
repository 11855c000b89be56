"""Duels per CPU second after compiling: `jaxbai.run` over a compiled duel-by-duel loop.

python experiments/benchmarks/duels.py [LEARNER...]
"""

import sys
import time

import duel_loops
import numpy as np
from survey import WinnerStays

import jaxbai
from jaxbai import dueling
from jaxbai.sweep.dueling import CATALOG

SHAPES = {  # arms, the gap between neighbours, and the horizon
    "K = 7, T = 1e4": (7, 0.05, 10**4),
    "7, 1e7": (7, 0.05, 10**7),
    "7, gaps of 0.005, 1e7": (7, 0.005, 10**7),
    "64, 1e4": (64, 0.005, 10**4),
    "64, 1e7": (64, 0.005, 10**7),
    "333, 1e6": (333, 0.001, 10**6),
}
# The longest horizons of those whose loops, or we, take as long for every duel.
SLOW = {"versatile": 10**6, "rex3": 10**6, "winner-stays": 10**6, "double-thompson": 10**5}
SECONDS = 0.2


def rate(play, count):
    """Trials per CPU second, of as many as take about SECONDS, and their mean regret."""
    while True:
        start = time.process_time()
        regret = np.mean(play(count))
        if (seconds := time.process_time() - start) > SECONDS:
            return count / seconds, regret
        count *= min(max(int(1.5 * SECONDS / seconds), 2), 64)


def compare(name, size, step, horizon):
    learner, _, attack = name.partition(" against ")
    arms, rng = dueling.Arithmetic(size, step).build(), np.random.default_rng(0)
    horizon = min(horizon, SLOW.get(learner, horizon))
    if learner == "double-thompson" and size > 7:
        horizon = min(horizon, 10**8 // size**2)
    loop = getattr(duel_loops, learner.replace("-", "_"))

    def sweep(trials):
        settings = {"horizon": horizon, "model": "sees-pair", "trials": trials, "progress": False}
        matrix = dueling.Matrix(arms.preferences)
        return jaxbai.run(matrix, learner, attack or "none", **settings)["regret"].values

    def loops(trials, duels=horizon):
        for order in (rng.permutation(size) for _ in range(trials)):
            held = [int(np.argmax(order == arms.runner_up))] if attack else []
            yield loop(rng, arms.preferences[np.ix_(order, order)], arms.gaps[order], duels, *held)

    # Vector lanes play 32 trials at a time.
    large = 32 if learner in ("versatile", "rex3") and size <= 32 else 1
    large = 10**7 // horizon if learner == "winner-stays" else large  # each call traces it
    sweep(large), list(loops(1, 10))
    (ours, regret), (theirs, other) = rate(sweep, large), rate(lambda n: list(loops(n)), 1)
    print(f"{name}, K = {size}: regrets {regret:,.0f} and {other:,.0f}", file=sys.stderr)
    return f"{figure(ours * horizon / 1e6)} ({figure(ours / theirs)}x)"


def figure(value):
    return f"{float(f'{value:.2g}'):,.10g}"


def main():
    jaxbai.register(WinnerStays)
    print("| Learner |", " | ".join(SHAPES), "|\n" + "|---" * (len(SHAPES) + 1) + "|")
    for name in sys.argv[1:] or ["wiwr against anchor", *CATALOG["learner"], "winner-stays"]:
        cells = [compare(name, *shape) for shape in SHAPES.values()]
        print(
            f"| `{name.replace(' against ', '` against `')}` |", " | ".join(cells), "|", flush=True
        )


if __name__ == "__main__":
    main()
