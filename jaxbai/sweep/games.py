"""The games that sweeps can play, and the parts that users add to them."""

from typing import Any, TypeVar, cast

from jaxbai.attack.saved import Learned
from jaxbai.attack.scripted import Drift
from jaxbai.core.checks import InputError, check_choice
from jaxbai.sweep import best_arm, dueling
from jaxbai.sweep.adapter import REQUIRED, Adapter
from jaxbai.sweep.catalog import Catalog, by_name, is_built_in, name_of

T = TypeVar("T")

GAMES = {game.NAME: game for game in cast(list[Adapter], [best_arm, dueling])}
_ATTACKS = {"best-arm": by_name(Drift, Learned), "dueling": by_name(Learned)}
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
    own = game.CATALOG | {"adversary": game.CATALOG["adversary"] | _ATTACKS[game.NAME]}
    return {role: parts | _REGISTERED[role] for role, parts in own.items()}


def filled_in(game: Adapter, defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The given settings, checked by name, and the defaults of the others."""
    for name in given:
        check_choice(f"{game.NAME} setting", name, defaults)
    values = defaults | given
    for name in (name for name, value in values.items() if value is REQUIRED):
        raise InputError(f"The {game.NAME} game needs {name}. Add {name}={game.EXAMPLES[name]}.")
    return values


def register(part: T) -> T:
    """Let specs name a class of arms, a learner or an adversary. Use it as a decorator."""
    methods = {"build": "arms", "update": "learner"}
    role = next((role for method, role in methods.items() if hasattr(part, method)), "adversary")
    name = name_of(part)
    if any(is_built_in(catalog_of(game)[role].get(name)) for game in GAMES.values()):
        raise InputError(f"There is a built-in {role} called {name!r}. Choose another name.")
    _REGISTERED[role][name] = part
    return part
