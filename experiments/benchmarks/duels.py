"""Duels per CPU second after compiling: `jaxbai.run` beside compiled duel-by-duel loops.

python experiments/benchmarks/duels.py
"""

import subprocess
import sys

import duel_loops
import numpy as np
from speed import best_rate

import jaxbai
from jaxbai import dueling

WHOLE = """
import pathlib, time
start = time.perf_counter()
import jaxbai
arms = jaxbai.dueling.Arithmetic({size})
jaxbai.run(arms, "{learner}", horizon={horizon}, trials={trials}, progress=False)
status = pathlib.Path("/proc/self/status").read_text()  # ru_maxrss would count the parent's too
peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
print(f"{{time.perf_counter() - start:.1f}} | {{peak:,.0f}} |")
"""


def compare(learner, size, horizon, trials):
    """Print a row, and return our duels per second. The two mean regrets should be close."""
    arms, rng = dueling.Arithmetic(size, 0.35 / (size - 1)), np.random.default_rng(0)
    built, loop = arms.build(), getattr(duel_loops, learner.replace("-", "_"))

    def sweep(count):
        return jaxbai.run(arms, learner, horizon=horizon, trials=count, progress=False)["regret"]

    def loops(count, duels=horizon):
        orders = [rng.permutation(size) for _ in range(count)]
        return [loop(rng, built.preferences[np.ix_(o, o)], built.gaps[o], duels) for o in orders]

    sweep(1), loops(1, 10)
    count = trials if horizon < 10**6 else 1
    ours, regret = best_rate(lambda: sweep(trials), trials * horizon, 2)
    theirs, other = best_rate(lambda: loops(count), count * horizon, 2)
    print(
        f"| {learner} | {size} | {horizon:.0e} | {ours / 1e6:,.1f} | {theirs / 1e6:,.1f} "
        f"| {ours / theirs:,.1f}x | {float(regret.mean()):,.0f}, {np.mean(other):,.0f} |",
        flush=True,
    )
    return ours


def main() -> None:
    print("| Learner | K | T | Million duels a second | Numba | Ratio | Regrets |")
    for learner in ("rucb", "rmed1", "interleaved-filter", "beat-the-mean"):
        compare(learner, 16, 10**8, 100)
    for learner in ("rucb", "rmed1", "versatile"):
        for size in (6, 16, 64):
            compare(learner, size, 10**4, 200)
    print("\n| Learner | K | T | Trials | Seconds, whole process | MB |")
    for learner, size, horizon, trials in (
        ("wiwr", 6, 10**4, 1),
        ("wiwr", 16, 10**6, 1000),
        ("wiwr", 16, 10**12, 1000),
        ("wiwr", 136, 10**12, 20),
        ("rucb", 136, 10**6, 20),
    ):
        print(f"| {learner} | {size} | {horizon:.0e} | {trials:,} | ", end="", flush=True)
        program = WHOLE.format(learner=learner, size=size, horizon=horizon, trials=trials)
        subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    main()
