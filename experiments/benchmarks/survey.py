"""Every learner, cold and warm, on a small input and on shapes that nothing was tuned on.

python experiments/benchmarks/survey.py
"""

import time

import jax
import numpy as np

import jaxbai
from jaxbai import bai, dueling
from jaxbai.sweep import games

COMPILED = []


def timed(arms, learner, adversary, trials, **settings):
    """CPU seconds, and the number of programs compiled."""
    start, before = time.process_time(), len(COMPILED)
    jaxbai.run(arms, learner, adversary, trials=trials, progress=False, **settings)
    return time.process_time() - start, len(COMPILED) - before


def rate(*game, **settings):
    """Trials a CPU second, with as many as take about a second."""
    trials = 4
    while True:
        seconds, compiled = timed(*game, trials, **settings)
        seconds = timed(*game, trials, **settings)[0] if compiled else seconds
        if seconds > 0.05:
            return trials / seconds
        trials = int(trials * min(1 / seconds, 300))


def row(learner, small, other, large):
    cold, again = small(learner)[0], other(learner)[1]
    print(f"| `{learner}` | {cold:.1f} | {again} | {large(learner):,.1f} |", flush=True)


def main():
    jax.monitoring.register_event_duration_secs_listener(
        lambda name, *_, **__: "backend_compile" in name and COMPILED.append(name)
    )
    uneven = bai.Means(np.cumsum(np.random.default_rng(0).uniform(0.5, 3, 333)), sigma=0.5)
    print("| Learner | First result, s | Compiled again | Trials a second |")
    for learner in games.GAMES["best-arm"].CATALOG["learner"]:
        row(
            learner,
            lambda name: timed(bai.Ladder(5), name, "optimistic", 1, epsilon=0.05),
            lambda name: timed(bai.Ladder(5, 2.0, 0.2), name, "optimistic", 1, epsilon=0.06),
            lambda name: rate(uneven, name, "optimistic", epsilon=0.07),
        )
    for learner in games.GAMES["dueling"].CATALOG["learner"]:
        row(
            learner,
            lambda name: timed(dueling.Arithmetic(5), name, "none", 1, horizon=1000),
            lambda name: timed(dueling.Arithmetic(5, 0.1), name, "foil", 1, horizon=2000),
            lambda name: rate(dueling.Random(7, 0.005), name, "anchor", horizon=10**5, budget=1e4),
        )


if __name__ == "__main__":
    main()
