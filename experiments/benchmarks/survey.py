"""Time every part of jaxbai, cold and warm, small and large, and print docs/survey.md's tables.

python experiments/benchmarks/survey.py [PART ...] [--pkis2 FILE]

It makes its own files, and reads peak memory as Linux reports it.
"""

import argparse
import contextlib
import functools
import inspect
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow.parquet
import survey_files

import jaxbai
from jaxbai import bai, dueling, plot
from jaxbai.core.checks import check_choice
from jaxbai.sweep import games

PARTS, COMPILED = {}, []
UNEVEN = np.cumsum(np.random.default_rng(0).uniform(0.5, 3, 333))
LADDER = ("robust-elimination", "optimistic")
FIRST = "import jaxbai; jaxbai.run(jaxbai.{}, trials=1)"
# A small process starts each that is measured, since a child's peak counts its parent's memory.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
SPECS = {
    "arms": 'epsilon = 0.1\narms = {name = "ladder", num_arms = 5}\n'
    'learner = [{name = "robust-elimination"}]',
    "duels": 'horizon = 1000\nbudget = 50\narms = {name = "arithmetic", num_arms = 5}\n'
    'learner = [{name = "wiwr"}]',
}
run = functools.partial(jaxbai.run, progress=False)


@jaxbai.record
class Halving:
    """A user's best-arm learner."""

    pulls: int = 35

    def design(self, problem):
        return bai.Design(pulls=self.pulls)

    def init(self, view):
        return ()

    def update(self, key, view, state):
        half = (view.size + 1) // 2
        return bai.Decision(keep=view.top(key, half), stop=half == 1), state


@jaxbai.record
class WinnerStays:
    """A user's dueling learner."""

    def init(self, key, problem):
        return jnp.zeros(problem.num_arms, int)

    def select(self, key, scores, time):
        return scores.argmax(), jax.random.randint(key, (), 0, scores.size)

    def update(self, scores, duel):
        gain = 2 * duel.won - 1
        return scores.at[duel.left].add(gain).at[duel.right].add(-gain)


def part(*header):
    """Make a generator of rows a part of the survey."""
    return lambda rows: PARTS.setdefault(rows.__name__, (header, rows))[1]


def apart(function, *arguments):
    """Call a function in a new process, which has compiled nothing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(function, *arguments, **options):
    """CPU seconds over all threads, and the number of programs compiled."""
    start, before = time.process_time(), len(COMPILED)
    function(*arguments, **options)
    return time.process_time() - start, len(COMPILED) - before


def quickest(function, *arguments, **options):
    """The CPU seconds of the quicker of two calls."""
    return min(timed(function, *arguments, **options)[0] for _ in range(2))


def rate(*game, **settings):
    """Trials a CPU second once compiled, from enough of them to outweigh a call's fixed cost."""

    def warm(trials):
        seconds, compiled = timed(run, *game, trials=trials, **settings)
        return timed(run, *game, trials=trials, **settings)[0] if compiled else seconds

    fixed, trials = warm(1), 4
    while (seconds := warm(trials)) < (enough := max(0.2, 3 * fixed)):
        trials *= int(np.clip(2 * enough / max(seconds - fixed, 1e-3), 2, 100))
    return trials / seconds


def on_arms(learner, adversary, family=lambda means: bai.Means(means, sigma=0.5)):
    """A first small result; the programs compiled for other numbers; the rate on many arms."""
    cold = timed(run, family(np.arange(5.0)), learner, adversary, 0.05, trials=1)[0]
    again = timed(run, family(1.01 * np.arange(5)), learner, adversary, 0.055, trials=1)[1]
    return cold, again, rate(family(UNEVEN), learner, adversary, 0.07)


def on_duels(learner, adversary):
    """Likewise, with the rate on close arms."""
    players, once = (learner, adversary), {"budget": 50, "trials": 1}
    cold = timed(run, dueling.Arithmetic(5), *players, horizon=1000, **once)[0]
    again = timed(run, dueling.Arithmetic(5, 0.1), *players, horizon=2000, **once)[1]
    return cold, again, rate(dueling.Random(7, 0.005), *players, horizon=10**5, budget=10**4)


