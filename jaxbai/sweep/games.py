"""The games that sweeps can play, and the parts that users add to them."""

from typing import Any, TypeVar, cast

from jaxbai.core.checks import InputError
from jaxbai.sweep import best_arm, dueling
from jaxbai.sweep.adapter import Adapter
from jaxbai.sweep.catalog import Catalog, is_built_in, name_of

T = TypeVar("T")

GAMES = {game.NAME: game for game in cast(list[Adapter], [best_arm, dueling])}
_REGISTERED: Catalog = {"arms": {}, "learner": {}, "adversary": {}}


def game_of(arms: Any, settings: dict[str, Any]) -> Adapter:
    """The game that built-in arms belong to, or else the one whose settings are given."""

    def evidence(game: Adapter) -> tuple[bool, int]:
        own = is_built_in(arms) or isinstance(arms, str)
        name = arms if isinstance(arms, str) else name_of(arms)
        return own and name in game.CATALOG["arms"], len(game.SETTINGS.keys() & settings)

    return max(GAMES.values(), key=evidence)


def catalog_of(game: Adapter) -> Catalog:
    """A game's own parts, and those that users have registered."""
    return {role: parts | _REGISTERED[role] for role, parts in game.CATALOG.items()}


def register(part: T) -> T:
    """Let specs name a class of arms, a learner or an adversary. Use it as a decorator."""
    methods = {"build": "arms", "update": "learner"}
    role = next((role for method, role in methods.items() if hasattr(part, method)), "adversary")
    name = name_of(part)
    if any(name in game.CATALOG[role] for game in GAMES.values()):
        raise InputError(f"There is a built-in {role} called {name!r}. Choose another name.")
    _REGISTERED[role][name] = part
    return part
