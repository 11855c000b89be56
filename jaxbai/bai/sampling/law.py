"""The law of a clean trimmed mean of normal samples, as a polynomial in one normal draw.

The window's ends are Beta variables through the normal quantile function, and given them the
samples between are independent. Quadrature over the two ends therefore gives the trimmed mean's
characteristic function, and inverting that gives its quantiles. All this runs on the host.
"""

import functools

import numpy as np
from scipy import special

TERMS = 5
_SCORES = np.linspace(-7.6, 7.6, 39)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


@functools.lru_cache(maxsize=4096)
def fit(pulls: int, trimmed: int) -> np.ndarray:
    """Coefficients of z, z³, ..., z⁹ that turn a standard normal z into the trimmed mean.

    The distribution function is right to 1e-6 or better.
    """
    if trimmed == 0:
        return np.array([pulls**-0.5] + [0.0] * (TERMS - 1))
    kept = pulls - 2 * trimmed
    if pulls > 10**8:  # SciPy's Beta quantiles lose digits, and the normal limit is right to 1e-8
        edge = special.ndtri(trimmed / pulls) ** 2
        winsorised = special.gammainc(1.5, edge / 2) + 2 * trimmed / pulls * edge
        return np.array([(winsorised * pulls) ** 0.5 / kept] + [0.0] * (TERMS - 1))
    low, high = _window_ends(pulls, trimmed)
    weight = np.outer(_WEIGHTS, _WEIGHTS)[..., None]
    inner = max(kept - 2, 0)

    nodes, mass = np.polynomial.legendre.leggauss(32 if inner else 1)
    between = (low + high) / 2 + (high - low) / 2 * nodes
    mass = mass * np.exp(-(between**2) / 2)
    mass /= mass.sum(-1, keepdims=True)
    middle = (mass * between).sum(-1, keepdims=True)
    scatter = (between - middle) / kept
    centre = (low + high + inner * middle) / (inner + 2)
    spread = np.sqrt((weight * (centre**2 + inner * (mass * scatter**2).sum(-1)[..., None])).sum())

    def characteristic(frequency: float) -> float:
        angle = frequency / spread * scatter
        one_less = (mass * (1j * np.sin(angle) - 2 * np.sin(angle / 2) ** 2)).sum(-1, keepdims=True)
        exponent = 1j * frequency / spread * centre + inner * special.log1p(one_less)
        return float((weight * np.exp(exponent)).sum().real)

    # Gil-Pelaez's inversion by the midpoint rule, then a fit weighted towards where the mass lies.
    steps, quantiles = np.arange(26) + 0.5, np.linspace(0.1, 5, 50)
    terms = np.array([characteristic(0.35 * step) for step in steps]) / (np.pi * steps)
    score = -special.ndtri(0.5 - np.sin(np.outer(quantiles, 0.35 * steps)) @ terms)
    emphasis = np.exp(-(score**2) / 2) + 1e-3
    powers = score[:, None] ** (2 * np.arange(TERMS) + 1)
    return spread * np.linalg.lstsq(powers * emphasis[:, None], quantiles * emphasis, rcond=None)[0]


def _window_ends(pulls: int, trimmed: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest kept sample on a grid of two independent normal scores."""
    kept = pulls - 2 * trimmed
    below = _beta_quantiles(trimmed + 1, pulls - trimmed)[:, None, None]
    above = _beta_quantiles(pulls - trimmed, trimmed + 1)[::-1, None, None]
    share = _beta_quantiles(trimmed + 1, kept - 1)[:, None] if kept > 1 else np.ones((1, 1))
    low = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
    return low, np.maximum(low, -special.ndtri(above * share))


def _beta_quantiles(a: int, b: int) -> np.ndarray:
    tail = special.ndtr(-np.abs(_SCORES))
    return np.where(_SCORES < 0, special.betaincinv(a, b, tail), special.betainccinv(a, b, tail))
