"""Reading a sweep from a TOML spec."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr

from jaxbai.core.checks import InputError, check_choice
from jaxbai.data.text import checked_file, read_text
from jaxbai.sweep.adapter import Adapter
from jaxbai.sweep.catalog import Catalog, fields_of, make
from jaxbai.sweep.games import GAMES, catalog_of, game_of
from jaxbai.sweep.runner import run

_TABLES = {"arms": "an [arms] table", "learner": "a [[learner]] table"}
MAX_BYTES = 2**26
_HABITS = (
    (r"^\s*[^=\[\s]+[^=]*$", "Start a title or a comment with #."),
    ("[\u201c\u201d\u2018\u2019]", 'Use straight quotation marks: "text".'),
    (r"\\", "Write a path with /, or put it in single quotation marks."),
    ("\xa0", "Replace its no-break space by a plain one."),
    (r"\d\s*%", "For 5%, write 0.05."),
    (r"\d,\d|;", "Write decimals with a point and lists with commas: [0.05, 0.1]."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*\[?\s*[^\W\d]", "Put text in quotation marks."),
)


def run_spec(
    spec: Path | str, out: Path | str | None = None, progress: bool = True, **options: Any
) -> xr.Dataset:
    """Run the sweep that a TOML file describes. The options are those of `run`."""
    options.setdefault("inputs", [spec])
    return run(**read_spec(Path(spec)) | options, out=out, progress=progress)


def read_spec(path: Path) -> dict[str, Any]:
    """The arguments of `run` that a spec gives. Its paths are relative to it."""
    text = re.sub(r"\r+\n?", "\n", read_text(path := checked_file(path, "spec file", MAX_BYTES)))
    try:
        spec = _folded(tomllib.loads(text), ["game"])
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_cause(text, error)}") from None
    named = _spelt(spec.pop("game", None), GAMES)
    spec = _folded(
        spec, (name for game in GAMES.values() for name in (*_loose(game), *game.CATALOG))
    )
    game = game_of(None, spec) if named is None else GAMES[check_choice("game", named, GAMES)]
    catalog = catalog_of(game)
    loose = _loose(game)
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


def read_fields(lines: Iterable[str]) -> dict[str, Any]:
    """Fields given as FIELD=VALUE, where text needs no quotation marks.

    >>> read_fields(["sigma=0.5", "arm=Page title", "ratings={poor=1, good=2}"])
    {'sigma': 0.5, 'arm': 'Page title', 'ratings': {'poor': 1, 'good': 2}}
    """
    fields = {}
    for name, equals, value in (line.partition("=") for line in lines):
        if not equals:
            raise InputError(f"Write {name!r} as FIELD=VALUE, such as fill=bradley-terry.")
        try:
            fields[name.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            fields[name.strip()] = value.strip()
    return fields


def _loose(game: Adapter) -> tuple[str, ...]:
    """The fields that stand above the first table."""
    return ("game", "trials", "seed", "keep", *game.SETTINGS, *game.OPTIONS)


def _spelt(word: Any, known: Iterable[str]) -> Any:
    """A known name in its own letter case; anything else as it is."""
    if not isinstance(word, str) or word in (names := list(known)):
        return word
    return next((name for name in names if name.casefold() == word.strip().casefold()), word)


def _folded(table: Any, fields: Iterable[str]) -> Any:
    """A table whose known fields are in their own letter case."""
    if not isinstance(table, dict):
        return table
    known, found = list(fields), {}
    for field, value in table.items():
        if (name := _spelt(field, known)) in found:
            raise InputError(f"The spec gives {name} twice, in different letter case. Keep one.")
        found[name] = value
    return found


def _cause(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line that TOML stumbled over, and the habit that is likely to be at fault."""
    at = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1] if at else text.rpartition("\n")[2]
    hint = next((hint for pattern, hint in _HABITS if re.search(pattern, line)), "")
    return f" It reads `{line.strip():.100}`. {hint}".rstrip()


def _part(catalog: Catalog, role: str, table: Any, folder: Path, loose: tuple[str, ...]) -> Any:
    table = _folded(table, ["name"])
    if not isinstance(table, dict) or "name" not in table:
        heading = "one [arms] table" if role == "arms" else f"a [[{role}]] table"
        raise InputError(f"{role} must be {heading} with a `name` field; got {table!r:.200}.")
    name = _spelt(table.pop("name"), catalog[role])
    known = {field.name for field in fields_of(catalog[role].get(str(name)))}
    parameters = _folded(table, known)
    for field in sorted((parameters.keys() & loose) - known):
        raise InputError(f"{field} stands inside the {role} table. Move it above the first table.")
    if isinstance(parameters.get("path"), str):
        parameters["path"] = folder / Path(parameters["path"]).expanduser()
    return make(catalog, role, name, parameters)
