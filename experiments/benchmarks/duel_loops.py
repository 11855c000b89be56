"""Compiled duel-by-duel loops of the dueling learners, with no adversary: the honest baselines.

Each plays every duel, keeps its statistics up to date step by step, does the least that its rule
allows once it has settled, and returns its regret. They read the arms in the order given.
"""

import math

import numpy as np
from numba import njit


@njit
def uniform(rng):
    return rng.random()


@njit
def pick(rng, mask):
    skip = int(uniform(rng) * mask.sum())
    for arm in range(mask.size):
        skip -= mask[arm]
        if skip < 0:
            return arm
    return 0


@njit
def self_duels(rng, gaps, arm, duels):
    """The rest of the game, for a learner that has one arm left."""
    regret = 0.0
    for _ in range(duels):
        uniform(rng)
        regret += 2 * gaps[arm]
    return regret


@njit
def rucb(rng, table, gaps, horizon, alpha=0.51):
    size, regret, best = len(table), 0.0, -1
    wins, doubt = np.zeros((size, size)), np.zeros(size)
    among, bounds = np.zeros(size, np.bool_), np.zeros(size)
    for time in range(1, horizon + 1):
        level, count, left = alpha * math.log(time), 0, 0
        for arm in range(size):
            among[arm] = doubt[arm] <= level
            count += among[arm]
            left = arm if among[arm] else left
        best = left if count == 1 else best if best >= 0 and among[best] else -1
        if count == 0:
            left = int(uniform(rng) * size)
        elif count > 1 and best >= 0 and uniform(rng) < 0.5:
            left = best
        elif count > 1:
            if best >= 0:
                among[best] = False
            left = pick(rng, among)
        for arm in range(size):
            played = wins[arm, left] + wins[left, arm]
            bounds[arm] = wins[arm, left] / played + math.sqrt(level / played) if played else 2
        bounds[left], right, top, ties = 0, left, 0.5, 0
        for arm in range(size):
            if bounds[arm] >= top:
                ties = ties + 1 if bounds[arm] == top else 1
                top = bounds[arm]
                right = arm if ties == 1 or uniform(rng) * ties < 1 else right
        won = uniform(rng) < table[left, right]
        regret += gaps[left] + gaps[right]
        if left != right:
            wins[left if won else right, right if won else left] += 1
            for arm in (left, right):
                doubt[arm] = 0
                for other in range(size):
                    deficit = wins[other, arm] - wins[arm, other]
                    if deficit > 0:
                        played = wins[other, arm] + wins[arm, other]
                        doubt[arm] = max(doubt[arm], deficit**2 / (4 * played))
    return regret


@njit
def rmed1(rng, table, gaps, horizon):
    size, regret, slack = len(table), 0.0, 0.3 * len(table) ** 1.01
    wins, against, divergence = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size)
    remaining, following = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    (lefts, rights), leader = np.triu_indices(size, 1), 0
    for time in range(1, horizon + 1):
        if time <= lefts.size:
            left, right = lefts[time - 1], rights[time - 1]
        else:
            left, right, lowest = remaining.argmax(), leader, 1.0
            if left == leader or wins[left, leader] > wins[leader, left]:
                for arm in range(size):
                    if arm != left and wins[left, arm] <= wins[arm, left]:
                        share = wins[left, arm] / (wins[left, arm] + wins[arm, left])
                        right, lowest = (arm, share) if share < lowest else (right, lowest)
        won = uniform(rng) < table[left, right]
        regret += gaps[left] + gaps[right]
        if left != right:
            wins[left if won else right, right if won else left] += 1
            for arm, other in ((left, right), (right, left)):
                a, b = wins[arm, other], wins[other, arm]
                against[arm, other] = 0
                if a < b:
                    own = a * math.log(2 * a / (a + b)) if a else 0.0
                    against[arm, other] = own + b * math.log(2 * b / (a + b))
                divergence[arm] = against[arm].sum()
            leader = divergence.argmin()
        if time > lefts.size:
            remaining[left], level, busy = False, divergence[leader] + math.log(time) + slack, False
            for arm in range(size):
                following[arm] |= (divergence[arm] <= level) & ~remaining[arm]
                busy |= remaining[arm]
            if not busy:
                for arm in range(size):
                    remaining[arm], following[arm] = following[arm], False
    return regret


