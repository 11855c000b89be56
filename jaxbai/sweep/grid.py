"""Expanding lists of parameter values into the cells of a grid. It knows nothing of any game."""

import collections
import dataclasses
import inspect
import itertools
import math
import numbers
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbai.core.checks import InputError, check_count
from jaxbai.core.exact import meant
from jaxbai.sweep.catalog import Catalog, changes_of, fields_of, is_built_in, make, name_of

MAX_CELLS = 100_000


class Cell(NamedTuple):
    """One game of the grid, with a single value for every parameter."""

    arms: Any
    learner: Any
    adversary: Any
    settings: dict[str, Any]  # those that belong to no part, such as epsilon
    at: dict[str, Any]  # its learner's and adversary's labels, and its value on each of its axes
    instance: Any = None  # what its arms make, once they are built

    @property
    def seed(self) -> int:
        return check_count("seed", self.settings["seed"], 0, 2**63 - 1)

    @property
    def own_code(self) -> bool:
        """Whether a user wrote one of its players."""
        return not (is_built_in(self.learner) and is_built_in(self.adversary))


class Grid(NamedTuple):
    """The cells, and the values along each axis. The first two axes are the players."""

    axes: dict[str, list[Any]]
    cells: list[Cell]


class _Part(NamedTuple):
    label: str
    part: Any
    lists: dict[str, list[Any]]  # the values of each swept field


def expand(
    catalog: Catalog,
    arms: Any,
    learners: Any,
    adversaries: Any,
    settings: Mapping[str, Any],
    reserved: Collection[str],
) -> Grid:
    """Every combination. An axis whose name is `reserved` or shared gets its role as a prefix."""
    if _is_list(arms):
        raise InputError(
            "arms must be one set of arms, such as Means([0.9, 0.5]) or Matrix(table)."
        )
    given = {"arms": arms, "learner": learners, "adversary": adversaries}
    roles = {role: _parts(catalog, role, parts) for role, parts in given.items()}
    loose = {name: _values(name, value, "int") for name, value in settings.items()}
    swept = {role: [n for part in parts for n in part.lists] for role, parts in roles.items()}
    uses = collections.Counter(name for names in swept.values() for name in set(names))
    taken = {*reserved, *settings, *roles}

    def axis(role: str, name: str) -> str:
        shared = role != "arms" and (uses[name] > 1 or name == "num_arms")
        return f"{role}_{name}" if shared or name in taken else name

    size = math.prod(map(len, loose.values()))
    for parts in roles.values():
        size *= sum(math.prod(map(len, part.lists.values())) for part in parts)
    if size > MAX_CELLS:
        raise InputError(f"The grid has {size:,} cells; the limit is {MAX_CELLS:,}. Split it.")

    def variants(role: str) -> list[tuple[Any, dict[str, Any]]]:
        found = []
        for label, part, lists in roles[role]:
            for values in itertools.product(*lists.values()):
                chosen = dict(zip(lists, values, strict=True))
                variant = dataclasses.replace(part, **chosen) if chosen else part
                # A fixed or automatic value has its own place on another player's axis.
                own = {f.name for f in fields_of(variant) if _kind(f)}
                at = {axis(role, n): getattr(variant, n) for n in swept[role] if n in own}
                found.append((variant, at if role == "arms" else {role: label, **at}))
        return found

    cells = []
    for (learner, a), (adversary, b), (recipe, c), *values in itertools.product(
        variants("learner"), variants("adversary"), variants("arms"), *loose.values()
    ):
        chosen = dict(zip(loose, values, strict=True))
        at = {name: value for name, value in chosen.items() if _is_list(settings[name])}
        cells.append(Cell(recipe, learner, adversary, chosen, {**a, **b, **c, **at}))
    names = ["learner", "adversary", *(axis(r, name) for r in roles for name in swept[r])]
    names += [name for name in settings if _is_list(settings[name])]
    axes = {n: list(dict.fromkeys(cell.at[n] for cell in cells if n in cell.at)) for n in names}
    return Grid(axes, cells)


def _parts(catalog: Catalog, role: str, given: Any) -> list[_Part]:
    parts = []
    for part in given if isinstance(given, list | tuple) else [given]:
        if isinstance(part, str):
            part = make(catalog, role, part, {})
        if inspect.isclass(part):
            raise InputError(f"The {role} is a class. Call it: {part.__name__}().")
        lists, fixed = {}, {}
        for field in fields_of(part):
            if kind := _kind(field):
                values = _values(field.name, getattr(part, field.name), kind)
                fixed[field.name] = values[0]
                if _is_list(getattr(part, field.name)):
                    lists[field.name] = values
        parts.append(
            _Part(name_of(part), dataclasses.replace(part, **fixed) if fixed else part, lists)
        )
    if not parts:
        raise InputError(f"The list of {role}s is empty. Name at least one.")

    names = collections.Counter(part.label for part in parts)
    parts = [
        part._replace(label=_long_label(part)) if names[part.label] > 1 else part for part in parts
    ]
    for label, times in collections.Counter(part.label for part in parts).items():
        if times > 1:
            raise InputError(f"The {role} {label!r} is given twice. Remove or rename one.")
    return parts


def _long_label(part: _Part) -> str:
    """A label that tells two players of one name apart, by their fixed, changed parameters."""
    shown = changes_of(part.part) | dict.fromkeys(part.lists, "...")
    names = (field.name for field in fields_of(part.part))
    changed = ", ".join(f"{name}={shown[name]}" for name in names if _is_scalar(shown.get(name)))
    return f"{part.label}({changed})" if changed else part.label


def _kind(field: dataclasses.Field[Any]) -> str:
    """The type of a field that holds one value, so that a list in it is an axis; else ''."""
    written = field.type.__name__ if inspect.isclass(field.type) else str(field.type)
    if match := re.fullmatch(
        r"(?:(?:typing\.)?Optional\[)?(float|int|bool|str)(]|( \| str)? \| None)?", written
    ):
        return match[1]
    return type(field.default).__name__ if _is_scalar(field.default) else ""


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | str)


def _values(name: str, given: Any, kind: str) -> list[Any]:
    if not _is_list(given):
        return [_tidy(given, kind)]
    if not 0 < len(given) <= MAX_CELLS:
        raise InputError(f"{name} lists {len(given):,} values. Give from 1 to {MAX_CELLS:,}.")
    values = [
        _tidy(value, kind) for value in (np.asarray(given) if hasattr(given, "ndim") else given)
    ]
    if not all(map(_is_scalar, values)):
        raise InputError(f"{name} must be one value or a flat list of values; got {given!r}.")
    for value, times in collections.Counter(values).items():
        if times > 1:
            raise InputError(f"{name} lists {value} twice. Remove one.")
    return values


def _tidy(value: Any, kind: str) -> Any:
    """A plain Python value of the field's type, so that equal numbers share a compiled program."""
    if getattr(value, "ndim", None) == 0:
        value = np.asarray(value)[()]
    if isinstance(value, np.bool_ | np.str_):
        return value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return value
    if isinstance(value, numbers.Integral) and kind != "float":
        return int(value)
    number = meant(value) if math.isfinite(value) else float(value)
    return int(number) if kind == "int" and number.is_integer() else number
