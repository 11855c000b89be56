"""The rest of the best-arm learners as Numba loops, on Gaussian arms with no adversary.

Each draws every float32 sample of the arms that it pulls, in blocks, and plays the same stages as
jaxbai. Arms are held best first. Each returns one trial's rank and samples.
"""

import numba
import numpy as np
from baselines import _draw, _trimmed_noise

BLOCK = 4096  # samples drawn at a time, so that they stay in cache
jit = numba.njit(fastmath=True)


@jit
def _noise_sum(rng, block, pulls):
    total = 0.0
    for start in range(0, pulls, BLOCK):
        part = block[: min(BLOCK, pulls - start)]
        _draw(rng, part)
        total += part.sum()
    return total


@jit
def _sums(rng, block, pulls, out):
    """The noise sums of `out.size` arms."""
    if pulls == 1:
        _draw(rng, out)
    else:
        for arm in range(out.size):
            out[arm] = _noise_sum(rng, block, pulls)


@jit
def _select(values, place):
    """Wirth's selection, in place."""
    low, high = 0, values.size - 1
    while low < high:
        pivot, i, j = values[place], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < place else low), (j if place < i else high)
    return values[place]


@jit
def _best(live, scores, keep):
    if keep == live.size - 1:
        return np.delete(live, scores.argmin())
    cut = _select(scores.copy(), live.size - keep)
    return live[scores >= cut][:keep]


@jit
def _radius(radius, rounds, own):
    return radius.scale * np.sqrt((radius.offset + radius.power * np.log(rounds)) / own)


@jit
def _pace(pace, rounds):
    return min(max(int(rounds * pace.growth + 1e-9), 1), pace.longest)


@jit
def successive_elimination(rng, block, means, sigma, radius, pace):
    live, totals = np.arange(means.size), np.zeros(means.size)
    noise = np.empty(means.size, np.float32)
    size, rounds, samples = means.size, 0, 0
    while size > 1:
        pulls = _pace(pace, rounds)
        rounds, samples = rounds + pulls, samples + pulls * size
        _sums(rng, block, pulls, noise[:size])
        for i in range(size):
            totals[i] += means[live[i]] * pulls + sigma * noise[i]
        bar, kept = totals[:size].max() - 2 * rounds * _radius(radius, rounds, rounds), 0
        for i in range(size):
            if totals[i] >= bar:
                live[kept], totals[kept], kept = live[i], totals[i], kept + 1
        size = kept
    return live[0] + 1, samples


@jit
def lucb(rng, block, means, sigma, radius, pace):
    noise = np.empty(means.size, np.float32)
    _draw(rng, noise)
    estimates, pulls = means + sigma * noise, np.ones(means.size, np.int64)
    roots, rounds, samples = np.ones(means.size, np.float32), 1, means.size
    while True:
        width, leader = np.float32(_radius(radius, rounds, 1)), estimates.argmax()
        rival, upper = 0, -1e30
        for arm in range(means.size):
            if estimates[arm] + width * roots[arm] > upper and arm != leader:
                rival, upper = arm, estimates[arm] + width * roots[arm]
        if upper <= estimates[leader] - width * roots[leader]:
            return leader + 1, samples
        more = _pace(pace, min(pulls[leader], pulls[rival]))
        for arm in (leader, rival):
            pulls[arm] += more
            gain = (means[arm] - estimates[arm]) * more + sigma * _noise_sum(rng, block, more)
            estimates[arm] += gain / pulls[arm]
            roots[arm] = 1 / np.sqrt(pulls[arm])
        rounds, samples = rounds + more, samples + 2 * more


@jit
def in_phases(rng, block, means, sigma, pulls, kept, pooled):
    """Sequential halving, or with `pooled` sums, successive rejects."""
    live, totals, samples = np.arange(means.size), np.zeros(means.size, np.float32), 0
    noise = np.empty(means.size, np.float32)
    for stage in range(pulls.size):
        samples += pulls[stage] * live.size
        scores = noise[: live.size]
        _sums(rng, block, pulls[stage], scores)
        for i, arm in enumerate(live):
            totals[arm] = totals[arm] * pooled + means[arm] * pulls[stage] + sigma * scores[i]
            scores[i] = totals[arm]
        live = _best(live, scores, kept[stage])
    return live[0] + 1, samples


