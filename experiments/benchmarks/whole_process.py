"""Wall time and peak memory of fresh processes, imports and compilation included (Linux).

python experiments/benchmarks/whole_process.py [--pkis2 FILE]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

SWEEP = """
import time, jaxbai
def sweep():
    arms = jaxbai.bai.Ladder({size})
    jaxbai.run(arms, "robust-elimination", "optimistic", 0.1, trials={trials}, progress=False)
sweep()
start = time.process_time()
sweep()
print(f"again: {{(time.process_time() - start) / {size} / {trials} * 1e9:.0f}} CPU ns an arm")
"""
DUEL = "import jaxbai; jaxbai.run(jaxbai.dueling.Arithmetic(5), 'wiwr', horizon=1000, trials=1)"


def measure(title: str, *arguments: str, show: bool = False) -> None:
    """Run Python once, and print what it took."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
    print(f"{title:<38}{seconds:6.1f} s {megabytes:7,.0f} MB   {printed.strip() if show else ''}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkis2", help="the PKIS2 table")
    path = parser.parse_args().pkis2
    measure("jaxbai --help", "-m", "jaxbai", "--help")
    with tempfile.TemporaryDirectory() as out:
        data = ["--pkis2", path] if path else []
        measure("jaxbai reproduce", "-m", "jaxbai", "reproduce", "--out", out, *data)
    measure("K = 5, one dueling trial", "-c", DUEL)
    measure("K = 5, one trial", "-c", SWEEP.format(size=5, trials=1))
    for size in (10_000, 100_000, 1_000_000):
        script = SWEEP.format(size=size, trials=250)
        measure(f"K = {size:,}, 250 trials, run twice", "-c", script, show=True)


if __name__ == "__main__":
    main()