def named(game, role):
    """The built-in players, with an untrained policy in the place of a learned adversary."""
    kind = jaxbai.attack.ArmAttack if game == "best-arm" else jaxbai.attack.DuelAttack
    for name in games.catalog_of(games.GAMES[game])[role]:
        yield f"`{name}`", kind.random(jax.random.key(0)) if name == "learned" else name


def process(*arguments):
    """The wall seconds and peak MB of a new Python, which keeps bytecode as pip does."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "XDG_CACHE_HOME": os.getcwd()}
    line = [sys.executable, "-c", STOPWATCH, *arguments]
    return map(float, subprocess.check_output(line, env=env).split())


@part("Process", "Wall s", "MB")
def processes():
    process("-c", "import jaxbai; jaxbai.audit, jaxbai.train, jaxbai.plot.save")
    for name, text in SPECS.items():
        Path(f"{name}.toml").write_text(text)
    survey_files.battles(Path("votes.csv"), 150, np.random.default_rng(0))
    for title, game in {
        "Python, one best-arm trial": f"bai.Ladder(5), *{LADDER}, 0.1",
        "Python, one dueling trial": "dueling.Arithmetic(5), 'wiwr', horizon=1000",
    }.items():
        yield title, *process("-c", FIRST.format(game))
    for command in [
        "--help",
        "list",
        *(f"run {name}.toml --out {name} --cache" for name in SPECS),
        *(f"run {name}.toml --out again-{name} --cache" for name in SPECS),
        *(f"export arms arms.{suffix}" for suffix in ("csv", "nc")),
        *(f"plot {name}" for name in SPECS),
        *(f"attack {name}.toml --out attack-{name} --steps 20" for name in SPECS),
        "audit votes.csv",
    ]:
        yield f"`jaxbai {command}`", *process("-m", "jaxbai", *command.split())


@part("Process", "Wall s", "MB")
def reproduce():
    command = "reproduce" + " --pkis2 pkis2.xlsx" * Path("pkis2.xlsx").exists()
    yield f"`jaxbai {command}`", *process("-m", "jaxbai", *command.split())


@part("Learner", "First s", "Compiled again", "Trials/s")
def learners():
    for title, learner in [*named("best-arm", "learner"), ("A user's, on arms", Halving())]:
        yield title, *on_arms(learner, "optimistic")
    for title, learner in [*named("dueling", "learner"), ("A user's, on duels", WinnerStays())]:
        yield title, *on_duels(learner, "anchor")


@part("Adversary", "First s", "Compiled again", "Trials/s")
def adversaries():
    for title, adversary in named("best-arm", "adversary"):
        yield f"{title}, on arms", *on_arms("robust-elimination", adversary)
    for title, adversary in named("dueling", "adversary"):
        yield f"{title}, on duels", *on_duels(dueling.Wiwr(50.0), adversary)


@part("Rewards", "First s", "Compiled again", "Trials/s")
def families():
    def shares(means):
        return (means + 1) / 700

    for name, family in {
        "gaussian": lambda means: bai.Gaussian(means, sigmas=0.25 + shares(means)),
        "student-t": lambda means: bai.StudentT(means, 0.5),
        "log-normal": lambda means: bai.LogNormal(means + 1, 0.5),
        "bernoulli": lambda means: bai.Bernoulli(shares(means)),
        "ratings": lambda means: bai.Ratings(np.outer(shares(means), [0, 1, 2]) + 1),
        "observed": lambda means: bai.Observed(means[:, None] + np.linspace(-1, 1, 30)),
    }.items():
        learner = bai.SequentialHalving(budget=30_000)
        yield f"`{name}`", *on_arms(learner, "optimistic", family)


@part("Shape", "First s", "Compiled", "Again s", "Compiled again")
def shapes():
    def arms(size, trials, gap=1.0, noise=0.1, learner="robust-elimination"):
        return lambda x: run(
            bai.Ladder(size, x * gap, x * gap * noise), learner, "optimistic", 0.07, trials=trials
        )

    def duels(size, trials, horizon=10**4, learner="wiwr"):
        return lambda x: run(
            dueling.Random(size, x * 0.005), learner, "anchor", horizon=horizon, trials=trials
        )

    many = {"trials": 3, "seed": range(5000)}
    for title, play in {
        "K = 7, 3 trials": arms(7, 3),
        "K = 7, 100,000 trials": arms(7, 10**5),
        "K = 333, Δ = σ = 0.005, 100,000 trials": arms(333, 10**5, 0.005, 1),
        "K = 20,000, 250 trials": arms(20_000, 250),
        "50 values of K to 1,000, 250 trials": arms(range(20, 1001, 20), 250),
        "5,000 cells, 3 trials": lambda x: run(bai.Ladder(7, x), *LADDER, 0.07, **many),
        "A user's learner, K = 333, 3 trials": arms(333, 3, learner=Halving()),
        "Duels, K = 7, 3 trials": duels(7, 3),
        "Duels, K = 7, T = 100, 100,000 trials": duels(7, 10**5, 100),
        "Duels, K = 333, 3 trials": duels(333, 3),
        "Duels, 50 values of K to 51, 3 trials": duels(range(2, 52), 3),
        "Duels, a user's learner, K = 7, 3 trials": duels(7, 3, learner=WinnerStays()),
    }.items():
        yield title, *timed(play, 1.0), *timed(play, 1.05)


@part("Training, 20 steps of 4 restarts", "First s", "Again s", "Compiled again")
def gradients():
    train = functools.partial(jaxbai.train, steps=20, restarts=4, progress=False)
    for method in ("evolution", "relaxed"):
        for title, play in {
            "K = 333": lambda x, **how: train(bai.Ladder(333, sigma=x / 2), LADDER[0], 0.07, **how),
            "duels, K = 7": lambda x, **how: train(
                dueling.Random(7, x * 0.005), "rucb", horizon=300, budget=30, **how
            ),
        }.items():
            cold = timed(play, 1.0, method=method)[0]
            yield f"`{method}`, {title}", cold, *timed(play, 1.5, method=method)


def _exported(trials):
    folder = tempfile.mkdtemp(dir=".")
    jaxbai.Sweep(bai.Ladder(7), *LADDER, 0.07, trials=trials, out=folder).summarise(False)
    jaxbai.export(folder, f"{folder}.parquet")


GROWING = {
    "300,000 trials, summarised": lambda x: run(
        bai.Ladder(100), *LADDER, 0.07, trials=300_000 * x, keep="summary"
    ),
    "A million trials, stored and exported": lambda x: _exported(10**6 * x),
    "K = 100,000, 50 trials": lambda x: run(bai.Ladder(10**5 * x), *LADDER, 0.07, trials=50),
    "500 cells, 250 trials": lambda x: run(bai.Ladder(100), *LADDER, 0.07, seed=range(500 * x)),
    "Duels, T = 1e6, 1,000 trials": lambda x: run(
        dueling.Arithmetic(7), "wiwr", horizon=10**6 * x, trials=1000
    ),
    "Duels, K = 20, 10 trials": lambda x: run(
        dueling.Arithmetic(20 * x), "wiwr", horizon=10**6, trials=10
    ),
}


def _grown(title):
    """The seconds once compiled, and the peak so far, at both sizes."""
    found = []
    for times in (1, 10):
        seconds = quickest(GROWING[title], times)
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        found += [seconds, int(peak[1]) / 1024]
    return found


@part("Input", "s", "MB", "Ten times the first number: s", "MB")
def growth():
    for title in GROWING:
        yield title, *apart(_grown, title)


@part(
    "File",
    "Rows or entries",
    "100 of them, s",
    "A tenth, s",
    "All, s",
    "Plain script, s",
    "Speed over it",
)
def readers():
    for title, suffix, size, write, reader, plain in survey_files.FILES:
        path, seconds = Path(f"data.{suffix}"), []
        for rows in (100, size // 10, size):
            write(path, rows, np.random.default_rng(0))
            seconds.append(quickest(reader(path).read))
        yield title, size, *seconds, (theirs := quickest(plain, path)), theirs / seconds[-1]


@functools.cache
def _sweep(game, trials):
    """The folder of a sweep of 20 cells."""
    out = Path(f"{game}-{trials}")
    if game == "arms":
        players = (["single-stage", LADDER[0]], LADDER[1], np.linspace(0.01, 0.1, 10))
        run(bai.Ladder(100, sigma=1.0), *players, trials=trials, out=out)
    else:
        settings = {"horizon": 100, "budget": range(20), "trials": trials, "out": out}
        run(dueling.Arithmetic(7), "wiwr", "reversal", **settings)
    return out


@part("Export of 20 cells", "3 trials, s", "100,000 trials, s", "Plain script, s", "Speed over it")
def exports():
    def rows(folder):
        """All that pandas needs to know of the format is that each chunk is a table."""
        chunks = sorted(folder.glob("chunks/*.parquet"))
        tables = (pyarrow.parquet.read_table(chunk).to_pandas() for chunk in chunks)
        return pd.concat(t.assign(cell=c.name[:20]) for t, c in zip(tables, chunks, strict=True))

    for file, options, plain in [
        ("trials.csv", {}, lambda frame: frame.to_csv("plain.csv")),
        ("trials.parquet", {}, lambda frame: frame.to_parquet("plain.parquet")),
        ("trials.nc", {}, lambda frame: frame.reset_index().to_xarray().to_netcdf("plain.nc")),
        ("summary.csv", {"summary": True}, lambda f: f.groupby("cell").describe().to_csv("p.csv")),
    ]:
        small, large = (
            quickest(jaxbai.export, _sweep("arms", n), file, **options) for n in (3, 10**5)
        )
        theirs = timed(lambda plain=plain: plain(rows(_sweep("arms", 10**5))))[0]
        yield f"`{file}`", small, large, theirs, theirs / large


@part("Plot of 20 cells, as PNG and PDF", "3 trials, s", "Many trials, s")
def plots():
    def saved(draw, results):
        more = [bai.Ladder(100)] * ("arms" in inspect.signature(draw).parameters)
        plot.save(draw(results, *more), "figure")

    for game, many, names in [
        ("arms", 10**5, ("ranks", "samples", "histograms", "trade_off", "picks")),
        ("duels", 10**4, ("regret", "corruption")),
    ]:
        both = [jaxbai.load(_sweep(game, trials)) for trials in (3, many)]
        for name in names:
            yield f"`{name}`", *(timed(saved, getattr(plot, name), each)[0] for each in both)


def line(cells):
    def text(cell):
        if isinstance(cell, str):
            return cell
        rounded = cell if isinstance(cell, int) else float(f"{cell:.{2 if cell < 10 else 3}g}")
        return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"

    return f"| {' | '.join(map(text, cells))} |"


def show(name, pkis2):
    """Print one part's table."""
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: "backend_compile" in event and COMPILED.append(event)
    )
    header, rows = PARTS[name]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if pkis2:
            Path("pkis2.xlsx").symlink_to(pkis2)
        print(f"\n{line(header)}\n|{'---|' * len(header)}")
        for row in rows():
            print(line(row), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)}; all but reproduce by default"
    )
    parser.add_argument("--pkis2", type=lambda path: Path(path).resolve(), help="for reproduce")
    given = parser.parse_args()
    for name in given.parts or (name for name in PARTS if name != "reproduce"):
        apart(show, check_choice("part", name, PARTS), given.pkis2)


if __name__ == "__main__":
    main()
