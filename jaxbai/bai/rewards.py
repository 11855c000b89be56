"""The laws of rewards. Each holds every arm's parameters, and `arm` is a rank less one.

A `sampler` maps random words onto rewards in order, so sorted words are sorted rewards. It looks
its arms up once, outside any loop that calls it. `trimmed` and `steepness` run on the host.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import special

from jaxbai.core.compiling import settle
from jaxbai.core.draws import to_normals
from jaxbai.core.records import record

MEDIAN = 0.5 - 1e-9  # the trim that stands for a median on the host
_FARTHEST = 8.5  # a normal score that 1e12 samples do not reach
COMPARED = 8  # up to this many values of a table, comparing with each is quicker than a search

Sampler = Callable[[Array], Array]  # from words to rewards
Bend = Callable[[Array], Array]  # from normal scores to noise


def _of(values: Any, arm: Array) -> Array:
    """An arm's entry, or the one that all arms share."""
    return values.at[arm].get(mode="clip") if values.ndim else values


@record
class Normal:
    """Gaussian rewards. Its subclasses bend a normal score into other noise of variance 1."""

    sigma: Any  # one standard deviation, or [K]

    support = (-np.inf, np.inf)

    def scale(self, arm: Array) -> Array:
        return _of(self.sigma, arm)

    def origin(self, mean: Array) -> Array:
        """A point near the arm's rewards, from which long sums are taken."""
        return mean

    def sampler(self, arm: Array, mean: Array) -> Sampler:
        scale, bend = self.scale(arm), self.bend(arm)
        return lambda words: mean + scale * bend(to_normals(words))

    def bend(self, arm: Array) -> Bend:
        return lambda score: score

    def unbend(self, arm: Array, noise: Array) -> Array:
        return noise

    def _noise(self, score: np.ndarray) -> np.ndarray:
        """`bend` on the host: [n] scores give [n] or [K, n]."""
        return score

    def trimmed(self, means: np.ndarray, trim: float) -> tuple[np.ndarray, np.ndarray]:
        """Each arm's trimmed mean in the long run, and √n times its standard error."""
        if trim == 0:
            return means, np.broadcast_to(self.sigma, means.shape)
        nodes, weights = _nodes()
        edge = -special.ndtri(trim)
        mass = weights * np.exp(-((edge * nodes) ** 2) / 2)
        noise, inside = self._noise(edge * np.array([-1, *nodes, 1])), 1 - 2 * trim
        mass = np.array([trim, *(inside * mass / mass.sum()), trim])
        centre, spread = _summarise(noise, mass, np.array([0, *mass[1:-1], 0]))
        return means + self.sigma * centre, np.broadcast_to(self.sigma * spread, means.shape)

    def steepness(self, reach: float) -> float:
        """The largest slope of any arm's quantile function within `reach` of the median."""
        shares = 0.5 + reach * np.array([-1, -0.9999, 0.9999, 1])
        slopes = np.diff(self._noise(special.ndtri(shares))) / np.diff(shares)
        return float((self.sigma * slopes.max(-1)).max())


@record
class Student(Normal):
    """Student's t, scaled to a standard deviation of `sigma`."""

    df: Any
    series: Any  # Chebyshev coefficients of asinh(t / √df) / z over |z|, for the normal score z

    @staticmethod
    def fit(sigma: Any, df: float) -> "Student":
        def ratio(x: np.ndarray) -> np.ndarray:
            score = (x + 1) * _FARTHEST / 2
            return np.arcsinh(-special.stdtrit(df, special.ndtr(-score)) / df**0.5) / score

        return Student(sigma, np.float64(df), np.polynomial.chebyshev.chebinterpolate(ratio, 23))

    def bend(self, arm: Array) -> Bend:
        return self._bent

    def _bent(self, score: Array) -> Array:
        x = jnp.minimum(jnp.abs(score) * (2 / _FARTHEST) - 1, 1)
        first, *rest = self.series.astype(score.dtype)
        near = far = jnp.zeros_like(x)
        for coefficient in reversed(rest):  # Clenshaw's recurrence
            near, far = 2 * x * near - far + coefficient, near
        return jnp.sqrt(self.df - 2).astype(x.dtype) * jnp.sinh(score * (x * near - far + first))

    def unbend(self, arm: Array, noise: Array) -> Array:
        def halve(_: Array, at: tuple[Array, Array]) -> tuple[Array, Array]:
            score, step = at
            return jnp.where(self._bent(score) < noise, score + step, score - step), step / 2

        zero = jnp.zeros_like(noise)
        return lax.fori_loop(0, 40, halve, (zero, zero + _FARTHEST))[0]

    def _noise(self, score: np.ndarray) -> np.ndarray:
        return special.stdtrit(self.df, special.ndtr(score)) * np.sqrt(1 - 2 / self.df)


