"""Immutable records that JAX can trace."""

import dataclasses
from typing import TypeVar, dataclass_transform

import jax

from jaxbai.core.checks import checked_fields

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