@jit
def _uniform(rng, out):
    for i in range(out.size):
        out[i] = rng.random(dtype=np.float32)


@jit
def pss(rng, block, means, sigma, pulls, kept, low):
    live, picks = np.arange(means.size), np.empty(BLOCK, np.float32)
    for keep in kept:
        totals, shifted = np.zeros(live.size), means[live] - low
        for start in range(0, pulls, BLOCK):
            size = min(BLOCK, pulls - start)
            _draw(rng, block[:size])
            _uniform(rng, picks[:size])
            for i in range(size):
                place = int(picks[i] * live.size)
                totals[place] += shifted[place] + sigma * block[i]
        live = _best(live, totals, keep)
    return live[0] + 1, pulls * kept.size


@jit
def exp3(rng, block, means, sigma, gamma, low, span, stages, pulls):
    """Only the weights that change are raised anew, and they are rescaled only when large."""
    size = means.size
    logs, weights, totals, counts = np.zeros(size), np.ones(size), np.zeros(size), np.zeros(size)
    edges, points, picks = np.empty(size), np.empty(pulls, np.float32), np.empty(pulls, np.int64)
    for _ in range(stages):
        share, edge = (1 - gamma) / weights.sum(), 0.0
        for arm in range(size):
            edge += share * weights[arm] + gamma / size
            edges[arm] = edge
        _uniform(rng, points)
        _draw(rng, block[:pulls])
        for i in range(pulls):
            arm, width = 0, size
            while width > 1:  # a binary search with no branch
                half = width // 2
                arm, width = arm + half * (edges[arm + half - 1] <= points[i]), width - half
            reward, picks[i] = means[arm] + sigma * block[i] - low, arm
            totals[arm], counts[arm] = totals[arm] + reward, counts[arm] + 1
            logs[arm] += reward / span * gamma / (size * share * weights[arm] + gamma)
        for arm in picks:
            weights[arm] = np.exp(logs[arm])
        if share < 1e-100:
            logs -= logs.max()
            weights = np.exp(logs)
    return (totals / np.maximum(counts, 1e-9)).argmax() + 1, stages * pulls


