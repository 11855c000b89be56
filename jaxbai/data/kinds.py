"""Telling what kind of data a file or a DataFrame holds."""

import contextlib
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError, check_choice
from jaxbai.data import battles, preflib, rewards
from jaxbai.data.columns import all_names
from jaxbai.data.matrices import MatrixFile
from jaxbai.data.pkis2 import Pkis2
from jaxbai.data.tables import NoHeader, key, read_table

KINDS: dict[str, Any] = {
    "table": rewards.Table,
    "matrix": MatrixFile,
    "battles": battles.Battles,
    "preflib": preflib.PrefLib,
    "pkis2": Pkis2,
}


def reader_for(source: Any, fields: Mapping[str, Any]) -> Any:
    """A reader with these fields. The field `kind` says which; by default the file shows it."""
    kind, fields = fields.get("kind"), {n: v for n, v in fields.items() if n != "kind"}
    kind = _kind(source, fields) if kind is None else check_choice("kind", kind, KINDS)
    for field in fields:
        check_choice(f"{kind} field", field, _fields(kind))
    return KINDS[kind](source, **fields)


def _fields(kind: str) -> list[str]:
    return [field.name for field in dataclasses.fields(KINDS[kind]) if field.name != "path"]


def _kind(source: Any, fields: Mapping[str, Any]) -> str:
    if isinstance(source, str | Path) and Path(source).suffix.lower() in preflib.SUFFIXES:
        return "preflib"
    if len(fitting := [kind for kind in KINDS if fields.keys() <= set(_fields(kind))]) == 1:
        return fitting[0]

    def matrix() -> str:
        MatrixFile(source, **{n: v for n, v in fields.items() if n in _fields("matrix")}).read()
        return "matrix"

    known = all_names(rewards.USUAL | battles.USUAL, ())
    try:
        sheet = read_table(source, known, fields.get("sheet"))
    except NoHeader as no_table:
        try:
            return matrix()
        except InputError as no_matrix:
            raise InputError(f"As a table: {no_table}\nAs a matrix: {no_matrix}") from None
    if {"compound", "chemotype", "smiles"} <= set(map(key, sheet.header)) and len(
        sheet.header
    ) > 99:
        return "pkis2"
    if battles.Battles(source).places(sheet):
        return "battles"
    form = None
    with contextlib.suppress(InputError):
        form = rewards.Table(source).form(sheet)[0]
    if form not in (None, rewards.RATINGS):
        return "table"
    try:
        matrix()
    except InputError as no_matrix:
        if form:
            return "table"
        raise InputError(
            f"{sheet.source} has the columns {', '.join(sheet.header):.200}. For rewards, set "
            "`arm` and one of `mean`, `reward`, `successes` or `ratings` to columns' names; for "
            f"battles, `left`, `right` and `winner`.\nAs a matrix: {no_matrix}"
        ) from None
    if form and key(sheet.header[0]):
        raise InputError(f"{sheet.source} may hold ratings or wins. Set `kind` to table or matrix.")
    return "matrix"
