"""Reward families, estimators, adversaries and a user's own players, beside a Numba loop.

python experiments/benchmarks/variety.py [CASE...] [LEARNER...]

The loop breaks ties towards the better arm, so its ranks are lower on discrete rewards.
"""

import math

import baselines
import jax.numpy as jnp
import numba
import numpy as np
import variety_loop as loop
from field import EPSILON, SECONDS, UNEVEN, compare, heading, wanted

import jaxbai
from jaxbai import attack, bai
from jaxbai.bai import setup, theory
from jaxbai.sweep.catalog import name_of


@jaxbai.record
class Halving:
    """The learner of docs/extending.md, which promises nothing."""

    pulls: int = 35

    def design(self, problem):
        return bai.Design(pulls=self.pulls, trim=0.49)

    def init(self, view):
        return ()

    def update(self, key, view, state):
        half = (view.size + 1) // 2
        return bai.Decision(keep=view.top(key, half), stop=half == 1), state


def nudge(key, stage):
    """The adversary of docs/extending.md."""
    return bai.Plan(count=jnp.where(stage.number % 2 == 0, -12, 0), value=stage.means - 100)


def cases():
    """Each case's arms, adversary and learners."""
    rng, size = np.random.default_rng(0), UNEVEN.size
    normal, chances = bai.Means(UNEVEN, sigma=3.0), 0.3 + 0.4 * UNEVEN / UNEVEN.max()
    ratings = np.array(
        [[math.comb(4, k) * p**k * (1 - p) ** (4 - k) for k in range(5)] for p in chances]
    )
    observed = UNEVEN[:, None] + 3 * rng.gamma(2, size=(size, 200))
    halving, robust = (
        bai.SequentialHalving(30_000),
        bai.RobustElimination(pulls=35, shift_threshold=3.0),
    )
    both = [halving, robust]
    trimming = [
        halving,
        bai.RobustElimination(pulls=35, trim=0.25, check_order=False, shift_threshold=3.0),
    ]
    return {
        "sigmas": (bai.Gaussian(UNEVEN, sigmas=rng.uniform(1, 3, size)), "none", [halving]),
        "student-t": (bai.StudentT(UNEVEN, 3.0), "none", [halving]),
        "log-normal": (bai.LogNormal(UNEVEN + 10, 3.0), "none", both),
        "bernoulli": (bai.Bernoulli(chances), "none", trimming),
        "ratings": (bai.Ratings(ratings, scores=range(5)), "none", trimming),
        "observed": (bai.Observed(observed), "none", trimming),
        "median": (normal, "none", [bai.SequentialHalving(30_000, estimator="median")]),
        "trimmed-mean": (normal, "none", [bai.SequentialHalving(30_000, trim=0.1)]),
        "median-of-means": (normal, "none", [bai.SequentialHalving(30_000, groups=9)]),
        "contamination": (normal, bai.Contaminating(), both),
        "budgeted": (normal, bai.Budgeted(), [robust]),
        "foresight": (normal, bai.Foresight(), [robust]),
        "drift": (normal, attack.Drift(3.0), [robust]),
        "own-plan": (normal, nudge, [robust]),
        "own-learner": (normal, "none", [Halving()]),
        "own-learner-7": (bai.Ladder(7, sigma=3.0), "none", [Halving()]),
        "own-learner-20,000": (bai.Ladder(20_000, sigma=3.0), "none", [Halving()]),
    }


def law_for(arms, instance) -> loop.Law:
    means, rewards, table = instance.means, instance.rewards, np.empty((0, 0))
    family, centres, scales = loop.NORMAL, means, np.broadcast_to(rewards.sigma, means.shape)
    match arms:
        case bai.StudentT():
            family, scales = loop.STUDENT, scales / 3**0.5
        case bai.LogNormal():
            family, scales = loop.LOG_NORMAL, rewards.shape
            centres = np.log(means) - scales**2 / 2
        case bai.Observed():
            family, table = loop.OBSERVED, arms.values[instance.order]
        case bai.Bernoulli() | bai.Ratings():
            family, table = loop.RATED, rewards.cuts[:, 1:] / 2**32
    return loop.Law(family, *(x.astype(np.float32) for x in (means, centres, scales, table)))


def rule_for(learner, design, size) -> loop.Rule:
    live = np.arange(size + 1)
    pulls, keep, threshold = np.full(size + 1, design.pulls), (live + 1) // 2 * (live > 2), np.inf
    if isinstance(learner, bai.SequentialHalving):
        pulls = learner.budget // (np.maximum(live, 1) * design.max_stages)
    if isinstance(learner, bai.RobustElimination):
        share, c = theory.arm_share(EPSILON, design.trim), theory.exact_c(EPSILON, design.trim)
        keep = np.array([math.ceil(c * math.floor(share * int(arms))) for arms in live])
        threshold = learner.shift_threshold
    return loop.Rule(pulls, keep, float(design.trim), design.groups, threshold)


def main() -> None:
    heading("Case", "Learner")
    networks = numba.typed.List(baselines._network(max(pulls, 2)) for pulls in range(257))
    kinds = ("none", "contamination", "budgeted", "own-plan", "foresight", "drift")
    for title, (arms, adversary, learners) in (everything := cases()).items():
        for learner in learners:
            name = name_of(learner)
            if wanted(title, everything) and wanted(
                name, ["sequential-halving", "robust-elimination"]
            ):
                instance = arms.build()
                design, size = setup.design_for(instance, learner, EPSILON), instance.means.size
                lies = instance.means + 10 * instance.sigma * np.where(instance.ranks == 1, -1, 1)
                total = int(EPSILON * (design.horizon or design.pulls * size))
                kind = kinds.index(title) if title in kinds else loop.NONE
                constants = (
                    law_for(arms, instance),
                    rule_for(learner, design, size),
                    loop.Attack(kind, EPSILON, lies.astype(np.float32), total),
                    networks,
                )
                game, least = (arms, learner, adversary), 4 if size > 10**4 else 256
                # A user's code is traced again in every call, which only a long call hides.
                seconds = 4 if title.startswith("own") else SECONDS
                compare(f"{title} | `{name}`", game, loop.eliminate, constants, least, seconds)


if __name__ == "__main__":
    main()
