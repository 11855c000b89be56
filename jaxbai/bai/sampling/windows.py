"""One arm's trimmed mean under any edit, from order statistics, at a cost that is bounded in n.

Given how many samples lie below the adversary's value, those below and those above are two
independent samples of truncated normals. The trimmed mean reads a window of each, and some copies
of the value. Everything here is in standard units, and in float64 when JAX has it turned on.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtr, ndtri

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


def estimate(
    key: Array, mean: Array, sigma: Array, pulls: Array, trimmed: Array, count: Array, value: Array
) -> Array:
    """The trimmed mean of `pulls` normal samples, `count` of whose lowest have become `value`."""
    side = jnp.where(count < 0, -1, 1)  # editing the highest is the mirror image
    size, kept = jnp.abs(count), pulls - 2 * trimmed
    score = side * jnp.nan_to_num(((value - mean) / sigma).astype(float))
    tail, zero = ndtr(-jnp.abs(score)), jnp.zeros((), float)
    count_key, window_key = derive(key, jnp.arange(2))
    rare = jax.random.binomial(count_key, pulls, jnp.where(tail > 0, tail, 0), dtype=float)
    rare = rare.astype(pulls.dtype)
    under = jnp.where(score < 0, rare, pulls - rare)
    less, more = jnp.where(score < 0, tail, 1 - tail), jnp.where(score < 0, 1 - tail, tail)

    # In sorted order come the clean samples left under the value, its copies, then the rest.
    from_under = jnp.clip(under - size - trimmed, 0, kept)
    from_over = jnp.clip(pulls - trimmed - jnp.maximum(under, size), 0, kept)
    sums = jax.vmap(window_sum)(
        derive(window_key, jnp.arange(2)),
        Span(jnp.stack([zero, less]), jnp.stack([less, more]), jnp.stack([more, zero])),
        jnp.stack([trimmed + size, pulls - under - trimmed - from_over]),
        jnp.stack([from_under, from_over]),
        jnp.stack([under - size - trimmed - from_under, trimmed]),
    )
    clean = from_under + from_over
    noise = side * sigma * sums.sum() / kept
    return (mean * (clean / kept) + noise + value * ((kept - clean) / kept)).astype(mean.dtype)


def window_sum(key: Array, span: Span, before: Array, size: Array, after: Array) -> Array:
    """The sum of `size` consecutive order statistics of a sample from a span."""
    ends_key, inner_key = derive(key, jnp.arange(2))
    shapes = jnp.maximum(jnp.stack([before + 1, size - 1, after + 1]), 1).astype(float)
    spacings = jax.random.gamma(ends_key, shapes).at[1].multiply(size > 1)
    first, middle, last = span.inside * spacings / spacings.sum()
    window = Span(span.below + first, middle, span.above + last)
    low, high = window.quantile(jnp.array([0.0, 1.0]), jnp.array([1.0, 0.0]))

    inner = jnp.maximum(size - 2, 0)
    drawn = jnp.where(inner > DRAWN, 0, inner).astype(jnp.int32)

    def add_row(row: Array, total: Array) -> Array:
        index = row * _ROW + jnp.arange(_ROW, dtype=jnp.int32)
        share = to_uniform(bits(inner_key, index))
        return total + jnp.sum(window.quantile(share, 1 - share), where=index < drawn)

    total = lax.fori_loop(jnp.int32(0), (drawn + _ROW - 1) // _ROW, add_row, jnp.zeros_like(low))
    limit = inner * limit_mean(to_normal(bits(inner_key, 0, 1)), low, high, inner)
    ends = jnp.where(size > 0, low, 0) + jnp.where(size > 1, high, 0)
    return ends + jnp.where(inner > DRAWN, limit, total)


def limit_mean(score: Array, low: Array, high: Array, size: Array) -> Array:
    """The mean of `size` normal samples truncated to [low, high], at a standard normal score.

    This is the Cornish-Fisher expansion with skewness and kurtosis. Its error falls as 1/size², and
    past `DRAWN` samples it is below 6e-8 within four standard deviations: float32's resolution.
    """
    nodes, weights = np.polynomial.legendre.leggauss(32)
    centre, radius = (low + high) / 2, (high - low) / 2
    mass = weights * jax.nn.softmax(-((centre + radius * nodes) ** 2) / 2)
    mass /= mass.sum()
    mean = jnp.sum(mass * nodes)
    second, third, fourth = (jnp.sum(mass * (nodes - mean) ** power) for power in (2, 3, 4))
    size = jnp.maximum(size, 1).astype(float)
    skew, excess = third / second**1.5 / jnp.sqrt(size), (fourth / second**2 - 3) / size
    score = score.astype(float)
    bent = (
        score
        + skew * (score**2 - 1) / 6
        + excess * (score**3 - 3 * score) / 24
        - skew**2 * (2 * score**3 - 5 * score) / 36
    )
    return centre + radius * (mean + jnp.sqrt(second / size) * bent)
