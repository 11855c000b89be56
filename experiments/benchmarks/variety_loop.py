"""One Numba loop for any reward family, estimator and adversary, under an eliminating learner.

It draws every float32 sample of the live arms, which are held best first. It sorts a stage once, by
a network across the arms or else by selection, and an edit then only shifts a window.
"""

from typing import NamedTuple

import numpy as np
from baselines import FAR, _draw
from field_loops import _best, _select, _trimmed, _uniform, jit

NORMAL, STUDENT, LOG_NORMAL, RATED, OBSERVED = range(5)
NONE, CONTAMINATION, BUDGETED, NUDGE, FORESIGHT, DRIFT = range(6)


class Law(NamedTuple):
    family: int
    means: np.ndarray  # [K]
    centres: np.ndarray  # [K] of the rewards, or of their logarithms
    scales: np.ndarray  # [K] likewise
    table: np.ndarray  # [K, C] observed values, or the chances of at most each score from 0


class Rule(NamedTuple):
    """A learner, by the number of live arms."""

    pulls: np.ndarray
    keep: np.ndarray  # 0 where it returns its leader
    trim: float
    groups: int
    threshold: float  # of the shift test


class Attack(NamedTuple):
    kind: int
    epsilon: float
    lies: np.ndarray  # [K] the values of a blind adversary
    total: int  # of a budgeted one


@jit
def _student(rng, out):
    for i in range(out.size):
        out[i] = rng.standard_t(3.0)


@jit
def _rewards(rng, law, live, out):
    """Fill [pulls, arms]."""
    flat, centres, scales = out.ravel(), law.centres[live], law.scales[live]
    if law.family == STUDENT:
        _student(rng, flat)
    elif law.family in (NORMAL, LOG_NORMAL):
        _draw(rng, flat)
    else:
        _uniform(rng, flat)
    if law.family == OBSERVED:
        for row in out:
            for i in range(row.size):
                row[i] = law.table[live[i], int(row[i] * law.table.shape[1])]
    elif law.family == RATED:
        shares, cuts = flat.copy().reshape(out.shape), law.table[live].T.copy()
        flat[:] = 0
        for cut in cuts:
            for pull in range(len(out)):
                for i in range(live.size):
                    out[pull, i] += shares[pull, i] >= cut[i]
    else:
        for row in out:
            for i in range(row.size):
                row[i] = centres[i] + scales[i] * row[i]
        if law.family == LOG_NORMAL:
            np.exp(flat, flat)


@jit
def _sort(samples, network):
    for pair in range(len(network)):
        low, high = samples[network[pair, 0]], samples[network[pair, 1]]
        for arm in range(low.size):
            low[arm], high[arm] = min(low[arm], high[arm]), max(low[arm], high[arm])


@jit
def _mean(rows):
    total = np.zeros(rows.shape[1], np.float32)
    for row in rows:
        for arm in range(row.size):
            total[arm] += row[arm]
    return total / np.float32(len(rows))