@record
class Skewed(Normal):
    """Log-normal rewards with a standard deviation of `sigma`."""

    shape: Any  # [K] the standard deviation of a reward's logarithm

    support = (0.0, np.inf)

    def bend(self, arm: Array) -> Bend:
        shape = _of(self.shape, arm)
        scale = lax.rsqrt(jnp.expm1(shape**2))
        return lambda score: jnp.expm1(shape * (score - shape / 2)) * scale

    def unbend(self, arm: Array, noise: Array) -> Array:
        shape = _of(self.shape, arm).astype(noise.dtype)
        excess = jnp.maximum(noise * jnp.sqrt(jnp.expm1(shape**2)), -1)
        return jnp.log1p(excess) / shape + shape / 2

    def _noise(self, score: np.ndarray) -> np.ndarray:
        shape = self.shape[:, None]
        return np.expm1(shape * (score - shape / 2)) / np.sqrt(np.expm1(shape**2))


@record
class Table:
    """Rewards that take finitely many values."""

    sigma: Any  # [K]
    values: Any  # [K, C] ascending
    shares: Any  # [K, C] the chance of a value, given that the reward is no lower
    cuts: Any  # [K, C] uint32, the least word that gives the value or a higher one

    @staticmethod
    def of(values: np.ndarray, weights: np.ndarray) -> "Table":
        mass = weights / weights.sum(1, keepdims=True)
        tails = np.cumsum(mass[:, ::-1], 1)[:, ::-1]
        shares = np.divide(mass, tails, out=np.ones_like(mass), where=tails > 0)
        # A value past an arm's last is never drawn, but the very last word must land somewhere.
        last = np.max(values, 1, where=mass > 0, initial=-np.inf, keepdims=True)
        cuts = np.clip(np.round((1 - tails) * 2**32), 0, 2**32 - 1).astype(np.uint32)
        return Table(_summarise(values, mass, mass)[1], np.minimum(values, last), shares, cuts)

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    def scale(self, arm: Array) -> Array:
        return _of(self.sigma, arm)

    def origin(self, mean: Array) -> Array:
        """One origin for all arms, so that equal rewards stay tied."""
        return jnp.broadcast_to(self.values[0, 0], mean.shape)

    def sampler(self, arm: Array, mean: Array) -> Sampler:
        size = self.values.shape[1]
        if size <= COMPARED:
            cuts, values = ([_of(c, arm) for c in table.T] for table in (self.cuts, self.values))

            def compare(words: Array) -> Array:
                words, reward = settle(words), values[0]
                for cut, value in zip(cuts, values, strict=True):
                    reward = jnp.where(cut <= words, value, reward)
                return reward

            return compare

        def search(words: Array) -> Array:
            place = jnp.zeros(words.shape, jnp.int32)
            for power in reversed(range((size - 1).bit_length())):
                further = jnp.minimum(place + 2**power, size - 1)
                cut = self.cuts.at[arm, further].get(mode="clip")
                place = settle(jnp.where(cut <= words, further, place))
            return self.values.at[arm, place].get(mode="clip")

        return search

    def trimmed(self, means: np.ndarray, trim: float) -> tuple[np.ndarray, np.ndarray]:
        if trim == 0:
            return means, self.sigma
        above = np.cumprod(1 - self.shares, 1)
        below = np.clip(np.pad(1 - above, ((0, 0), (1, 0))), trim, 1 - trim)
        kept = np.diff(below)
        kept[kept < 1e-13] = 0  # rounding dust beside a value that ends exactly at the trim
        clipped = np.clip(
            self.values,
            np.min(self.values, 1, where=kept > 0, initial=np.inf, keepdims=True),
            np.max(self.values, 1, where=kept > 0, initial=-np.inf, keepdims=True),
        )
        return _summarise(clipped, -np.diff(above, prepend=1), kept)

    def steepness(self, reach: float) -> float:
        """A table has no density, so this is the slope for normal rewards of its spread."""
        return Normal(self.sigma).steepness(reach)


@record
class Resampled(Table):
    """A table whose rewards are also listed one by one, so that a draw needs no search."""

    listed: Any  # [K, N] ascending, padded
    sizes: Any  # [K] uint32, each below 2**16

    def sampler(self, arm: Array, mean: Array) -> Sampler:
        size, row = _of(self.sizes, arm), jnp.minimum(arm, self.sizes.size - 1)

        def draw(words: Array) -> Array:
            words = settle(words)
            place = ((words >> 16) * size + ((words & 0xFFFF) * size >> 16)) >> 16
            index = settle(row * self.listed.shape[1] + place.astype(jnp.int32))
            return self.listed.ravel().at[index].get(mode="clip")

        return draw


Rewards = Normal | Table


@functools.cache
def _nodes() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(32)


def _summarise(
    clipped: np.ndarray, mass: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A trimmed mean from its `kept` weights, and its spread from the winsorised variance."""
    inside = kept.sum(-1)
    deviation = clipped - (mass * clipped).sum(-1, keepdims=True)
    return (kept * clipped).sum(-1) / inside, np.sqrt((mass * deviation**2).sum(-1)) / inside
