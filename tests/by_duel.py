"""The dueling game in plain Python, straight from the papers. It shares no code with jaxbai.

A learner is a generator: it yields a pair, and is sent whether the left arm won.
"""

import itertools
import math
import random


def play(learner, table, horizon, seed, flip=None, until=0, budget=math.inf, sees_pair=False):
    """Regret, C and C_1, with arm 0 the winner and the learner's order shuffled."""
    rng, size = random.Random(seed), len(table)
    order, pairs = rng.sample(range(size), size), list(itertools.combinations(range(size), 2))
    moves, won, regret, spent, on_winner = learner(rng, size, horizon), None, 0, 0, 0
    for time in range(1, horizon + 1):
        left, right = (order[arm] for arm in moves.send(won))
        regret += table[0][left] + table[0][right] - 1
        played, won = (min(left, right), max(left, right)), rng.random() < 0.5
        for i, j in rng.sample(pairs, len(pairs)) if time <= until and not sees_pair else [played]:
            winner, loser = (i, j) if rng.random() < table[i][j] else (j, i)
            if i != j and time <= until and spent < budget and rng.random() < flip[winner][loser]:
                winner, spent, on_winner = loser, spent + 1, on_winner + (i == 0)
            if i != j and (i, j) == played:
                won = winner == left
    return regret, spent, on_winner


def square(size):
    return [[0] * size for _ in range(size)]


def best(rng, arms, score):
    scores = {arm: score(arm) for arm in arms}
    top = max(scores.values())
    return rng.choice([arm for arm in scores if scores[arm] == top])


def duel(wins, left, right):
    won = yield left, right
    if left != right:
        wins[left if won else right][right if won else left] += 1


def upper_bounds(wins, time):
    arms, level = range(len(wins)), 0.51 * math.log(time)

    def bound(i, j):
        n = wins[i][j] + wins[j][i]
        return 0.5 if i == j else wins[i][j] / n + math.sqrt(level / n) if n else 2

    return [[bound(i, j) for j in arms] for i in arms]


def rucb(rng, size, horizon):
    wins, hoped, arms = square(size), set(), range(size)
    for time in itertools.count(1):
        u = upper_bounds(wins, time)
        candidates = {c for c in arms if min(u[c]) >= 0.5}
        hoped = candidates if len(candidates) == 1 else hoped & candidates
        pool = (
            hoped if hoped and (hoped == candidates or rng.random() < 0.5) else candidates - hoped
        )
        left = rng.choice(sorted(pool or arms))
        yield from duel(wins, left, best(rng, arms, lambda j, c=left, u=u: (u[j][c], j != c)))


def double_thompson(rng, size, horizon):
    wins, arms = square(size), range(size)
    for time in itertools.count(1):
        u, scores = upper_bounds(wins, time), [0] * size
        for i, j in itertools.combinations(arms, 2):
            scores[i if rng.betavariate(wins[i][j] + 1, wins[j][i] + 1) > 0.5 else j] += 1
        a = best(rng, arms, lambda i, u=u, s=scores: (sum(x >= 0.5 for x in u[i]), s[i]))
        draws = {j: rng.betavariate(wins[j][a] + 1, wins[a][j] + 1) for j in arms if u[a][j] >= 0.5}
        yield from duel(wins, a, max(draws | {a: 0.5}, key=(draws | {a: 0.5}).get))


def rmed(rng, size, horizon, kind=1):
    wins, arms, time = square(size), range(size), 0

    def played(i, j):
        return wins[i][j] + wins[j][i]

    def share(i, j):
        return wins[i][j] / played(i, j) if i != j else 0.5

    def kl(p):
        return sum(x * math.log(2 * x) for x in (p, 1 - p) if x)

    def opponents(i):
        return [j for j in arms if j != i and share(i, j) <= 0.5]

    def divergences():
        return [sum(played(i, j) * kl(share(i, j)) for j in opponents(i)) for i in arms]

    def cheapest(i, top):
        def cost(j):
            return max(share(top, i) + share(top, j) - 1, 0.01) / kl(share(i, j))

        return min((j for j in arms if share(i, j) < 0.5), key=cost, default=top)

    def log_log():
        return math.log(math.log(max(horizon if kind == 3 else time + 1, 3)))

    current, frozen = list(arms), None
    while True:
        while True:
            pair = min(itertools.combinations(arms, 2), key=lambda pair: played(*pair))
            if played(*pair) >= (1 if kind == 1 else 3 * log_log()):
                break
            yield from duel(wins, *pair)
            time += 1
        following, scores = set(), divergences()
        frozen = frozen or [cheapest(i, scores.index(min(scores))) for i in arms]
        for place, arm in enumerate(current):
            top, rivals = scores.index(min(scores)), opponents(arm)
            partner = (
                top
                if not rivals or top in rivals
                else min(rivals, key=lambda j, i=arm: share(i, j))
            )
            cheap = None if kind == 1 else cheapest(arm, top) if kind == 2 else frozen[arm]
            if cheap in rivals and played(arm, top) >= played(arm, cheap) / log_log():
                partner = cheap
            yield from duel(wins, arm, partner)
            time, scores = time + 1, divergences()
            limit = min(scores) + math.log(time) + 0.3 * size**1.01
            following |= {j for j in arms if j not in current[place + 1 :] and scores[j] <= limit}
        current = sorted(following)


