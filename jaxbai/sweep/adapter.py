"""What the sweep machinery needs to know of a game. Each game has a module of this form."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from jaxbai.sweep.catalog import Catalog
from jaxbai.sweep.engine import Task
from jaxbai.sweep.grid import Cell

REQUIRED: Any = object()


class Ready(NamedTuple):
    """A checked cell."""

    task: Task
    facts: dict[str, Any]  # what results show beside the trials
    arms: str  # a hash of the arms, whichever file they came from
    times: tuple[int, ...] = ()  # at which its curves are read
    names: tuple[str, ...] = ()  # by rank, if the arms have names of their own


class Adapter(Protocol):
    """A game's names, settings and results."""

    NAME: str
    BEHAVIOUR: int  # raised when a seed gives other numbers, so that old and new trials never mix
    CATALOG: Catalog
    SETTINGS: dict[str, Any]  # with their defaults; a list of values is an axis
    OPTIONS: dict[str, Any]  # likewise, but with one value for the whole sweep
    EXAMPLES: dict[str, str]  # of each thing that a sweep cannot do without
    COLUMNS: dict[str, str]  # one number for each trial, and its type
    CURVES: tuple[str, ...]  # one number for each trial and time
    FACTS: tuple[str, ...]
    STATUSES: tuple[str, ...]
    INVALID: str  # what the status "invalid" means

    def built(self, arms: Any) -> Any:
        """The instance that a recipe makes, or a refusal if it is not this game's."""

    def arms_bytes(self, sets: Sequence[int], cells: Sequence[int]) -> int:
        """The memory for a grid's arms, from their number in each set and in each cell."""

    def make_ready(self, cells: Sequence[Cell], trials: int, **options: Any) -> list[Ready]:
        """Check cells that have their instances, and prepare their games."""
