"""The other learners, pull by pull, from their papers' rules. It shares no code with jaxbai.

Each takes a `Bandit`, whose arms are best first, and returns an arm.
"""

import math

import numpy as np


def estimate(samples, trim=0.0, groups=1):
    """A trimmed mean, or with several groups the median of their means."""
    if groups > 1:
        return np.median([np.mean(samples[g::groups]) for g in range(min(groups, len(samples)))])
    cut = min(int(trim * len(samples) + 1e-9), (len(samples) - 1) // 2)
    return np.sort(samples)[cut : len(samples) - cut].mean()


class Bandit:
    """Gaussian arms. With `epsilon`, samples are replaced by coin; with `budget`, the first are."""

    def __init__(self, rng, means, sigma, epsilon=0.0, budget=0, shift=0.0):
        self.rng, self.means, self.sigma, self.size = rng, means, sigma, len(means)
        self.epsilon, self.budget, self.samples, self.stages = epsilon, budget, 0, 0
        self.lies = means + np.where(np.arange(self.size) == 0, -shift, shift)

    def stage(self, arms):
        arms = np.asarray(arms)
        replaced = (self.rng.random(arms.size) < self.epsilon) | (
            self.samples + np.arange(arms.size) < self.budget
        )
        self.samples, self.stages = self.samples + arms.size, self.stages + 1
        clean = self.means[arms] + self.sigma * self.rng.standard_normal(arms.size)
        return np.where(replaced, self.lies[arms], clean)

    def each(self, arms, pulls):
        return dict(
            zip(arms, self.stage(np.repeat(arms, pulls)).reshape(len(arms), -1), strict=True)
        )


def best(scores, number):
    return sorted(sorted(scores, key=scores.get, reverse=True)[:number])


def race(bandit, pulls_in, radius, growth, opening=1, **estimator):
    """`pulls_in(r)` are an arm's pulls in round r, and `radius(r)` follows it."""
    seen, played, more = {arm: [] for arm in range(bandit.size)}, 0, opening
    while len(seen) > 1:
        pulls = sum(pulls_in(r) for r in range(played + 1, played + more + 1))
        for arm, rewards in bandit.each(list(seen), pulls).items():
            seen[arm] = np.append(seen[arm], rewards)
        played += more
        more = max(int(growth * played + 1e-9), 1)
        scores = {arm: estimate(rewards, **estimator) for arm, rewards in seen.items()}
        bar = max(scores.values()) - 2 * radius(played)
        seen = {arm: rewards for arm, rewards in seen.items() if scores[arm] >= bar}
    return next(iter(seen))


def successive_elimination(bandit, sigma, growth, **estimator):
    def radius(r):
        return 2 * sigma * math.sqrt(math.log(5 * bandit.size * r * r / 0.05) / r)

    return race(bandit, lambda r: 1, radius, growth, **estimator)


def se_cbai(bandit, epsilon, trim):
    def radius(r):
        log = math.log(bandit.size * math.pi**2 * r * r / (12 * 0.05))
        return bandit.sigma / (1 - epsilon) * math.sqrt(2 / r * log)

    warm_up = math.ceil(2 / trim**2 * math.log(1 / 0.05))
    return race(bandit, lambda r: 1, radius, 0.05, warm_up, trim=trim)


def median_elimination(bandit, epsilon):
    """With t = 1/4, for which B m is 3.147 standard deviations."""
    n = 2 / (0.25 - epsilon / (2 * (1 - epsilon))) ** 2

    def pulls_in(r):
        warm_up = math.ceil(n * math.log(math.pi**2 * bandit.size / (2 * 0.05)))
        return warm_up * (r == 1) + 1 + math.ceil(2 * n * math.log((r + 1) / r))

    def radius(r):
        log = math.log(math.pi**2 * bandit.size * r * r / (2 * 0.05))
        return 3.147 * bandit.sigma * math.sqrt(2 * log / r)

    return race(bandit, pulls_in, radius, 0.05, trim=0.5)


def lucb(bandit):
    totals, pulls, t = bandit.stage(range(bandit.size)), np.ones(bandit.size), 1
    while True:
        width = bandit.sigma * np.sqrt(2 * math.log(5 * bandit.size * t**4 / (4 * 0.05)) / pulls)
        leader, upper = np.argmax(totals / pulls), totals / pulls + width
        rival = max(set(range(bandit.size)) - {leader}, key=upper.__getitem__)
        if upper[rival] <= upper[leader] - 2 * width[leader]:
            return leader
        totals[[leader, rival]] += bandit.stage([leader, rival])
        pulls[[leader, rival]] += 1
        t += 1


def sequential_halving(bandit, budget):
    live, rounds = list(range(bandit.size)), math.ceil(math.log2(bandit.size))
    for _ in range(rounds):
        drawn = bandit.each(live, budget // (len(live) * rounds))
        live = best({arm: drawn[arm].mean() for arm in live}, math.ceil(len(live) / 2))
    return live[0]


def successive_rejects(bandit, budget, **estimator):
    size, seen = bandit.size, {arm: [] for arm in range(bandit.size)}
    log, pulled = 0.5 + sum(1 / i for i in range(2, size + 1)), 0
    for phase in range(1, size):
        due = math.ceil((budget - size) / (log * (size + 1 - phase)))
        for arm, rewards in bandit.each(list(seen), due - pulled).items() if due > pulled else ():
            seen[arm] = np.append(seen[arm], rewards)
        pulled = due
        del seen[min(seen, key=lambda arm: estimate(seen[arm], **estimator))]
    return next(iter(seen))


def pss(bandit, budget, u):
    live, phases = list(range(bandit.size)), math.ceil(math.log(bandit.size, u))
    low = bandit.means[-1] - 3 * bandit.sigma
    for phase in range(1, phases + 1):
        arms = bandit.rng.choice(live, budget // phases)
        totals = np.bincount(arms, bandit.stage(arms) - low, bandit.size)
        totals += 1e-9 * bandit.rng.random(bandit.size)
        live = best({arm: totals[arm] for arm in live}, math.ceil(bandit.size / u**phase))
    return live[0]


def exp3(bandit, budget):
    """Returns the arm of the largest weight."""
    size, logs = bandit.size, np.zeros(bandit.size)
    gamma = min(1, math.sqrt(size * math.log(size) / ((math.e - 1) * budget)))
    low, high = bandit.means[-1] - 3 * bandit.sigma, bandit.means[0] + 3 * bandit.sigma
    while bandit.samples < budget:
        chances = (1 - gamma) * np.exp(logs) / np.exp(logs).sum() + gamma / size
        arms = bandit.rng.choice(size, min(40, budget - bandit.samples), p=chances)
        rewards = (bandit.stage(arms) - low) / (high - low)
        np.add.at(logs, arms, gamma * rewards / (size * chances[arms]))
    return logs.argmax()


def knockout(bandit, pulls, group, attack):
    """On medians, against an adversary whose budget buys one arm of a full group."""
    waiting, live, touched = list(bandit.rng.permutation(bandit.size)), [], set()
    while waiting:
        live, waiting = live + waiting[: group - len(live)], waiting[group - len(live) :]
        scores = {arm: np.median(seen) for arm, seen in bandit.each(live, pulls).items()}
        if attack != "NoAdversary" and len(live) * pulls * 0.15 >= (pulls + 1) // 2:
            promote = attack == "Aggressive" and bandit.stages == 1
            target = max(live) if promote else min(set(live) - touched)
            scores[target] = math.inf if promote else -math.inf
            touched |= {target} if attack == "Aggressive" else set()
        live = best(scores, 1)
    return live[0]