@jit
def _estimates(samples, rule, networks):
    pulls, size = samples.shape
    if rule.groups > 1:
        means = np.empty((min(rule.groups, pulls), size), np.float32)
        for group in range(len(means)):
            means[group] = _mean(samples[group * pulls // len(means) :][: pulls // len(means)])
        samples, pulls = means, len(means)
    cut = _trimmed(pulls, 0.5 if rule.groups > 1 else rule.trim)
    if cut and pulls < len(networks) and pulls < 64 + 8 * size:
        _sort(samples, networks[pulls])
    elif cut:
        rows, estimates = samples.T.copy(), np.empty(size, np.float32)
        for arm, row in enumerate(rows):
            _select(row, cut)
            _select(row[cut:], pulls - 2 * cut - 1)
            estimates[arm] = row[cut : pulls - cut].mean()
        return estimates
    return _mean(samples[cut : pulls - cut])


@jit
def _pushed(samples, arm, cut, push):
    """An arm's trimmed mean once `push` of its sorted samples go up, or if negative, down."""
    if abs(push) > cut:
        return np.sign(push) * FAR
    total = 0.0
    for place in range(cut + push, len(samples) - cut + push):
        total += samples[place, arm]
    return total / (len(samples) - 2 * cut)


@jit
def _cost(samples, arm, cut, way, level):
    """The samples to throw one way for an estimate to pass a level."""
    push = 0
    while push <= cut and way * (_pushed(samples, arm, cut, way * push) - level) <= 0:
        push += 1
    return push


@jit
def _drift(samples, means, estimates, shown, cut, budget, keep, threshold):
    """Each arm's push. In stage 1, `shown` is empty."""
    pushes = np.zeros(means.size, np.int64)
    if shown.size:
        for arm in range(means.size):
            up = _cost(samples, arm, cut, 1, shown[arm] + 1.001 * threshold)
            down = _cost(samples, arm, cut, -1, shown[arm] - 1.001 * threshold)
            pushes[arm] = up if up < down else -down
            budget -= min(up, down)
            if budget <= 0:
                break
        return pushes
    survivors = _best(np.arange(means.size), estimates, max(keep, 1))
    for share in np.linspace(1.2, 0.8, 5):
        for arm in survivors:
            pushes[arm] = -_cost(samples, arm, cut, -1, means[arm] - share * threshold)
        if -pushes.sum() <= budget and survivors.size > 1:
            return pushes
    return np.full(means.size, -cut - 1)


@jit
def eliminate(rng, block, law, rule, attack, networks):
    live, drawn, stage, left = np.arange(law.means.size), 0, 0, attack.total
    lowest, highest = np.full(live.size, np.inf), np.full(live.size, -np.inf)
    shown = np.zeros(live.size, np.float32)
    while True:
        size, pulls, keep = live.size, rule.pulls[live.size], rule.keep[live.size]
        samples, cut = block[: size * pulls].reshape(pulls, size), _trimmed(pulls, rule.trim)
        drawn, stage, budget = drawn + samples.size, stage + 1, int(attack.epsilon * samples.size)
        _rewards(rng, law, live, samples)
        if attack.kind == CONTAMINATION:
            place = rng.geometric(attack.epsilon) - 1  # skips from one replaced sample to the next
            while place < samples.size:
                block[place] = attack.lies[live[place % size]]
                place += rng.geometric(attack.epsilon)
        for arm in range(size if attack.kind == BUDGETED and left else 0):
            samples[:left, arm], left = attack.lies[live[arm]], max(left - pulls, 0)
        estimates = _estimates(samples, rule, networks)

        if attack.kind == FORESIGHT and keep > 1:
            estimates[: budget // (pulls - cut)] = -3 * np.abs(estimates).max()
        elif attack.kind == FORESIGHT and budget >= pulls - cut:
            estimates[-1] = 2 * np.abs(estimates).max()
        elif attack.kind == DRIFT or (attack.kind == NUDGE and stage % 2 == 0):
            if attack.kind == DRIFT:
                seen, means = shown[live][: size * (stage > 1)], law.means[live]
                pushes = _drift(samples, means, estimates, seen, cut, budget, keep, rule.threshold)
            else:
                pushes = np.full(size, -12)
            for arm in range(size):
                paid = min(abs(pushes[arm]), budget)
                if paid:
                    estimates[arm] = _pushed(samples, arm, cut, np.sign(pushes[arm]) * paid)
                    budget -= paid

        if rule.threshold < FAR:
            steady = 0
            for place, arm in enumerate(live):
                shown[arm] = estimate = estimates[place]
                if max(estimate - lowest[arm], highest[arm] - estimate) <= rule.threshold:
                    live[steady], estimates[steady], steady = arm, estimate, steady + 1
                lowest[arm], highest[arm] = min(lowest[arm], estimate), max(highest[arm], estimate)
            live, estimates = live[:steady], estimates[:steady]
        if live.size == 0:
            return rng.integers(0, law.means.size) + 1, drawn
        if keep == 0:
            return live[estimates.argmax()] + 1, drawn
        live = _best(live, estimates, min(keep, live.size))
