"""The game played sample by sample, straight from the paper. It shares no code with jaxbai."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

TRIM = Fraction(49, 100)


def edit_and_trim(samples, count, value, trimmed):
    """Overwrite the lowest (or highest) samples along the last axis, sort again, and trim."""
    samples = np.sort(samples)
    pulls = samples.shape[-1]
    samples[..., slice(count) if count >= 0 else slice(count, None)] = value
    return np.sort(samples)[..., trimmed : pulls - trimmed].mean(-1)


def kept(epsilon, corruptible):
    """ceil(c f), in 28-digit decimals."""
    share = Decimal(str(epsilon)) / Decimal("0.49")
    return math.ceil(round((1 - (1 - 4 * share).sqrt()) / (2 * share) * corruptible, 20))


def play(rng, means, sigma, epsilon, learner, adversary):
    """One trial's rank, samples, stages and corrupted samples, and whether no arm was left."""
    size, gap, budget = len(means), np.diff(np.sort(means)).min(), Fraction(str(epsilon))
    rank = {arm: place + 1 for place, arm in enumerate(np.argsort(means)[::-1])}
    pulls = math.ceil(math.log(2 * size / 1e-12) / gap**2)
    trimmed = math.floor(TRIM * pulls)
    live, history, touched = list(range(size)), {arm: [] for arm in range(size)}, set()
    samples = stages = corrupted = 0
    while True:
        stages += 1
        samples += pulls * len(live)
        rewards = rng.normal(means[live, None], sigma, (len(live), pulls))
        promote = adversary == "promote-worst" or (adversary == "aggressive" and stages == 1)
        targets = sorted(live, key=rank.get, reverse=promote) if adversary != "none" else []
        if adversary == "aggressive":
            targets = [arm for arm in targets if arm not in touched]
        for arm in targets[: math.floor(budget * rewards.size) // (trimmed + 1)]:
            rewards[live.index(arm), : trimmed + 1] = 1e9 * (rank[arm] - (not promote) * (size + 1))
            corrupted += trimmed + 1
            touched.add(arm)
        estimate = dict(zip(live, edit_and_trim(rewards, 0, 0, trimmed), strict=True))
        order = sorted(live, key=estimate.get, reverse=True)
        corruptible = math.floor(budget * len(live) / TRIM)
        if learner != "robust-elimination":
            place = rng.integers(max(2 * corruptible, 1)) if learner == "single-stage" else 0
            return rank[order[place]], samples, stages, corrupted, False
        order = [a for a in order if all(abs(estimate[a] - old) <= gap / 2 for old in history[a])]
        if not order:
            return rng.integers(size) + 1, samples, stages, corrupted, True
        if corruptible < 1:
            return rank[order[0]], samples, stages, corrupted, False
        live = order[: kept(epsilon, corruptible)]
        for arm in live:
            history[arm].append(estimate[arm])
