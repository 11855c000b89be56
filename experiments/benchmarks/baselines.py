"""Algorithms 2 and 3 against the paper's two strategies, in NumPy and in Numba.

Both draw float32 samples for the live arms alone, and neither edits samples: a taken-over arm's
estimate is set directly. Arms are held best first. Each returns the trials' ranks and samples.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numba
import numpy as np

from jaxbai.bai import theory

FAR = np.float32(1e30)


class Cell(NamedTuple):
    """One game, with its exact floors and ceilings tabulated by the number of live arms."""

    means: np.ndarray
    sigma: np.float32
    threshold: np.float32
    pulls: int
    trimmed: int
    robust: bool
    aggressive: bool
    affordable: np.ndarray
    keep: np.ndarray  # 0 where Algorithm 3 stops


def tabulate(instance, learner: str, adversary: str, epsilon: float) -> Cell:
    """Work out a cell's constants. The benchmark does not time this."""
    size, robust = instance.means.size, learner == "robust-elimination"
    pulls = theory.pulls_per_arm(size, instance.gap)
    trimmed, share = pulls * 49 // 100, Fraction(str(epsilon))
    c = theory.exact_c(epsilon) if robust else 2
    live = range(size + 1)
    return Cell(
        instance.means.astype(np.float32),
        np.float32(instance.sigma),
        np.float32(instance.gap / 2),
        pulls,
        trimmed,
        robust,
        adversary == "aggressive",
        np.array([math.floor(share * pulls * s) // (trimmed + 1) for s in live]),
        np.array([math.ceil(c * math.floor(share * s * 100 / 49)) for s in live]),
    )


def with_numpy(cell: Cell, trials: int, rng: np.random.Generator) -> np.ndarray:
    """Vectorised over trials and arms, in batches that stay in cache."""
    batch = max(2**19 // (cell.means.size * cell.pulls), 1)
    sizes = [min(batch, trials - start) for start in range(0, trials, batch)]
    return np.concatenate([_numpy_batch(cell, size, rng) for size in sizes], axis=1)


def _numpy_batch(cell: Cell, trials: int, rng: np.random.Generator) -> np.ndarray:
    size, rows = cell.means.size, np.arange(trials)[:, None]
    arms = np.broadcast_to(np.arange(size), (trials, size))
    live, touched = np.ones(arms.shape, bool), np.zeros(arms.shape, bool)
    lowest = np.full(arms.shape, np.inf, np.float32)
    highest = -lowest
    result = np.zeros((2, trials), int)
    first = True
    while live.any():
        count = live.sum(1)
        result[1] += count * cell.pulls
        noise = rng.standard_normal((count.sum(), cell.pulls), np.float32)
        noise.sort()
        estimates = np.zeros(arms.shape, np.float32)
        estimates[live] = noise[:, cell.trimmed : cell.pulls - cell.trimmed].mean(1)
        estimates = cell.means[arms] + cell.sigma * estimates

        if cell.aggressive and first:
            taken = arms >= size - cell.affordable[size]
            estimates = np.where(taken, FAR * (arms + 1).astype(np.float32), estimates)
        else:
            wanted = live & ~touched if cell.aggressive else live
            taken = wanted & (wanted.cumsum(1) <= cell.affordable[count][:, None])
            estimates[taken] = -FAR
        if not cell.robust:
            shortlist = max(cell.keep[size], 1)
            best = np.argpartition(-estimates, shortlist - 1)
            result[0] = best[rows[:, 0], rng.integers(shortlist, size=trials)] + 1
            break

        steady = live & (np.maximum(estimates - lowest, highest - estimates) <= cell.threshold)
        keep = cell.keep[count]
        order = np.argsort(np.where(steady, -estimates, np.inf))[:, : max(keep.max(), 1)]
        ending = (count > 0) & ((keep == 0) | ~steady.any(1))
        found = np.where(
            steady.any(1), arms[rows[:, 0], order[:, 0]], rng.integers(size, size=trials)
        )
        result[0, ending] = found[ending] + 1
        stays = steady[rows, order] & (np.arange(order.shape[1]) < keep[:, None])
        by_rank = np.argsort(order)
        order, live = order[rows, by_rank], stays[rows, by_rank]
        arms, touched, estimates = (
            arms[rows, order],
            (touched | taken)[rows, order],
            estimates[rows, order],
        )
        lowest = np.minimum(lowest[rows, order], estimates)
        highest = np.maximum(highest[rows, order], estimates)
        first = False
    return result


@numba.njit
def _network(size):
    """The comparisons of Batcher's odd-even merge sort."""
    pairs, run = [], 1
    while run < size:
        reach = run
        while reach:
            for base in range(reach % run, size - reach, 2 * reach):
                for i in range(base, min(base + reach, size - reach)):
                    if i ^ (i + reach) < 2 * run:
                        pairs.append((i, i + reach))
            reach //= 2
        run *= 2
    return np.array(pairs)


@numba.njit(fastmath=True)
def _normals(rng, out):
    for i in range(out.size):
        out[i] = rng.standard_normal(dtype=np.float32)


@numba.njit(fastmath=True)
def _draw(rng, out):
    """Called on slices, that loop compiles to 2.5 ns a draw. Called directly, it can take 14."""
    for start in range(0, out.size, 4096):
        _normals(rng, out[start : start + 4096])


@numba.njit(fastmath=True)
def _trimmed_noise(rng, out, pulls, trimmed, network):
    """Sorts 64 arms at once in vector registers, over ten times faster than Numba's own sort."""
    for start in range(0, out.size, 64):
        arms = min(64, out.size - start)
        noise = np.empty((pulls, arms), np.float32)
        _draw(rng, noise.ravel())
        for pair in range(len(network)):
            low, high = noise[network[pair, 0]], noise[network[pair, 1]]
            for arm in range(arms):
                a, b = low[arm], high[arm]
                low[arm] = a if a < b else b
                high[arm] = b if a < b else a
        for arm in range(arms):
            total = np.float32(0)
            for i in range(trimmed, pulls - trimmed):
                total += noise[i, arm]
            out[start + arm] = total / (pulls - 2 * trimmed)


@numba.njit
def with_numba(cell, trials, rng):
    """A compiled loop over trials, stages and arms."""
    size, network = cell.means.size, _network(cell.pulls)
    result, noise = np.zeros((2, trials), np.int64), np.empty(size, np.float32)
    estimates, lowest, highest = np.empty((3, size), np.float32)
    for trial in range(trials):
        live, touched = np.arange(size), np.zeros(size, np.bool_)
        lowest[:], highest[:] = np.inf, -np.inf
        first = True
        while True:
            count, left, steady = live.size, cell.affordable[live.size], 0
            result[1, trial] += count * cell.pulls
            _trimmed_noise(rng, noise[:count], cell.pulls, cell.trimmed, network)
            for place, arm in enumerate(live):
                estimate = cell.means[arm] + cell.sigma * noise[place]
                if cell.aggressive and first:
                    if arm >= size - left:
                        estimate, touched[arm] = FAR * (arm + 1), True
                elif left and not (cell.aggressive and touched[arm]):
                    estimate, touched[arm], left = -FAR, True, left - 1
                if max(estimate - lowest[arm], highest[arm] - estimate) <= cell.threshold:
                    lowest[arm], highest[arm] = (
                        min(lowest[arm], estimate),
                        max(highest[arm], estimate),
                    )
                    live[steady], estimates[steady] = arm, -estimate
                    steady += 1
            if steady == 0:
                result[0, trial] = rng.integers(0, size) + 1
                break
            keep = min(max(cell.keep[count], 1), steady)
            cut = np.partition(estimates[:steady], keep - 1)[keep - 1]
            live = live[:steady][estimates[:steady] <= cut][:keep]
            if not cell.robust or cell.keep[count] == 0:
                result[0, trial] = live[rng.integers(0, live.size)] + 1
                break
            first = False
    return result
