"""The names by which specs and results know arms, learners and adversaries."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError, check_choice

Catalog = dict[str, dict[str, Any]]  # by role, which is arms, learner or adversary, then by name


def name_of(part: Any) -> str:
    """The `name` that a class declares, or else its own or a function's name in kebab case."""
    if isinstance(part, functools.partial):
        return name_of(part.func)
    owner = part if inspect.isclass(part) or inspect.isfunction(part) else type(part)
    declared = vars(owner).get("name")
    words = re.findall(r"[^\W_][^\W_A-Z]*", owner.__name__)
    return declared if isinstance(declared, str) else "-".join(words).lower()


def by_name(*parts: type) -> dict[str, Any]:
    """The entries of one role in a catalog."""
    return {name_of(part): part for part in parts}


def is_built_in(part: Any) -> bool:
    """Whether a class, a function or an object's class is this package's own."""
    return getattr(part, "__module__", "").partition(".")[0] == "jaxbai"


def fields_of(part: Any) -> tuple[dataclasses.Field[Any], ...]:
    """The parameters of a record or its class. A function has none."""
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    return tuple(field for field in fields if not field.metadata.get("inner"))


def values_of(part: Any) -> dict[str, Any]:
    """A part's parameters that hold a single value, or None."""
    values = ((field.name, getattr(part, field.name)) for field in fields_of(part))
    return {name: v for name, v in values if isinstance(v, int | float | str | Path | None)}


def changes_of(part: Any) -> dict[str, Any]:
    """Those of a part's single values that differ from their defaults."""
    defaults = {field.name: field.default for field in fields_of(part)}
    return {name: v for name, v in values_of(part).items() if v not in (None, defaults[name])}


def is_required(field: dataclasses.Field[Any]) -> bool:
    """Whether a parameter has no default."""
    return field.default is field.default_factory is dataclasses.MISSING


def make(catalog: Catalog, role: str, name: Any, parameters: Mapping[str, Any]) -> Any:
    """Build a named part, refusing unknown and missing parameters."""
    part = catalog[role][check_choice(f"{role} name", name, catalog[role])]
    for given in parameters:
        check_choice(f"{name} field", given, (field.name for field in fields_of(part)))
    for field in fields_of(part):
        if is_required(field) and field.name not in parameters:
            raise InputError(f"The {role} {name!r} needs the field {field.name!r}. Add it.")
    return part(**parameters) if inspect.isclass(part) else part
