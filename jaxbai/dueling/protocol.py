"""What learners and adversaries are told, and what they answer. `K` is the number of arms."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

FOREVER = math.inf
ALL = slice(None)
FIELD = None
Side = Any  # an index into a table: one arm, or ALL


class Problem(NamedTuple):
    """What a learner knows before the game."""

    num_arms: int
    horizon: Array


class Duel(NamedTuple):
    """What a learner is told after a duel, or after a leap over many.

    After a leap, `count` and `won` are shaped like `table[left, right]` for a [K, K] table.
    """

    time: Array  # the number of the latest duel, from 1
    left: Side
    right: Side
    count: Array  # type: ignore[assignment]  # 1 for a single duel
    won: Array  # by the left arm, as shown after corruption; a self-duel is a fair coin

    @property
    def result(self) -> tuple[Array, Array]:
        """The winner and the loser of a single duel."""
        winner = jnp.where(self.won > 0, self.left, self.right)
        return winner, self.left + self.right - winner


class Learner(Protocol):
    """A learner. The arms come in a secret order that is fixed for the trial."""

    def init(self, key: Array, problem: Problem) -> Any: ...

    def select(self, key: Array, state: Any, time: Array) -> tuple[Array, Array]: ...

    def update(self, state: Any, duel: Duel) -> Any: ...


class Room(NamedTuple):
    """How far a leap may go."""

    duels: Array
    contests: Array  # the most duels in watched pairs, each of which may cost the adversary a flip
    watched: Array  # [K, K] bool, never on the diagonal


class Leap(NamedTuple):
    """Duels whose choice cannot depend on each other's outcomes. It may be empty.

    With ALL on the left and FIELD on the right, `count` has one number for each left arm, and the
    right arms are drawn by the [K, K] weights of the learner's `field(state)`. It is told its wins
    at once. It is told the same duels again by pair once its `reach` is 0 or the room ends, and the
    weights may change only then.
    """

    left: Side
    right: Side
    count: Array  # type: ignore[assignment]  # shaped like `table[left, right]`


class Leaper(Learner, Protocol):
    """A learner that can leap. Its `update` serves duels and leaps alike."""

    def reach(self, state: Any, time: Array, limit: Array) -> Array:
        """About how many duels a leap would cover, up to `limit`.

        It is 0 if single duels are better, or -n if it need not be asked again for n of them.
        """

    def leap(self, key: Array, state: Any, time: Array, room: Room) -> Leap: ...


class Rule(NamedTuple):
    """An adversary's move: whenever i beats j, flip that outcome with chance `flip[i, j]`."""

    flip: ArrayLike  # [K, K], or one number for all pairs
    duels: ArrayLike = 1  # for how long it holds, or FOREVER


class Forecast(NamedTuple):
    """What the history shows of the learner's next choices."""

    pairs: Array  # [K, K] bool, symmetric: it will play no other pair of two arms
    duels: ArrayLike  # for at least this long


@dataclasses.dataclass(frozen=True)
class View:
    """What an adversary sees: everything but the learner's coins, with the arms as given."""

    time: Array  # the number of the next duel, from 1
    horizon: Array
    preferences: Array  # [K, K] the chance that i beats j
    winner: Array
    wins: Array  # [K, K] how often the learner was shown that i beat j
    spent: Array  # flips so far
    budget: Array  # flips left
    _outcomes: Callable[[], Array]
    _forecast: Callable[[], Forecast]

    @property
    def outcomes(self) -> Array:
        """[K, K] bool: whether i beats j in the next duel, before corruption."""
        return self._outcomes()

    @property
    def forecast(self) -> Forecast:
        """The pairs that the learner may play next; all of them if it has no `expect` method."""
        return self._forecast()


class Adversary(Protocol):
    """An adversary: a function, or a record that can be called."""

    def __call__(self, key: Array, view: View, /) -> Rule: ...
