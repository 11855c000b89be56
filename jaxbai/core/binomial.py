"""Binomial, multinomial and Beta draws that stay right for large counts.

They work in JAX's default float: up to 1e15 trials in float64, and 1e6 in float32. Each draw is
addressed by its key and its place in the array, so batching does not change it.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbai.core.draws import derive, threefry, to_fraction, to_normal, uniform
from jaxbai.core.selection import running_total
from jaxbai.core.updates import put


@jax.jit
def binomial(key: Array, trials: ArrayLike, chance: ArrayLike) -> Array:
    """The successes in `trials` tosses, for each element.

    >>> binomial(jax.random.key(0), jnp.array([0, 7, 7]), jnp.array([0.5, 0.0, 1.0])).tolist()
    [0, 0, 7]
    """
    return _binomials(key, jnp.asarray(trials, int), jnp.asarray(chance, float))


@jax.jit
def multinomial(key: Array, trials: ArrayLike, weights: Array) -> Array:
    """Deal `trials` among the last axis, in proportion to `weights`, of which one is positive."""
    trials, weights = jnp.asarray(trials, int), jnp.moveaxis(weights.astype(float), -1, 0)
    size = weights.shape[0]
    # Summed from the end, so that the last positive weight takes exactly all that is left.
    shares = jnp.where(weights > 0, weights / running_total(weights[::-1])[::-1], 0)
    trials = jnp.broadcast_to(trials, jnp.broadcast_shapes(trials.shape, weights.shape[1:]))

    def deal(left: Array, category: tuple[Array, Array]) -> tuple[Array, Array]:
        number, share = category
        dealt = _binomials(key, left, share, start=number * trials.size)
        return left - dealt, dealt

    return jnp.moveaxis(lax.scan(deal, trials, (jnp.arange(size), shares))[1], 0, -1)


@jax.jit
def beta(key: Array, a: ArrayLike, b: ArrayLike) -> Array:
    """A Beta variable for each element. Its parameters are at least 1, or both 0 to skip it."""
    shapes = jnp.stack(jnp.broadcast_arrays(a, b)).astype(float)
    first, second = _each(_gamma, key, shapes >= 1, shapes)
    return first / (first + second)


@jax.jit
def beta_above_half(key: Array, needed: Array, a: ArrayLike, b: ArrayLike) -> Array:
    """Where `needed`, a Beta variable given that it is above 1/2, and otherwise 0."""
    return _each(_above_half, key, needed, jnp.asarray(a, float), jnp.asarray(b, float))


def _each(
    draw: Callable[..., Array], key: Array, needed: Array, *arrays: Array, start: ArrayLike = 0
) -> Array:
    """A draw for each element that is `needed`, and 0 for the others.

    A lone trial makes them in turn, where branches save work.
    """
    wide = jnp.broadcast_arrays(needed, *arrays)

    @jax.custom_batching.custom_vmap
    def in_turn(key: Array, start: Array, needed: Array, *flat: Array) -> Array:
        def one(place: Array, drawn: Array) -> Array:
            return put(drawn, place, draw(key, start + place, *(x[place] for x in flat)))

        return _for_each_true(needed, one, jnp.zeros_like(flat[0]))

    @in_turn.def_vmap
    def at_once(size: int, batched: list[bool], *inputs: Array) -> tuple[Array, bool]:
        def one_trial(key: Array, start: Array, needed: Array, *flat: Array) -> Array:
            places = start + jnp.arange(needed.size, dtype=jnp.uint32)
            return jnp.where(needed, jax.vmap(functools.partial(draw, key))(places, *flat), 0)

        return jax.vmap(one_trial, [0 if b else None for b in batched])(*inputs), True

    start = jnp.asarray(start).astype(jnp.uint32)
    if not wide[0].ndim:
        return jnp.where(needed, draw(key, start, *arrays), 0)
    return in_turn(key, start, *(array.ravel() for array in wide)).reshape(wide[0].shape)


def _for_each_true(mask: Array, step: Callable[[Array, Array], Array], carried: Array) -> Array:
    """A loop over the places of a mask's true entries, which skips the others 32 at a time."""
    rows = jnp.pad(mask, (0, -mask.size % 32)).reshape(-1, 32)
    words = jnp.sum(rows.astype(jnp.uint32) << np.arange(32, dtype=np.uint32), 1, jnp.uint32)

    def through_row(row: Array, carried: Array) -> Array:
        def lowest(last: tuple[Array, Array]) -> tuple[Array, Array]:
            word, carried = last
            return word & word - 1, step(32 * row + lax.population_count(~word & word - 1), carried)

        return lax.while_loop(lambda last: last[0] > 0, lowest, (words[row], carried))[1]

    return lax.fori_loop(np.uint32(0), np.uint32(len(rows)), through_row, carried)


