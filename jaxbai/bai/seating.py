"""Where the arms sit: best first in the referee's arrays, and in secret order in the learner's."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbai.core.compiling import settle
from jaxbai.core.selection import count, count_before, draw_one, highest
from jaxbai.core.shuffling import inverse, places, shuffled


class Seating(NamedTuple):
    """Translates between the two orders. An `order_free` learner shares the referee's."""

    rank: Array  # [K] in the referee's order
    means: Array  # [K] likewise
    labels: Array  # [K] in the learner's order
    seats: Any = None  # [K] each arm's place in the learner's order
    places: Any = None  # [K] each seat's place in the referee's

    @staticmethod
    def of(means: Array, key: Array | None = None) -> "Seating":
        """Every arm in its place, and with a key, in a random seat."""
        index = jnp.arange(means.size, dtype=jnp.int32)
        if key is None:
            return Seating(index + 1, means, index)
        seats = shuffled(key, means.size)
        return Seating(index + 1, means, index, seats, inverse(seats))

    def hide(self, values: Array) -> Array:
        return values if self.places is None else _take(values, self.places)

    def reveal(self, values: Array) -> Array:
        return values if self.seats is None else _take(values, self.seats)

    def draw_one(self, key: Array, among: Array) -> Array:
        return self.reveal(draw_one(key, self.hide(among), self.labels))


class Queue(NamedTuple):
    """The arms that wait for a seat. An arm's label is its turn."""

    arms: Array  # each turn's rank less one, padded past `size`
    size: ArrayLike
    means: Array  # best first

    def empty(self, width: int) -> Seating:
        index = jnp.arange(width, dtype=jnp.int32)
        return Seating(index + 1, self.means[:width], jnp.full_like(index, -1), index, index)

    def admit(
        self, seating: Seating, active: Array, most: ArrayLike
    ) -> tuple[Seating, Array, Array]:
        """Fill free seats until `most` arms are in contention, and put the arms best first again.

        Returns the seating, its arms in contention, and their earlier places, or -1 for a newcomer.
        """
        taken, called = seating.hide(active), highest(seating.labels + 1)
        turn = called + count_before(~taken)
        new = ~taken & (turn < jnp.minimum(called + most - count(active), self.size))
        rank = jnp.where(new, _take(self.arms, turn) + 1, seating.hide(seating.rank))
        own = places(settle(jnp.where(taken | new, rank, self.size + 1)))
        seats = inverse(own)
        rank, earlier = _take(rank, seats), _take(jnp.where(new, -1, seating.places), seats)
        labels = jnp.where(new, turn, seating.labels)
        active = jnp.arange(own.size) < count(taken | new)
        return Seating(rank, _take(self.means, rank - 1), labels, seats, own), active, earlier


def _take(values: Array, index: Array) -> Array:
    return settle(settle(values).at[index].get(mode="clip", wrap_negative_indices=False))
