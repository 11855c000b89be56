"""Immutable records that JAX can trace."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

import jax
import numpy as np

from jaxbai.core.checks import InputError, checked_fields

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass and a pytree.

    Its fields are traced, so a sweep over their values compiles once. Declare sizes and text with
    `jax.tree.static()`.

    >>> @record
    ... class Ucb:
    ...     width: float = 2.0
    ...     num_arms: int = jax.tree.static(default=3)
    >>> jax.tree.leaves(Ucb())
    [2.0]
    """
    return jax.tree_util.register_dataclass(checked_fields(dataclasses.dataclass(frozen=True)(cls)))


def traceable(player: Any) -> Any:
    """A record or a function as a pytree of numbers, or an error that says why it is none."""
    if inspect.isfunction(player) or isinstance(player, functools.partial):
        return jax.tree_util.Partial(player)
    for leaf in jax.tree.leaves(player):
        if not isinstance(leaf, int | float | np.generic | np.ndarray | jax.Array):
            fix = (
                "Decorate its class with @jaxbai.record."
                if leaf is player
                else f"Its field holding {leaf!r} must be a number, or be `jax.tree.static()`."
            )
            raise InputError(f"JAX cannot trace {type(player).__name__}. {fix}")
    return player


def check_pure(name: str, function: Callable[..., Any], *inputs: Any) -> Any:
    """Trace a function twice, and return the shapes of its results."""
    first, second = (
        jax.jit(lambda *a: function(*a), keep_unused=True).lower(*inputs) for _ in "12"
    )
    if first.as_text() != second.as_text():
        raise InputError(
            f"{name} gives other code each time that it is traced. Draw from its key, not from "
            "NumPy or `random`, and keep nothing outside its state."
        )
    return first.out_info
