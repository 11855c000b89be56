import time

import jax
import numpy as np

import jaxbai
from jaxbai import bai

SEEDED = {"derandomize": True, "deadline": None, "database": None}
SPEC = """
trials = {trials}
epsilon = [0.05, 0.1]
arms = {{name = "ladder", num_arms = 20, sigma = 2.0}}
learner = [{{name = "robust-elimination"}}]
adversary = [{{name = "optimistic"}}]
"""  # the same sweep as `noisy`
NOISY = {
    "arms": bai.Ladder(20, sigma=2.0),
    "learner": "robust-elimination",
    "adversary": "optimistic",
}
COLUMNS = ["rank", "samples", "stages", "corrupted", "status"]


def noisy(epsilon=(0.05, 0.1), **options):
    return jaxbai.run(**NOISY | {"epsilon": epsilon} | options)


def contents(folder, pattern="*"):
    return {path: path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def wait_for(condition, process=None):
    """Wait until the condition holds, while the process lives."""
    deadline = time.monotonic() + 300
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


def assert_same_mean(first, second, errors=4.5):
    first, second = (np.asarray(x, float).ravel() for x in (first, second))
    error = np.sqrt(first.var() / first.size + second.var() / second.size)
    assert abs(first.mean() - second.mean()) <= errors * error


def assert_mean(values, expected, errors=4.5):
    values = np.asarray(values, float).ravel()
    assert abs(values.mean() - expected) <= errors * values.std() / values.size**0.5
