"""WIWR, RUCB and Versatile-DB on soft choices and real counts.

`select` takes [2, K] Gumbel noise. It returns [K, K] weights on the left and right arm, and how far
each pair could have been chosen. `update` is told that pair, and what every pair would have shown.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai import dueling
from jaxbai.attack import soft
from jaxbai.dueling.learners.versatile import normalise
from jaxbai.dueling.protocol import Problem


class Versatile(NamedTuple):
    """Its state is the [2, K] losses, the normalisers' depths, and the [2, K] weights."""

    hard: dueling.Versatile
    temperature: ArrayLike

    def init(self, key: Array, problem: Problem) -> Any:
        return tuple(self.hard.init(key, problem))

    def select(self, noise: Array, state: Any, time: Array) -> tuple[Array, ArrayLike]:
        return jnp.outer(*soft.choose(noise, state[2], self.temperature)), 1

    def update(self, state: Any, pair: Array, shown: Array, time: Array) -> Any:
        losses, depth, weights = state
        losses += jnp.stack([(pair * (1 - shown)).sum(1), (pair * shown).sum(0)]) / weights
        scaled = (losses - losses.min(1, keepdims=True)) / jnp.sqrt(time + 1.0)
        depth = normalise(*lax.stop_gradient((scaled, depth)))[0]
        for _ in range(2):  # Newton's steps at the root carry its gradient
            roots = 1 / (scaled + depth[:, None])
            depth += ((roots**2).sum(1) - 1) / (2 * (roots**3).sum(1))
        return losses, depth, (scaled + depth[:, None]) ** -2


class Rucb(NamedTuple):
    """Its state is the [K, K] wins, and the [K] weights of the set B."""

    hard: dueling.Rucb
    temperature: ArrayLike

    def init(self, key: Array, problem: Problem) -> Any:
        return jnp.zeros((problem.num_arms, problem.num_arms)), jnp.zeros(problem.num_arms)

    def _standing(self, state: Any, time: Array) -> tuple[Array, Array, Array]:
        """The upper bounds in tenths above 1/2, the candidates, and B."""
        wins, best = state
        played, same = wins + wins.T, jnp.eye(len(wins), dtype=bool)
        some, known = jnp.maximum(played, 1), jnp.minimum(played, 1)
        bounds = wins / some + jnp.sqrt(self.hard.alpha * jnp.log(time + 1e-3) / some)
        bounds = 10 * jnp.where(same, 0, known * bounds + (1 - known) * 2 - 0.5)
        candidates = jnp.where(same, 1, jax.nn.sigmoid(bounds / self.temperature)).prod(1)
        alone = jnp.where(same, 1, 1 - candidates).prod(1)
        return bounds, candidates, candidates * (best + alone - best * alone)

    def select(self, noise: Array, state: Any, time: Array) -> tuple[Array, ArrayLike]:
        bounds, candidates, best = self._standing(state, time)
        candidates += (1 - candidates).prod()
        others = candidates - best
        chances = best + others / jnp.maximum(others.sum(), 1)
        left = soft.choose(noise[0], chances, self.temperature)
        lots = 0.1 * jnp.sqrt(self.temperature) * noise[1]  # they fade, and then only break ties
        right = jax.nn.softmax((bounds.T + lots) / self.temperature)
        hoped = 2 * jax.nn.sigmoid((bounds.T - bounds.max(0)[:, None]) / self.temperature)
        hoped *= candidates[:, None]
        return left[:, None] * right, hoped + hoped.T - hoped * hoped.T

    def update(self, state: Any, pair: Array, shown: Array, time: Array) -> Any:
        wins = state[0] + (pair + pair.T) * shown * (1 - jnp.eye(len(pair)))
        return wins, self._standing(state, time)[2]


class _Epoch(NamedTuple):
    precision: Array
    end: Array  # a real number: a duel may be shared between two epochs
    gaps: Array  # [K]
    anchored: Array  # [K]
    points: Array  # [K, K] for each left arm and anchor: 1 for a win, and 1/2 for a self-duel


class Wiwr(NamedTuple):
    """Its state is the [K] weights of the anchor, the [K, K] leads, the epoch, and λ."""

    hard: dueling.Wiwr
    temperature: ArrayLike

    def init(self, key: Array, problem: Problem) -> Any:
        hard = lax.stop_gradient(self.hard).init(key, problem)
        exploration = self.hard.exploration_for(problem)
        anchor, none = jax.nn.one_hot(hard.anchor, problem.num_arms), 0.0 * hard.gained
        epoch = self._begin(hard.epoch.precision, hard.epoch.gaps, exploration, 0)
        return anchor, none, epoch, exploration

    def _begin(self, precision: Array, gaps: Array, exploration: Array, start: ArrayLike) -> _Epoch:
        length = soft.ceil(jnp.sum(exploration / gaps**2), 10 * self.temperature)
        return _Epoch(precision, length + start, gaps, 0 * gaps, jnp.zeros((gaps.size, gaps.size)))

    def _following(self, epoch: _Epoch, exploration: Array) -> _Epoch:
        planned, same = exploration / epoch.gaps**2, jnp.eye(epoch.gaps.size, dtype=bool)
        shares = epoch.anchored / planned.sum()
        main = jax.nn.sigmoid((shares - 0.5) * 10 / self.temperature)
        main /= jnp.maximum(main.sum(), 1)
        against = jnp.where(same, 0.5, epoch.points / planned[:, None] / jnp.maximum(shares, 0.25))
        chances = (against * main).sum(1) + (1 - main.sum()) * epoch.points.sum(1) / planned
        gaps = jnp.maximum(epoch.precision, 0.5 - chances - epoch.gaps / 8)
        gaps -= jax.nn.softmax(-10 * gaps / self.temperature) * (gaps - epoch.precision)
        return self._begin(epoch.precision / 2, gaps, exploration, epoch.end)

    def select(self, noise: Array, state: Any, time: Array) -> tuple[Array, ArrayLike]:
        anchor, _, epoch, exploration = state
        inside = jnp.clip(epoch.end - time + 1, 0, 1)
        old, new = (
            e.gaps**-2 / jnp.sum(e.gaps**-2) for e in (epoch, self._following(epoch, exploration))
        )
        left = soft.choose(noise[0], inside * old + (1 - inside) * new, self.temperature)
        return jnp.outer(left, anchor), 1

    def update(self, state: Any, pair: Array, shown: Array, time: Array) -> Any:
        _, lead, epoch, exploration = state
        gain = pair * (2 * shown - 1)
        lead += gain - gain.T
        ahead = pair * jax.nn.sigmoid((lead - 0.5) / self.temperature)
        anchor = ahead.sum(1) + (pair - ahead).sum(0)
        points = pair * jnp.where(jnp.eye(len(pair), dtype=bool), 0.5, shown)

        def count(epoch: _Epoch, share: Array) -> _Epoch:
            anchored = epoch.anchored + share * pair.sum(0)
            return epoch._replace(anchored=anchored, points=epoch.points + share * points)

        inside = jnp.clip(epoch.end - time + 1, 0, 1)
        old = count(epoch, inside)
        new = count(self._following(old, exploration), 1 - inside)
        epoch = jax.tree.map(lambda *both: jnp.where(time >= old.end, *both), new, old)
        return anchor / anchor.sum(), lead, epoch, exploration


RELAXED: dict[type, Any] = {dueling.Wiwr: Wiwr, dueling.Rucb: Rucb, dueling.Versatile: Versatile}