@jit
def _push(heap, size, value):
    while size and heap[(size - 1) // 2] > value:
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = value


@jit
def _pop(heap, size):
    least, value, place = heap[0], heap[size - 1], 0
    while 2 * place + 2 < size:
        child = 2 * place + 1 + int(heap[2 * place + 2] < heap[2 * place + 1])
        if heap[child] >= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value
    return least


@jit
def _split(lower, upper, state, values, wanted):
    """Add values to two heaps, and leave `wanted` in the lower. The state is sizes and its sum."""
    below, above, total = int(state[0]), int(state[1]), state[2]
    for value in values:
        if above and value < upper[0]:
            _push(lower, below, -value)
            below, total = below + 1, total + value
        else:
            _push(upper, above, value)
            above += 1
    while below > wanted:
        value = -_pop(lower, below)
        _push(upper, above, value)
        below, above, total = below - 1, above + 1, total - value
    while below < wanted:
        value = _pop(upper, above)
        _push(lower, below, -value)
        below, above, total = below + 1, above - 1, total + value
    state[0], state[1], state[2] = below, above, total


@jit
def _trimmed(pulls, trim):
    return min(int(trim * pulls + 1e-9), (pulls - 1) // 2)


@jit
def robust_race(rng, block, means, sigma, race, trim, first, heaps):
    """SE-CBAI and median elimination: selection for the warm-up, then heaps for its survivors."""
    rounds, pulls, median = race.opening, first.shape[1], trim == 0.5
    cut, estimates = _trimmed(pulls, trim), np.empty(means.size)
    for arm in range(means.size):
        _draw(rng, first[arm])
        _select(first[arm], cut)
        _select(first[arm, cut:], pulls - 2 * cut - 1)
        estimates[arm] = means[arm] + sigma * first[arm, cut : pulls - cut].mean()
    live = np.flatnonzero(estimates >= estimates.max() - 2 * _radius(race.radius, rounds, rounds))
    arms, samples = live.copy(), pulls * means.size
    states, live = np.zeros((live.size, 2, 3)), np.arange(live.size)

    def add(row, values, pulls):
        cut = _trimmed(pulls, trim)
        lower, upper = heaps[row, 0], heaps[row, 1]
        _split(lower, upper, states[row, 0], values, pulls // 2 if median else cut)
        if median:
            return upper[0] if pulls % 2 else (upper[0] - lower[0]) / 2
        _split(heaps[row, 2], heaps[row, 3], states[row, 1], values, pulls - cut)
        return (states[row, 1, 2] - states[row, 0, 2]) / (pulls - 2 * cut)

    if live.size > 1:
        for row in live:
            ordered, state = first[arms[row]], states[row]
            for side, edge in enumerate((pulls // 2 if median else cut, pulls - cut)):
                if side == 0 or not median:
                    _select(ordered, edge)
                    state[side, 0], state[side, 1] = edge, pulls - edge
                    state[side, 2] = ordered[:edge].sum()
                    for i in range(edge):
                        _push(heaps[row, 2 * side], i, -ordered[i])
                    for i in range(pulls - edge):
                        _push(heaps[row, 2 * side + 1], i, ordered[edge + i])
    while live.size > 1:
        rounds += _pace(race.pace, rounds)
        due = rounds * race.per_round + race.extra[min(rounds, race.extra.size - 1)]
        for row in live:
            _draw(rng, block[: due - pulls])
            estimates[row] = means[arms[row]] + sigma * add(row, block[: due - pulls], due)
        samples, pulls = samples + (due - pulls) * live.size, due
        scores = estimates[live]
        live = live[scores >= scores.max() - 2 * _radius(race.radius, rounds, rounds)]
    return arms[live[0]] + 1, samples


@jit
def _estimates(rng, block, out, pulls, trimmed, network):
    """Trimmed means of noise: by a sorting network for few pulls, and otherwise by selection."""
    if network.size:
        _trimmed_noise(rng, out, pulls, trimmed, network)
        return
    for arm in range(out.size):
        _draw(rng, block[:pulls])
        _select(block[:pulls], trimmed)
        _select(block[trimmed:pulls], pulls - 2 * trimmed - 1)
        out[arm] = block[trimmed : pulls - trimmed].mean()


@jit
def knockout(rng, block, means, sigma, pulls, trimmed, network, group):
    """With no adversary every stage's noise can be drawn at once, which is much faster."""
    order, stages = rng.permutation(means.size), -(-(means.size - 1) // (group - 1))
    noise = np.empty(means.size - 1 + stages, np.float32)
    _estimates(rng, block, noise, pulls, trimmed, network)
    winner, used = order[0], 0
    for start in range(1, means.size, group - 1):
        best, used = means[winner] + sigma * noise[used], used + 1
        for arm in order[start : start + group - 1]:
            if means[arm] + sigma * noise[used] > best:
                winner, best = arm, means[arm] + sigma * noise[used]
            used += 1
    return winner + 1, used * pulls


@jit
def random_subset(rng, block, means, sigma, pulls, trimmed, network, sizes, threshold, keep):
    live, samples, noise = np.arange(means.size), 0, np.empty(means.size, np.float32)
    lowest, highest = np.full(means.size, 1e30), np.full(means.size, -1e30)
    while True:
        size, first, samples = live.size, samples == 0, samples + live.size * pulls
        _estimates(rng, block, noise[:size], pulls, trimmed, network)
        scores = means[live] + sigma * noise[:size]
        steady = np.maximum(scores - lowest[live], highest[live] - scores) <= threshold
        lowest[live] = np.minimum(lowest[live], scores)
        highest[live] = np.maximum(highest[live], scores)
        live, scores = live[steady], scores[steady]
        if live.size == 0:
            return rng.integers(0, means.size) + 1, samples
        if keep[size] == 0:
            return live[scores.argmax()] + 1, samples
        live = _best(live, scores, min(sizes[0] if first else keep[size], live.size))
        if first:
            live = rng.permutation(live)[: sizes[1]]


def batched(trial):
    """A compiled loop over trials, which returns their mean rank and samples."""

    @numba.njit
    def loop(rng, trials, *constants):
        block, total = np.empty(2**21, np.float32), np.zeros(2)
        for _ in range(trials):
            rank, samples = trial(rng, block, *constants)
            total[0], total[1] = total[0] + rank, total[1] + samples
        return total / trials

    return loop