@njit
def interleaved_filter(rng, table, gaps, horizon):
    size, regret, time, sweeps = len(table), 0.0, 0, 0
    width, incumbent = 4 * math.sqrt(math.log(horizon * size**2)), int(uniform(rng) * size)
    rivals, lead = np.flatnonzero(np.arange(size) != incumbent), np.zeros(size, np.int64)
    while rivals.size and time < horizon:
        farthest, sweeps = 0, sweeps + 1
        for arm in rivals[: horizon - time]:
            lead[arm] += 2 * (uniform(rng) < table[incumbent, arm]) - 1
            regret += gaps[incumbent] + gaps[arm]
            farthest, time = max(farthest, abs(lead[arm])), time + 1
        bar = width * math.sqrt(sweeps)
        if farthest > bar:
            rivals, challengers = rivals[lead[rivals] <= bar], rivals[lead[rivals] < -bar]
            if challengers.size:
                incumbent, sweeps = challengers[0], 0
                rivals = rivals[(lead[rivals] <= 0) & (rivals != incumbent)]
                lead[:] = 0
    return regret + self_duels(rng, gaps, incumbent, horizon - time)


@njit
def beat_the_mean(rng, table, gaps, horizon):
    size, regret, time = len(table), 0.0, 0
    width, active = 6 * math.sqrt(math.log(2 * horizon * size)), np.arange(size)
    pairs, totals, scores = np.zeros((2, size, size)), np.zeros((2, size)), np.full(size, 0.5)
    queue, waiting, fewest = np.arange(size), size, 0.0  # the arms with the fewest duels
    while active.size > 1 and time < horizon:
        place, waiting = int(uniform(rng) * waiting), waiting - 1
        left, queue[place] = queue[place], queue[waiting]
        right = active[int(uniform(rng) * active.size)]
        won = uniform(rng) < table[left, right]
        regret, time = regret + gaps[left] + gaps[right], time + 1
        for row, gain in ((0, 1.0), (1, 1.0 * won)):
            pairs[row, left, right] += gain
            totals[row, left] += gain
        scores[left], fewest = totals[1, left] / totals[0, left], fewest + (waiting == 0)
        lowest, highest = 1.0, 0.0
        for arm in active:
            lowest, highest = min(lowest, scores[arm]), max(highest, scores[arm])
        if (highest - lowest) ** 2 * fewest >= width**2:
            worst = active[scores[active].argmin()]
            active, waiting = active[active != worst], 0
            totals -= pairs[:, :, worst]
            scores, fewest = totals[1] / totals[0], totals[0][active].min()
        if waiting == 0:
            for arm in active:
                queue[waiting] = arm
                waiting += totals[0, arm] == fewest
    return regret + self_duels(rng, gaps, active[0], horizon - time)


@njit(fastmath=True, error_model="numpy")
def versatile(rng, table, gaps, horizon):
    size, regret = len(table), 0.0
    losses, weights = np.zeros((2, size)), np.zeros((2, size))
    depth, arms = np.full(2, math.sqrt(size)), np.zeros(2, np.int64)
    for time in range(1, horizon + 1):
        scale = 1 / math.sqrt(time)
        for side in range(2):
            mass, least = 0.0, losses[side].min()
            while abs(mass - 1) > 1e-6:
                mass = slope = 0.0
                for arm in range(size):
                    root = 1 / ((losses[side, arm] - least) * scale + depth[side])
                    weights[side, arm] = root * root
                    mass, slope = mass + root * root, slope + root * root * root
                depth[side] = max(depth[side] + mass * (math.sqrt(mass) - 1) / slope, 1)
            rest, arm = uniform(rng) * mass - weights[side, 0], 0
            while rest > 0 and arm < size - 1:
                arm += 1
                rest -= weights[side, arm]
            arms[side] = arm
        loser = int(uniform(rng) < table[arms[0], arms[1]])
        losses[loser, arms[loser]] += 1 / weights[loser, arms[loser]]
        regret += gaps[arms[0]] + gaps[arms[1]]
    return regret
