"""One arm's trimmed mean under any edit, from order statistics, at a cost that is bounded in n.

Given how many samples lie below the adversary's value, those below and those above are two
independent samples of truncated normals. The trimmed mean reads a window of each, and some copies
of the value. Other continuous rewards are a rising function of a normal score, their `bend`.
Everything here is in standard units, and in float64 when JAX has it turned on.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtr, ndtri

from jaxbai.bai.rewards import Bend, Normal
from jaxbai.bai.sampling.request import Arm
from jaxbai.core.binomial import beta, binomial
from jaxbai.core.draws import bits, derive, to_normal, to_uniform

DRAWN = 2048  # up to this many samples inside a window are drawn; more go by the limit law
_ROW = 16


class Span(NamedTuple):
    """A stretch of the normal law by its three probabilities, so that both tails stay precise."""

    below: Array
    inside: Array
    above: Array

    def quantile(self, share: Array, rest: Array) -> Array:
        """The point with `share` of the stretch below it and `rest` above."""
        lower, upper = self.below + self.inside * share, self.above + self.inside * rest
        score = ndtri(jnp.maximum(jnp.minimum(lower, upper), 1e-37))
        return jnp.where(lower < upper, score, -score)

    @property
    def ends(self) -> Array:
        return self.quantile(jnp.array([0.0, 1.0]), jnp.array([1.0, 0.0]))


def estimate(
    key: Array, rewards: Normal, arm: Arm, count: Array, value: Array, blind: bool = False
) -> Array:
    """The trimmed mean, when `count` of the lowest samples, or if `blind` of any, are `value`."""
    mean, number, _, pulls, trimmed = arm
    sigma = rewards.scale(number)
    side = jnp.where(count < 0, -1, 1)  # editing the highest is the mirror image
    size, kept = jnp.abs(count), pulls - 2 * trimmed
    drawn, removed = (pulls - size, jnp.zeros_like(size)) if blind else (pulls, size)
    score = side * rewards.unbend(number, jnp.nan_to_num(((value - mean) / sigma).astype(float)))
    score = jnp.where(size > 0, score, jnp.inf)
    tail, zero = ndtr(-jnp.abs(score)), jnp.zeros((), float)
    count_key, window_key = derive(key, jnp.arange(2))
    rare = binomial(count_key, drawn, tail).astype(pulls.dtype)
    under = jnp.where(score < 0, rare, drawn - rare)
    less, more = jnp.where(score < 0, tail, 1 - tail), jnp.where(score < 0, 1 - tail, tail)

    # In sorted order come the clean samples left under the value, its copies, then the rest.
    from_under = jnp.clip(under - removed - trimmed, 0, kept)
    from_over = jnp.clip(drawn - trimmed - jnp.maximum(under, removed), 0, kept)

    own = rewards.bend(number)

    def bend(score: Array) -> Array:
        return own(side * score)

    sums = jax.vmap(functools.partial(window_sum, bend, type(rewards) is not Normal))(
        derive(window_key, jnp.arange(2)),
        Span(jnp.stack([zero, less]), jnp.stack([less, more]), jnp.stack([more, zero])),
        jnp.stack([trimmed + removed, drawn - under - trimmed - from_over]),
        jnp.stack([from_under, from_over]),
        jnp.stack([under - removed - trimmed - from_under, trimmed]),
    )
    clean = from_under + from_over
    noise = sigma * sums.sum() / kept
    return (mean * (clean / kept) + noise + value * ((kept - clean) / kept)).astype(mean.dtype)


def window_sum(
    bend: Bend, heavy: bool, key: Array, span: Span, before: Array, size: Array, after: Array
) -> Array:
    """The sum of `size` consecutive order statistics of a sample from a span.

    With `heavy` tails, a few samples at each end can outweigh the rest, so those are always drawn.
    """
    ends_key, inner_key = derive(key, jnp.arange(2))
    window = _between(ends_key, span, before, size, after)
    inner = jnp.maximum(size - 2, 0)
    total = _ends(window, size, bend)
    wide = inner > DRAWN * (1 + heavy)
    if heavy:
        tails = jnp.where(wide, jnp.clip(DRAWN // 2 - jnp.stack([before, after]), 0, DRAWN), 0)
        outer = window
        core = _between(derive(ends_key, 0, 1), outer, tails[0], inner - tails.sum(), tails[1])
        total += jnp.where(wide, _ends(core, inner, bend), 0)
        # What lies under the core is drawn, or all of a narrow window, and then what lies over it.
        lower, upper = core.below - outer.below, core.above - outer.above
        spans = Span(
            jnp.stack([outer.below, core.below + core.inside]),
            jnp.stack([jnp.where(wide, lower, outer.inside), upper]),
            jnp.stack([jnp.where(wide, core.above + core.inside, outer.above), outer.above]),
        )
        sizes = jnp.stack([jnp.where(wide, tails[0], inner), tails[1]])
        keys = derive(inner_key, jnp.arange(2), 2)
        total += jax.vmap(functools.partial(_drawn_sum, bend))(keys, spans, sizes).sum()
        window, inner = core, inner - tails.sum() - 2
    else:
        total += _drawn_sum(bend, inner_key, window, jnp.where(wide, 0, inner))
    score, (low, high) = to_normal(bits(inner_key, 0, 1)), window.ends
    return total + jnp.where(wide, inner * limit_mean(score, low, high, inner, bend), 0)


def _between(key: Array, span: Span, before: Array, size: Array, after: Array) -> Span:
    """The stretch from the first to the last of `size` consecutive order statistics."""
    before, gaps, after = (jnp.maximum(x, 1) for x in (before + 1, size - 1, after + 1))
    gaps = jnp.where(size > 1, gaps, 0)
    # The nearer end is drawn first, so that a tail's small share keeps its digits.
    near, far = jnp.minimum(before, after), jnp.maximum(before, after)
    first, second = beta(key, jnp.stack([near, far]), jnp.maximum(jnp.stack([gaps + far, gaps]), 1))
    second = (1 - first) * jnp.where(size > 1, second, 1)
    low, high = jnp.where(before <= after, first, second), jnp.where(before <= after, second, first)
    inside = span.inside * jnp.maximum(1 - first - second, 0)
    return Span(span.below + span.inside * low, inside, span.above + span.inside * high)


def _ends(window: Span, size: Array, bend: Bend) -> Array:
    return jnp.sum(bend(window.ends), where=size > jnp.arange(2))


def _drawn_sum(bend: Bend, key: Array, span: Span, size: Array) -> Array:
    def add_row(row: Array, total: Array) -> Array:
        index = row * _ROW + jnp.arange(_ROW, dtype=jnp.int32)
        share = to_uniform(bits(key, index))
        return total + jnp.sum(bend(span.quantile(share, 1 - share)), where=index < size)

    rows = ((size + _ROW - 1) // _ROW).astype(jnp.int32)
    return lax.fori_loop(jnp.int32(0), rows, add_row, jnp.zeros_like(span.inside))


def limit_mean(score: Array, low: Array, high: Array, size: Array, bend: Bend) -> Array:
    """The mean of `size` bent normal samples truncated to [low, high], at a standard normal score.

    This is the Cornish-Fisher expansion with skewness and kurtosis. Its error falls as 1/size², and
    past `DRAWN` normal samples it is below 6e-8 within four standard deviations.
    """
    nodes, weights = np.polynomial.legendre.leggauss(32)
    points = (low + high) / 2 + (high - low) / 2 * nodes
    mass = weights * jax.nn.softmax(-(points**2) / 2)
    mass /= mass.sum()
    values = bend(points)
    mean = jnp.sum(mass * values)
    spread = jnp.sqrt(jnp.sum(mass * (values - mean) ** 2))
    standard = jnp.where(spread > 0, (values - mean) / spread, 0)
    third, fourth = (jnp.sum(mass * standard**power) for power in (3, 4))
    size = jnp.maximum(size, 1).astype(float)
    skew, excess = third / jnp.sqrt(size), (fourth - 3) / size
    score = score.astype(float)
    bent = (
        score
        + skew * (score**2 - 1) / 6
        + excess * (score**3 - 3 * score) / 24
        - skew**2 * (2 * score**3 - 5 * score) / 36
    )
    return mean + spread / jnp.sqrt(size) * bent
