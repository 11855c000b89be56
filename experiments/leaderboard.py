"""Every learner, clean and under the strongest attack found, on three instances of each game.

python experiments/leaderboard.py [best-arm] [dueling]
"""

import dataclasses
import sys

import numpy as np

import jaxbai
from jaxbai import bai, dueling

EFFORT = {"steps": 40, "restarts": 4}  # of each training
EPSILON, SAMPLES = 0.1, 48_000
DUELS = {"horizon": 20_000, "budget": 400}


@dataclasses.dataclass(frozen=True)
class Arms:
    instance: str
    num_arms: int = 48

    def build(self):
        if self.instance == "uneven":  # a crowd at the top, and ever larger gaps below
            return bai.Means(-((np.arange(self.num_arms) / 4 + 1) ** 2), sigma=1.0).build()
        return bai.Ladder(self.num_arms, sigma={"quiet": 0.3, "noisy": 5.0}[self.instance]).build()


@dataclasses.dataclass(frozen=True)
class Preferences:
    instance: str

    def build(self):
        kinds = {"arithmetic": dueling.Arithmetic(6, 0.05), "cyclic": dueling.Cyclic(6, 0.1)}
        return kinds.get(self.instance, dueling.Random(6, 0.1)).build()


def row(label, arms, learner, scripted, column, **settings):
    """The strongest attack is chosen on one seed and measured on another."""
    adversaries = ["none", *scripted]
    hours = 0.05 if column == "rank" else 1
    try:
        adversaries.append(
            jaxbai.train(arms, learner, max_hours=hours, **EFFORT, **settings).adversary
        )
    except jaxbai.InputError as error:
        if "max_hours" not in str(error):
            raise
        label += " †"  # too slow to train against
    results = jaxbai.run(arms, learner, adversaries, trials=200, seed=[1, 2], **settings).squeeze()
    cells = []
    for instance in arms.instance:
        trials = results[column].sel(instance=instance)
        worst = trials.sel(seed=1).mean("trial").idxmax("adversary").item()
        clean, attacked = (trials.sel(seed=2, adversary=name).values for name in ("none", worst))
        digits, error = int(column == "rank"), attacked.std() / attacked.size**0.5
        cells.append(f"{clean.mean():,.{digits}f}")
        cells.append(f"{attacked.mean():,.{digits}f} ± {error:,.{digits}f} {worst}")
    if column == "rank":
        cells.append(f"{float(results['samples'].sel(adversary='none').mean()):,.0f}")
    print("|", " | ".join([label, *cells]), "|", flush=True)


def at_equal_samples(learner, arms):
    """A learner of the paper's kind, with the pulls at which a clean trial draws `SAMPLES`."""
    trial = jaxbai.run(arms, dataclasses.replace(learner, pulls=1000), "none", EPSILON, trials=1)
    return dataclasses.replace(learner, pulls=int(1000 * SAMPLES / trial["samples"].max()))


def best_arm():
    arms = Arms(["quiet", "noisy", "uneven"])
    staged = [bai.Naive, bai.SingleStage, bai.RobustElimination, bai.RandomSubset, bai.Knockout]
    learners = [at_equal_samples(kind(), Arms("quiet")) for kind in staged]
    others = bai.Ladder(40, sigma=[0.5, 3.0])
    candidates = dataclasses.replace(learners[2], shift_threshold=[0.5, 2.0, 8.0, 32.0])
    learners.append(jaxbai.tune(others, candidates, EPSILON, trials=200, **EFFORT).learner)
    budgeted = [bai.SequentialHalving, bai.SuccessiveRejects, bai.Pss, bai.Exp3]
    learners += [kind(budget=SAMPLES) for kind in budgeted]
    confident = [bai.SuccessiveElimination, bai.Lucb, bai.MedianSuccessiveElimination]
    learners += [kind(max_samples=SAMPLES) for kind in confident]
    learners.append(bai.SeCbai(max_samples=SAMPLES, warm_up=500))
    scripted = ["aggressive", "optimistic", "promote-worst", "foresight"]
    for learner in learners:
        threshold = getattr(learner, "shift_threshold", None)
        label = type(learner).__name__ + (f"(shift_threshold={threshold:g})" if threshold else "")
        row(label, arms, learner, scripted, "rank", epsilon=EPSILON)


def duels():
    arms, others = Preferences(["arithmetic", "cyclic", "random"]), dueling.Random(6, 0.1, [7, 8])
    candidates = dueling.Wiwr(exploration=[0.3, 1.0, 3.0, 10.0])
    tuned = jaxbai.tune(others, candidates, trials=200, **EFFORT, **DUELS).learner
    scripted = ["reversal", "foil", "against-winner", "favour", "anchor"]
    row(f"wiwr(exploration={tuned.exploration:g})", arms, tuned, scripted, "regret", **DUELS)
    classics = ["interleaved-filter", "beat-the-mean", "rucb", "rmed1", "rmed2", "rmed2fh"]
    for name in ["wiwr", *classics, "versatile", "rex3", "double-thompson"]:
        row(name, arms, name, scripted, "regret", **DUELS)


if __name__ == "__main__":
    games = {"best-arm": best_arm, "dueling": duels}
    for game in sys.argv[1:] or games:
        games[game]()
