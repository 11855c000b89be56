"""Reading a sweep from a TOML spec."""

import tomllib
from pathlib import Path
from typing import Any

import xarray as xr

from jaxbai.core.checks import InputError, check_choice
from jaxbai.sweep.catalog import Catalog, fields_of, make
from jaxbai.sweep.games import GAMES, catalog_of, game_of
from jaxbai.sweep.runner import run

_TABLES = {"arms": "an [arms] table", "learner": "a [[learner]] table"}
MAX_BYTES = 2**26


def run_spec(
    spec: Path | str, out: Path | str | None = None, progress: bool = True, **options: Any
) -> xr.Dataset:
    """Run the sweep that a TOML file describes. The options are those of `run`."""
    options.setdefault("inputs", [spec])
    return run(**read_spec(Path(spec)) | options, out=out, progress=progress)


def read_spec(path: Path) -> dict[str, Any]:
    """The arguments of `run` that a spec gives. Its paths are relative to it."""
    if not path.is_file():
        raise InputError(f"There is no spec file at {path}. Correct the path.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB for a spec.")
    try:
        spec = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    named = spec.pop("game", None)
    game = game_of(None, spec) if named is None else GAMES[check_choice("game", named, GAMES)]
    catalog = catalog_of(game)
    loose = ("game", "trials", "seed", "keep", *game.SETTINGS, *game.OPTIONS)
    for field in spec:
        check_choice("spec field", field, (*loose, *catalog))
    spec.setdefault("adversary", {"name": "none"})
    for role in catalog:
        if role != "arms" and isinstance(spec.get(role), list):
            spec[role] = [_part(catalog, role, table, path.parent, loose) for table in spec[role]]
        elif role in spec:
            spec[role] = _part(catalog, role, spec[role], path.parent, loose)
    for field, example in game.EXAMPLES.items():
        if field not in spec:
            table = f'{_TABLES.get(field)} with, say, `name = "{example}"`'
            line = f"a line such as `{field} = {example}` above the first table"
            raise InputError(f"{path} gives no {field}. Add {table if field in _TABLES else line}.")
    return spec


def _part(catalog: Catalog, role: str, table: Any, folder: Path, loose: tuple[str, ...]) -> Any:
    if not isinstance(table, dict) or "name" not in table:
        heading = "one [arms] table" if role == "arms" else f"a [[{role}]] table"
        raise InputError(f"{role} must be {heading} with a `name` field; got {table!r:.200}.")
    parameters = {field: value for field, value in table.items() if field != "name"}
    known = {field.name for field in fields_of(catalog[role].get(str(table["name"])))}
    for field in sorted((parameters.keys() & loose) - known):
        raise InputError(f"{field} stands inside the {role} table. Move it above the first table.")
    if isinstance(parameters.get("path"), str):
        parameters["path"] = folder / Path(parameters["path"]).expanduser()
    return make(catalog, role, table["name"], parameters)
