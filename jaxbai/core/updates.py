"""Changing a table at one index, in place. `table.at[...]` would add a scatter and its checks.

XLA copies the table unless everything that reads its old contents feeds the change. So in a loop,
read a table after changing it.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike


def put(table: Array, index: Any, value: ArrayLike) -> Array:
    """`table.at[index].set(value)`, where each part of the index is in bounds or is `:`.

    >>> put(jnp.zeros((2, 2), int), (slice(None), 1), jnp.array([3, 4])).tolist()
    [[0, 3], [0, 4]]
    """
    parts = index if isinstance(index, tuple) else (index,)
    parts += (slice(None),) * (table.ndim - len(parts))
    whole = [isinstance(part, slice) for part in parts]
    block = jnp.asarray(value, table.dtype).reshape(
        [s if w else 1 for s, w in zip(table.shape, whole, strict=True)]
    )
    corner = [
        jnp.asarray(0 if w else part, jnp.uint32) for part, w in zip(parts, whole, strict=True)
    ]
    return lax.dynamic_update_slice(table, block, corner)


def put_both(table: Array, pair: tuple[Array, Array], own: ArrayLike, other: ArrayLike) -> Array:
    """Set a pair's entry, and the one across the diagonal."""
    return put(put(table, pair, own), pair[::-1], other)


def add(table: Array, index: Any, value: ArrayLike) -> Array:
    """`table.at[index].add(value)`, as in `put`."""
    return put(table, index, table[index] + value)
