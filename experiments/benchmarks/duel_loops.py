"""Compiled duel-by-duel loops of the dueling learners: the honest baselines.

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
def cheapest(wins, against, arm, leader):
    """The arm that rules this one out for the least regret."""
    found, least = leader, np.inf
    own = wins[leader, arm] / (wins[leader, arm] + wins[arm, leader]) if arm != leader else 0.5
    for other in range(len(wins)):
        if against[arm, other] > 0:
            met = wins[leader, other] + wins[other, leader]
            regret = max(own + (wins[leader, other] / met if met else 0.5) - 1, 0.01)
            cost = regret * (wins[arm, other] + wins[other, arm]) / against[arm, other]
            found, least = (other, cost) if cost < least else (found, least)
    return found


@njit
def rmed(rng, table, gaps, horizon, variant):
    """RMED1, RMED2 or RMED2FH, for a variant of 0, 1 or 2."""
    size, regret, slack = len(table), 0.0, 0.3 * len(table) ** 1.01
    wins, against, divergence = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size)
    remaining, following = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    (lefts, rights), leader, fixed = np.triu_indices(size, 1), 0, np.full(size, -1)
    log_log, pair, due, fresh = math.log(math.log(horizon)), 0, 0.0, True
    owed = math.ceil(3 * log_log) if variant == 2 else 1  # duels of each pair
    for time in range(1, horizon + 1):
        if variant == 1 and fresh and pair == owed * lefts.size and time > due:
            while time > math.exp(math.exp(owed / 3)):
                owed += 1
            due = math.exp(math.exp(owed / 3))
        forced, left, right = False, 0, 0
        while pair < owed * lefts.size and not forced:
            left, right, pair = lefts[pair % lefts.size], rights[pair % lefts.size], pair + 1
            forced = wins[left, right] + wins[right, left] < owed
        if not forced:
            left, right, lowest = remaining.argmax(), leader, 1.0
            if left == leader or wins[left, leader] > wins[leader, left]:
                for arm in range(size):
                    if arm != left and wins[left, arm] <= wins[arm, left]:
                        share = wins[left, arm] / (wins[left, arm] + wins[arm, left])
                        right, lowest = (arm, share) if share < lowest else (right, lowest)
            if variant == 2 and fixed[0] < 0:
                for arm in range(size):
                    fixed[arm] = cheapest(wins, against, arm, leader)
            if variant and left != right:
                arm = fixed[left] if variant == 2 else cheapest(wins, against, left, leader)
                factor = log_log if variant == 2 else math.log(math.log(max(time, 3)))
                allowed = factor * (wins[left, leader] + wins[leader, left])
                beaten = arm != left and wins[left, arm] <= wins[arm, left]
                right = arm if beaten and allowed >= wins[left, arm] + wins[arm, left] else right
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
        if not forced:
            remaining[left], level, busy = False, divergence[leader] + math.log(time) + slack, False
            for arm in range(size):
                following[arm] |= (divergence[arm] <= level) & ~remaining[arm]
                busy |= remaining[arm]
            fresh = not busy
            if fresh:
                for arm in range(size):
                    remaining[arm], following[arm] = following[arm], False
    return regret


@njit
def rmed1(rng, table, gaps, horizon):
    return rmed(rng, table, gaps, horizon, 0)


@njit
def rmed2(rng, table, gaps, horizon):
    return rmed(rng, table, gaps, horizon, 1)


@njit
def rmed2fh(rng, table, gaps, horizon):
    return rmed(rng, table, gaps, horizon, 2)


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


@njit(error_model="numpy")
def beat_the_mean(rng, table, gaps, horizon):
    size, regret, time = len(table), 0.0, 0
    width, active, count = 6 * math.sqrt(math.log(2 * horizon * size)), np.arange(size), size
    pairs, totals, scores = np.zeros((2, size, size)), np.zeros((2, size)), np.full(size, 0.5)
    queue, waiting, fewest = np.arange(size), size, 0.0  # the arms with the fewest duels
    while count > 1 and time < horizon:
        place, waiting = int(uniform(rng) * waiting), waiting - 1
        left, queue[place] = queue[place], queue[waiting]
        right = active[int(uniform(rng) * count)]
        won = uniform(rng) < table[left, right]
        regret, time = regret + gaps[left] + gaps[right], time + 1
        for row, gain in ((0, 1.0), (1, 1.0 * won)):
            pairs[row, left, right] += gain
            totals[row, left] += gain
        scores[left], fewest = totals[1, left] / totals[0, left], fewest + (waiting == 0)
        lowest, highest = 1.0, 0.0
        for place in range(count):
            score = scores[active[place]]
            lowest, highest = min(lowest, score), max(highest, score)
        if (highest - lowest) ** 2 * fewest >= width**2:
            place = 0
            while scores[active[place]] > lowest:
                place += 1
            worst, count, waiting, fewest = active[place], count - 1, 0, np.inf
            active[place] = active[count]
            for place in range(count):
                arm = active[place]
                for row in range(2):
                    totals[row, arm] -= pairs[row, arm, worst]
                scores[arm], fewest = totals[1, arm] / totals[0, arm], min(fewest, totals[0, arm])
        if waiting == 0:
            for place in range(count):
                queue[waiting] = active[place]
                waiting += totals[0, active[place]] == fewest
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
            arms[side] = by_weight(rng, weights[side], mass)
        loser = int(uniform(rng) < table[arms[0], arms[1]])
        losses[loser, arms[loser]] += 1 / weights[loser, arms[loser]]
        regret += gaps[arms[0]] + gaps[arms[1]]
    return regret


@njit(fastmath=True, inline="always")
def by_weight(rng, weights, mass):
    rest, arm = uniform(rng) * mass - weights[0], 0
    while rest > 0 and arm < weights.size - 1:
        arm += 1
        rest -= weights[arm]
    return arm


@njit(fastmath=True, error_model="numpy")
def rex3(rng, table, gaps, horizon):
    """Only the two weights that change are raised anew, and a self-duel changes nothing."""
    size, regret = len(table), 0.0
    gamma = min(0.5, math.sqrt(size * math.log(size) / (math.e / 2 * horizon)))
    weights, chances = np.full(size, 1 / size), np.full(size, 1 / size)
    for _ in range(horizon):
        left, right = by_weight(rng, chances, 1.0), by_weight(rng, chances, 1.0)
        step = gamma / (2 * size) * (1 if uniform(rng) < table[left, right] else -1)
        regret += gaps[left] + gaps[right]
        if left != right:
            weights[left] *= math.exp(step / chances[left])
            weights[right] *= math.exp(-step / chances[right])
            scale = 1 / weights.sum()
            for arm in range(size):
                weights[arm] *= scale
                chances[arm] = (1 - gamma) * weights[arm] + gamma / size
    return regret


@njit(error_model="numpy")
def double_thompson(rng, table, gaps, horizon, alpha=0.51):
    """It draws only the posteriors that can decide a choice."""
    size, regret = len(table), 0.0
    wins, doubt = np.zeros((size, size)), np.zeros((size, size))
    upper, scores = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for time in range(1, horizon + 1):
        level, most, count, left = alpha * math.log(time), 0, 0, 0
        for arm in range(size):
            hopes = 0
            for other in range(size):
                hopes += doubt[arm, other] <= level
            upper[arm], most = hopes, max(most, hopes)
        for arm in range(size):
            scores[arm] = 0 if upper[arm] == most else -size
            count, left = (count + 1, arm) if upper[arm] == most else (count, left)
        if count > 1:
            for arm in range(size):
                for other in range(arm):
                    if upper[arm] == most or upper[other] == most:
                        draw = rng.beta(wins[arm, other] + 1, wins[other, arm] + 1)
                        scores[arm if draw > 0.5 else other] += 1
            left = pick(rng, scores == scores.max())
        right, top = left, 0.5
        for arm in range(size):
            if arm != left and doubt[left, arm] <= level:
                draw = rng.beta(wins[arm, left] + 1, wins[left, arm] + 1)
                right, top = (arm, draw) if draw > top else (right, top)
        won = uniform(rng) < table[left, right]
        regret += gaps[left] + gaps[right]
        if left != right:
            wins[left if won else right, right if won else left] += 1
            lead = wins[left, right] - wins[right, left]
            sure = lead**2 / (4 * (wins[left, right] + wins[right, left]))
            doubt[left, right], doubt[right, left] = sure * (lead < 0), sure * (lead > 0)
    return regret


@njit(error_model="numpy")
def wiwr(rng, table, gaps, horizon, held=-1, slack=0.01):
    """With an arm that is `held`, it meets `anchor`, which sees the pair and has no budget."""
    size, regret, time, look = len(table), 0.0, 0, 0
    exploration = 2304 * math.log(40 * size**2 * math.log(horizon) / 0.05)
    wins, shown, anchor = np.zeros((size, size), np.int64), table.copy(), int(uniform(rng) * size)
    precision, guessed = 0.5, np.full(size, 0.5)
    while time < horizon:
        planned, anchored, points = exploration / guessed**2, np.zeros(size), np.zeros((size, size))
        totals = np.cumsum(planned)
        for _ in range(min(math.ceil(totals[-1]), horizon - time)):
            if held >= 0 and time >= look:
                look = time + int(1 + slack * (time + 1))
                for arm in range(size):
                    won, lost = wins[arm, held], wins[held, arm]
                    flip = table[arm, held] > 0.5 and won - lost >= -1 - slack * (won + lost)
                    shown[arm, held] = 0 if flip else table[arm, held]
                    shown[held, arm] = 1 - shown[arm, held]
            point, left, time = uniform(rng) * totals[-1], 0, time + 1
            for arm in range(size - 1):
                left += totals[arm] < point
            won = uniform(rng) < shown[left, anchor]
            regret += gaps[left] + gaps[anchor]
            wins[left, anchor] += won
            wins[anchor, left] += 1 - won
            anchored[anchor] += 1
            points[anchor, left] += 0.5 if left == anchor else won
            if wins[left, anchor] > wins[anchor, left]:
                anchor = left
        main, chances = anchored.argmax(), points.sum(0) / planned
        share = anchored[main] / totals[-1]
        if share >= 0.5:
            chances = points[main] / (share * planned)
            chances[main] = 0.5
        guessed[:] = np.maximum(precision, 0.5 - chances - guessed / 8)
        guessed[guessed.argmin()], precision = precision, precision / 2
    return regret


@njit
def winner_stays(rng, table, gaps, horizon):
    """The survey's example of a user's learner."""
    scores, regret = np.zeros(len(table), np.int64), 0.0
    for _ in range(horizon):
        left, right = scores.argmax(), int(uniform(rng) * scores.size)
        gain = 1 if uniform(rng) < table[left, right] else -1
        scores[left] += gain
        scores[right] -= gain
        regret += gaps[left] + gaps[right]
    return regret
