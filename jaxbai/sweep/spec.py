"""Reading a sweep from a TOML spec."""

import tomllib
from pathlib import Path
from typing import Any

import xarray as xr

from jaxbai.core.checks import InputError, check_choice
from jaxbai.sweep import best_arm
from jaxbai.sweep.catalog import CATALOG, fields_of, make
from jaxbai.sweep.runner import run

_FIELDS = ("game", "trials", "seed", "epsilon", "sampling", "arms", "learner", "adversary")
_REQUIRED = {
    "epsilon": "a line such as `epsilon = 0.05` above the first table",
    "arms": 'an [arms] table with, say, `name = "ladder"`',
    "learner": 'a [[learner]] table with, say, `name = "robust-elimination"`',
}
MAX_BYTES = 2**26


def run_spec(spec: Path | str, out: Path | str | None = None, progress: bool = True) -> xr.Dataset:
    """Run the sweep that a TOML file describes, as `run` does."""
    return run(**read_spec(Path(spec)), out=out, progress=progress)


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
    check_choice("game", spec.pop("game", best_arm.NAME), [best_arm.NAME])
    for field in spec:
        check_choice("spec field", field, _FIELDS)
    spec.setdefault("adversary", {"name": "none"})
    for role in ("arms", "learner", "adversary"):
        if role != "arms" and isinstance(spec.get(role), list):
            spec[role] = [_part(role, table, path.parent) for table in spec[role]]
        elif role in spec:
            spec[role] = _part(role, spec[role], path.parent)
    for field, example in _REQUIRED.items():
        if field not in spec:
            raise InputError(f"{path} gives no {field}. Add {example}.")
    return spec


def _part(role: str, table: Any, folder: Path) -> Any:
    if not isinstance(table, dict) or "name" not in table:
        heading = "one [arms] table" if role == "arms" else f"a [[{role}]] table"
        raise InputError(f"{role} must be {heading} with a `name` field; got {table!r:.200}.")
    parameters = {field: value for field, value in table.items() if field != "name"}
    known = {field.name for field in fields_of(CATALOG[role].get(str(table["name"])))}
    for field in sorted((parameters.keys() & _FIELDS) - known):
        raise InputError(f"{field} stands inside the {role} table. Move it above the first table.")
    if isinstance(parameters.get("path"), str):
        parameters["path"] = folder / Path(parameters["path"]).expanduser()
    return make(role, table["name"], parameters)
