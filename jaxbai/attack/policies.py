"""Functions with parameters that give each arm a few numbers. They serve any number of arms."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxbai.core.records import record

STAGES, POSITIONS, HIDDEN = 8, 9, 8


class Features(NamedTuple):
    """What a policy is asked about."""

    stage: Array  # from 0 to STAGES - 1, not always whole
    position: Array  # [K] from 0 for the best arm to 1 for the worst
    extras: tuple[Array, ...]  # each [K], of about unit size


def _between(place: Array, size: int) -> Array:
    """[..., size] the weights that interpolate a table linearly at these places."""
    return jnp.maximum(1 - jnp.abs(jnp.clip(place, 0, size - 1)[..., None] - jnp.arange(size)), 0)


def _at(stage: Array, table: Array) -> Array:
    return jnp.sum(jnp.moveaxis(table, 0, -1) * _between(stage, STAGES), -1)


def _combine(inputs: list[Array], weights: Array) -> list[Array]:
    """A small matrix product, written out so that it fuses with the work around it."""
    return [sum(map(jnp.multiply, inputs, column), jnp.zeros(())) for column in weights.T]


def _normal(key: Array, *shape: int) -> Array:
    return jax.random.normal(key, shape, jnp.float32)


@record
class Table:
    """Numbers for each stage and position, interpolated, plus a slope on each extra feature."""

    entries: Array  # [STAGES, POSITIONS, outputs]
    slopes: Array  # [STAGES, extras, outputs]

    @staticmethod
    def random(key: Array, extras: int, outputs: int) -> "Table":
        """In each stage a straight line along the positions, with normal ends."""
        ends, slopes = jax.random.split(key)
        share = jnp.linspace(0, 1, POSITIONS, dtype=jnp.float32)[:, None]
        first, last = _normal(ends, 2, STAGES, 1, outputs)
        return Table(first + (last - first) * share, 0.1 * _normal(slopes, STAGES, extras, outputs))

    def __call__(self, features: Features) -> list[Array]:
        inputs = [*_between(features.position * (POSITIONS - 1), POSITIONS).T, *features.extras]
        return _combine(
            inputs, _at(features.stage, jnp.concatenate([self.entries, self.slopes], 1))
        )


@record
class Network:
    """One hidden layer, shared across arms, with a read-out for each stage."""

    hidden: Array  # [2 + extras, HIDDEN] on a constant, the position and the extras
    output: Array  # [STAGES, 2 + extras + HIDDEN, outputs] on those inputs and the hidden layer

    @staticmethod
    def random(key: Array, extras: int, outputs: int) -> "Network":
        """Independent normal weights."""
        first, second = jax.random.split(key)
        scales = jnp.array([0.8, 0.8] + [0.1] * (extras + HIDDEN), jnp.float32)[:, None]
        output = scales * _normal(second, STAGES, 2 + extras + HIDDEN, outputs)
        return Network(_normal(first, 2 + extras, HIDDEN), output)

    def __call__(self, features: Features) -> list[Array]:
        inputs = [jnp.ones_like(features.position), 2 * features.position - 1, *features.extras]
        layer = [jnp.tanh(unit) / 2 for unit in _combine(inputs, self.hidden)]
        return _combine(inputs + layer, _at(features.stage, self.output))


Policy = Table | Network
POLICIES: dict[str, type[Policy]] = {"network": Network, "table": Table}
