"""Trials side by side in vector lanes give what they give one at a time."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import keys
from jax import lax

import jaxbai
from jaxbai import dueling
from jaxbai.core import lanes
from jaxbai.core.binomial import binomial


def loops_of_different_lengths(key):
    def step(last):
        turn, table, row = last
        i, j = jax.random.randint(jax.random.fold_in(key, turn), (2,), -8, 8)  # some out of bounds
        table = table.at[i, j].add(turn).at[j].set(row, mode="clip")
        inner = lax.while_loop(lambda x: x.sum() < 9, lambda x: x.at[j % 7].add(2), row * 0)
        return turn + 1, table, row.at[i].set(table[j, i]) + inner + table[:, i % 7] % 3

    start = (0, jnp.zeros((7, 7), int), jnp.arange(7))
    return lax.while_loop(lambda last: last[0] < jax.random.randint(key, (), 0, 9), step, start)


def branches_and_scans(key):
    first, second = jax.random.split(key)
    numbers = jax.random.randint(first, (5, 3), 0, 10)
    ways = [
        jnp.flip,
        lambda x: x.cumsum(0),
        lambda x: jnp.pad(x.T.reshape(5, 3)[1:], ((1, 0), (0, 0))),
    ]
    chosen = lax.switch(numbers[0, 0] % 3, ways, numbers)
    both = (chosen, jnp.arange(5))
    total, rows = lax.scan(
        lambda s, x: (s + x[0] * x[1], s.argmax()), chosen[0], both, reverse=True
    )
    return total, rows, binomial(second, 40 * chosen, 0.3), chosen[numbers[0] % 5]


@pytest.mark.parametrize("function", [loops_of_different_lengths, branches_and_scans])
def test_lanes_equal_vmap(function):
    with jax.enable_x64(True):
        ours, theirs = (jax.jit(over(function))(keys(6)) for over in (lanes.vmap, jax.vmap))
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)


def test_a_trial_is_the_same_in_any_lane_and_company():
    """Versatile-DB would turn a difference in one last digit into another trial."""

    def run(**options):
        attacks, models = [dueling.Reversal(start=40), "anchor"], ["committed", "sees-pair"]
        settings = {"budget": 150, "model": models, "horizon": 3000, "progress": False}
        return jaxbai.run(dueling.Arithmetic(4), "versatile", attacks, **settings, **options)

    assert run(trials=45).isel(trial=slice(7)).identical(run(trials=7, chunk=3))
