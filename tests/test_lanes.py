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
from jaxbai.sweep import engine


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


def draws(key):
    words = [jax.random.bits(key, (2, 3), kind) for kind in (jnp.uint8, jnp.uint32, jnp.uint64)]
    return words, jax.random.key_data(jax.random.split(key, (2, 2))), jax.random.uniform(key)


@pytest.mark.parametrize("function", [loops_of_different_lengths, branches_and_scans, draws])
def test_lanes_equal_vmap(function):
    with jax.enable_x64(True):
        ours, theirs = (jax.jit(over(function))(keys(6)) for over in (lanes.vmap, jax.vmap))
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)


@pytest.mark.parametrize("learner", ["versatile", "rex3"])
def test_a_sweep_in_lanes_has_the_same_trials(learner, monkeypatch):
    def sweep():
        attacks = ["none", dueling.Reversal(start=40), "anchor"]
        settings = {"budget": 150, "model": ["committed", "sees-pair"], "horizon": 1500}
        return jaxbai.Sweep(dueling.Arithmetic(4), learner, attacks, trials=45, **settings)

    alone = sweep()
    monkeypatch.setattr(engine, "_COMPILING", 0)
    monkeypatch.setattr(engine, "workers", lambda: 2)
    together = sweep()
    assert [s.programs[0].shape.batch for s in (alone, together)] == [1, 32]
    assert alone.play(False).dataset().identical(together.play(False).dataset())