def _binomials(key: Array, trials: Array, chance: Array, start: ArrayLike = 0) -> Array:
    rarer = jnp.minimum(chance, 1 - chance)
    needed, n = (trials > 0) & (rarer > 0), trials.astype(float)
    rare = _each(_binomial, key, needed, n, rarer, start=start).astype(trials.dtype)
    return jnp.where(chance > 0.5, trials - rare, rare)


def _binomial(key: Array, place: Array, n: Array, p: Array) -> Array:
    return lax.cond(n * p < 10, _by_inversion, _by_rejection, key, place, n, p)


def _by_inversion(key: Array, place: Array, n: Array, p: Array) -> Array:
    """Walk up the distribution function, for a mean below 10."""
    most, odds = jnp.where(n * p < 10, jnp.minimum(n, 60), 0), p / (1 - p)

    def step(walk: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        k, mass, rest = walk
        return k + 1, mass * (odds * (n - k) / (k + 1)), rest - mass

    start = jnp.zeros_like(n), jnp.exp(n * jnp.log1p(-p)), uniform(key, place)
    return lax.while_loop(lambda walk: (walk[2] > walk[1]) & (walk[0] < most), step, start)[0]


def _by_rejection(key: Array, place: Array, n: Array, p: Array) -> Array:
    """Hörmann's transformed rejection (BTRS, 1993), with the density ratio free of cancellation."""
    spread, mode = jnp.sqrt(n * p * (1 - p)), jnp.floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p

    def attempt(last: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        u, v = map(to_fraction, threefry(key, place, last[0]))
        edge = jnp.minimum(u, 1 - u)
        d = jnp.floor((2 * a / edge + b) * (u - 0.5) + (n * p - mode + 0.5))
        k = mode + d

        def under_density() -> Array:
            log_ratio = (
                d * jnp.log(p * (n - k + 1) / ((1 - p) * (k + 1)))
                - (mode + 0.5) * jnp.log1p(d / (mode + 1))
                - (n - mode + 0.5) * jnp.log1p(-d / (n - mode + 1))
                + (_stirling(mode) - _stirling(k) + _stirling(n - mode) - _stirling(n - k))
            )
            height = v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b)
            return (k >= 0) & (k <= n) & (jnp.log(height) <= log_ratio)

        inside = (edge >= 0.07) & (v * b <= 0.92 * b - 4.2)
        return last[0] + 1, k, ~lax.cond(inside, lambda: jnp.array(True), under_density)

    return lax.while_loop(lambda last: last[2], attempt, (jnp.uint32(0), mode, n * p >= 10))[1]


def _stirling(x: Array) -> Array:
    """What Stirling's formula at x + 1 leaves out of ln x!."""
    r = 1 / (x + 1)
    return (1 / 12 - (1 / 360 - r * r / 1260) * r * r) * r


def _above_half(key: Array, place: Array, a: Array, b: Array) -> Array:
    """Draw until it is. In a far tail, draw from under the log-density's tangent at 1/2."""

    def whole(key: Array) -> Array:
        first, second = lax.map(lambda each: _gamma(key, *each), (jnp.arange(2), jnp.stack([a, b])))
        return first / (first + second)

    def tail(key: Array) -> Array:
        u, v = (jnp.log(to_fraction(word)) for word in threefry(key, 0))
        y = u / (a - b)
        taken = (y < 1) & (v <= (a - 1) * jnp.log1p(y) + (b - 1) * jnp.log1p(-y) - u)
        return jnp.where(taken, (1 + y) / 2, 0)

    def attempt(last: tuple[Array, Array]) -> tuple[Array, Array]:
        return last[0] + 1, lax.cond(
            b - a > jnp.sqrt(a + b), tail, whole, derive(key, place, last[0])
        )

    return lax.while_loop(lambda last: last[1] < 0.5, attempt, (jnp.uint32(0), 0 * a))[1]


def _gamma(key: Array, place: Array, shape: Array) -> Array:
    """Marsaglia and Tsang's rejection (2000), for a shape of at least 1."""
    d = shape - 1 / 3

    def attempt(last: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        first, second = threefry(key, place, last[0])
        x, u = to_normal(first).astype(d.dtype), to_fraction(second)
        y = x / jnp.sqrt(9 * d)

        def under_density() -> Array:
            return jnp.log(u) < 3 * d * (jnp.log1p(y) - y + y**2 / 2 - y**3 / 3)

        taken = lax.cond(u < 1 - 0.0331 * x**4, lambda: jnp.array(True), under_density)
        return last[0] + 1, d * (1 + y) ** 3, ~taken

    return lax.while_loop(lambda last: last[2], attempt, (jnp.uint32(0), d, shape >= 1))[1]
