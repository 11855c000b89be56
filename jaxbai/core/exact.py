"""Floors and ceilings of the decimal that the user meant, on the host and under `jit`."""

import functools
from fractions import Fraction
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike


def meant(value: Any) -> float:
    """Drop the rounding dust that `np.linspace`, `np.arange` or float32 leaves on a decimal.

    >>> meant(0.030000000000000006), meant(np.float32(0.07))
    (0.03, 0.07)
    """
    narrow = isinstance(value, np.floating) and value.itemsize < 8
    number = float(value)
    tidy = float(f"{number:.{6 if narrow else 8}g}")
    dust = abs(tidy - number) <= 1e-11 * abs(number) and not number.is_integer()
    return tidy if narrow or dust else number


def exact(value: Any) -> Fraction:
    """The fraction that a number stands for.

    >>> exact(0.07) * 700, exact(1 / 3)
    (Fraction(49, 1), Fraction(1, 3))
    """
    return value if isinstance(value, Fraction) else _fraction(meant(value))


@functools.lru_cache(maxsize=4096)
def _fraction(value: float) -> Fraction:
    simple = Fraction(value).limit_denominator(10_000)
    return simple if float(simple) == value else Fraction(repr(value))


class Ratio(NamedTuple):
    """A traced fraction whose products with counts are floored exactly, in 32-bit arithmetic.

    >>> int(Ratio.of(exact(0.07) / exact(0.49)).floor(700))
    100
    """

    numerator: ArrayLike
    denominator: ArrayLike

    @staticmethod
    @functools.lru_cache(maxsize=4096)
    def of(value: Fraction) -> "Ratio":
        """The largest fraction up to `value` whose numerator is at most 2**21 in size.

        That is `value` itself for a decimal of six digits. Otherwise the two have the same floors
        for every product up to 2**21, and a later floor can only be too low.
        """
        limit = 2**30 if abs(value) < Fraction(1, 2**9) else int(2**21 / abs(value))
        near = value.limit_denominator(limit)
        p, q = near.numerator, near.denominator
        if near > value:  # step to its left neighbour in the Farey sequence
            left = limit - (limit - pow(p, -1, q)) % q
            p, q = (p * left - 1) // q, left
        return Ratio(np.int32(p), np.int32(q))

    def floor(self, count: ArrayLike) -> Array:
        """`floor(self * count)`, in the integer type of `count`."""
        count = jnp.asarray(count)
        p, q = (jnp.asarray(part, count.dtype) for part in self)
        guess = (count.astype(float) * (p.astype(float) / q.astype(float))).astype(count.dtype)
        # Both products may wrap around, but their true difference is small enough to survive it.
        rest = count * p - guess * q
        return guess + lax.div(rest + (rest < 0), q) - (rest < 0)  # `//` would divide twice