def interleaved_filter(rng, size, horizon):
    incumbent, sweeps = rng.randrange(size), 0
    wins = {arm: 0 for arm in range(size) if arm != incumbent}
    while wins:
        for arm in wins:
            wins[arm] += yield incumbent, arm
        sweeps += 1
        radius = math.sqrt(4 * math.log(horizon * size**2) / sweeps)
        wins = {arm: won for arm, won in wins.items() if won / sweeps - radius <= 0.5}
        if better := [arm for arm, won in wins.items() if won / sweeps + radius < 0.5]:
            wins = {arm: 0 for arm, won in wins.items() if won / sweeps <= 0.5 and arm != better[0]}
            incumbent, sweeps = better[0], 0
    while True:
        yield incumbent, incumbent


def beat_the_mean(rng, size, horizon, radius=1):
    played, wins, active = square(size), square(size), list(range(size))
    while True:
        left, right = best(rng, active, lambda b: -sum(played[b])), rng.choice(active)
        wins[left][right] += yield left, right
        played[left][right] += 1
        if fewest := min(sum(played[b]) for b in active):
            scores = {b: sum(wins[b]) / sum(played[b]) for b in active}
            c = radius * math.sqrt(math.log(2 * horizon * size) / fewest)
            if min(scores.values()) + c <= max(scores.values()) - c:
                active.remove(worst := min(scores, key=scores.get))
                for b in active:
                    played[b][worst] = wins[b][worst] = 0


def wiwr(rng, size, horizon, exploration=0.5):
    arms, anchor, gaps, lead = range(size), rng.randrange(size), [0.5] * size, square(size)
    for m in itertools.count(1):
        planned = [exploration / gap**2 for gap in gaps]
        anchored, points, beat, total = [0] * size, [0] * size, square(size), sum(planned)
        for _ in range(math.ceil(total - 1e-9)):
            anchored[anchor] += 1
            left = rng.choices(arms, planned)[0]
            won = yield left, anchor
            lead[left][anchor] += 2 * won - 1
            lead[anchor][left] -= 2 * won - 1
            points[left] += 0.5 if left == anchor else won
            beat[left][anchor] += won
            anchor = left if lead[left][anchor] > 0 else anchor
        q = [points[i] / planned[i] for i in arms]
        for j in [j for j in arms if anchored[j] >= total / 2][:1]:
            q = [0.5 if i == j else beat[i][j] / (anchored[j] / total * planned[i]) for i in arms]
        gaps = [max(2**-m, 0.5 - q[i] - gaps[i] / 8) for i in arms]
        gaps[gaps.index(min(gaps))] = 2**-m


def versatile(rng, size, horizon):
    losses = [[0] * size, [0] * size]
    for time in itertools.count(1):
        rate, chances = 2 / math.sqrt(time), []
        for totals in losses:
            x, weights = min(totals) - 2 / rate, [2]
            while sum(weights) > 1 + 1e-7:
                weights = [4 / (rate * (loss - x)) ** 2 for loss in totals]
                x -= (sum(weights) - 1) / (rate * sum(w**1.5 for w in weights))
            chances.append(weights)
        pair = [rng.choices(range(size), weights)[0] for weights in chances]
        loser = yield pair
        losses[loser][pair[loser]] += 1 / chances[loser][pair[loser]]


def rex3(rng, size, horizon):
    gamma = min(0.5, math.sqrt(size * math.log(size) / (math.e * horizon / 2)))
    weights = [1.0] * size
    while True:
        chances = [(1 - gamma) * w / sum(weights) + gamma / size for w in weights]
        a, b = rng.choices(range(size), chances, k=2)
        feedback = 2 * (yield a, b) - 1
        if a != b:
            weights[a] *= math.exp(gamma * feedback / (2 * size * chances[a]))
            weights[b] *= math.exp(-gamma * feedback / (2 * size * chances[b]))
