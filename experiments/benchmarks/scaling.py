"""How a large sweep scales, as the table of docs/scaling.md. It needs Linux and two quiet cores.

python experiments/benchmarks/scaling.py [--trials 100000000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPEC = """
trials = {trials}
epsilon = 0.1
arms = {{name = "ladder", num_arms = 100}}
learner = [{{name = "robust-elimination"}}]
adversary = [{{name = "optimistic"}}]
"""
# Each prints the seconds that its trials took, once the program is compiled and has run.
COMPILED = """
import sys, time
from pathlib import Path
from jaxbai.sweep import resources, engine
from jaxbai.sweep.runner import Sweep
from jaxbai.sweep.spec import read_spec

given = read_spec(Path("spec.toml"))
Sweep(**given | {"trials": 100_000}).summarise()
began = time.perf_counter()
"""
SWEEP = COMPILED + "Sweep(**given, out='sweep').summarise()\nprint(time.perf_counter() - began)"
BARE = f"""{COMPILED}
import jax, numpy as np
sweep = Sweep(**given)
(task,), (program,) = sweep.tasks, sweep.programs
def call(start):
    batches = min(-((start - given["trials"]) // program.shape.batch), program.shape.batches)
    jax.block_until_ready(program._compiled(task.game, np.array([0, 0, start, batches], "u4")))
list(resources.in_parallel(call, range(0, given["trials"], program.capacity)))
print(time.perf_counter() - began)
"""


def measure(arguments: list[str], trials: int, cores: int) -> tuple[float, float, float, str]:
    """A process's seconds, its peak MB of memory, the MB that it stored, and its output."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.toml").write_text(SPEC.format(trials=trials))
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit(f"{arguments} failed")
        stored = sum(path.stat().st_size for path in Path(folder).rglob("*.parquet"))
    return seconds, usage.ru_maxrss * 1024 / 1e6, stored / 1e6, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10**8, help="of the largest run")
    large = parser.parse_args().trials
    small, command = large // 10, ["-m", "jaxbai", "run", "spec.toml", "--out", "sweep"]
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("This needs two cores.")

    def row(name: str, value: str) -> None:
        print(f"| {name} | {value} |", flush=True)

    print("| Figure | Measured |\n|---|---|")
    runs = []
    for trials in (small, large):
        runs.append(run := measure(command, trials, 2))
        row(
            f"`jaxbai run`, {trials:,} trials",
            "{:.1f} s, {:,.0f} MB of memory, {:,.1f} MB of disk".format(*run[:3]),
        )
    longer, larger = (runs[1][i] / runs[0][i] for i in (0, 1))
    row("Ten times the trials", f"{longer:.1f}x the time, {larger:.2f}x the memory")
    bare, two, one = (
        small / float(measure(["-c", script], small, cores)[3])
        for script, cores in ((BARE, 2), (SWEEP, 2), (SWEEP, 1))
    )
    row("The bare kernel, two cores", f"{bare:,.0f} trials/s")
    row("A stored sweep, two cores", f"{two:,.0f} trials/s, {two / bare:.0%} of the kernel's")
    row("A stored sweep, one core", f"{one:,.0f} trials/s; two cores give {two / one:.2f}x")


if __name__ == "__main__":
    main()
