"""Running the trials of a batch one after another, on one piece of scratch memory."""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax


def in_turn(function: Callable[..., tuple[Any, Any]], scratch: Callable[[], Any]) -> Any:
    """Turn `function(scratch, *inputs) -> (scratch, result)` into one of the inputs alone.

    Under `vmap` it loops. Its own loops and branches then do only their own trial's work, and
    large arrays are updated in place.
    """

    @jax.custom_batching.custom_vmap
    def alone(*inputs: Any) -> Any:
        return function(scratch(), *inputs)[1]

    @alone.def_vmap
    def looped(size: int, batched: Any, *inputs: Any) -> tuple[Any, Any]:
        def step(memory: Any, turn: jax.Array) -> tuple[Any, Any]:
            own = jax.tree.map(lambda x, varies: x[turn] if varies else x, list(inputs), batched)
            return function(memory, *own)

        results = lax.scan(step, scratch(), jax.numpy.arange(size))[1]
        return results, jax.tree.map(lambda _: True, results)

    return alone
