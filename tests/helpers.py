import jax
import numpy as np

SEEDED = {"derandomize": True, "deadline": None, "database": None}


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


def assert_same_mean(first, second, errors=4.5):
    first, second = (np.asarray(x, float).ravel() for x in (first, second))
    error = np.sqrt(first.var() / first.size + second.var() / second.size)
    assert abs(first.mean() - second.mean()) <= errors * error


def assert_mean(values, expected, errors=4.5):
    values = np.asarray(values, float).ravel()
    assert abs(values.mean() - expected) <= errors * values.std() / values.size**0.5
