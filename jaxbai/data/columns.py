"""Finding a table's columns by their names, and reading them as names or numbers."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxbai.core.checks import InputError, check_choice, listing
from jaxbai.data import numerals
from jaxbai.data.tables import Sheet, as_text, key
from jaxbai.data.text import tidy

Usual = Sequence[str]  # a column's usual names in groups, the likeliest first: ["arm", "name id"]


_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, which are read as names or numbers when those are asked for."""

    sheet: Sheet
    name: str
    cells: pd.Series  # as in `Sheet.cells`

    @functools.cached_property
    def _coded(self) -> tuple[np.ndarray, list[str]]:
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        pairs = zip(values.to_numpy(object), values.isna(), strict=True)
        texts = ["" if missing else tidy(as_text(value)) for value, missing in pairs]
        merged, distinct = pd.factorize(np.array(texts, object))
        return merged[codes], distinct.tolist()

    @property
    def texts(self) -> list[str]:
        """Its different texts, in the order of their first rows."""
        return self._coded[1]

    @property
    def codes(self) -> np.ndarray:
        """[rows] an index into `texts`."""
        return self._coded[0]

    @property
    def rows(self) -> pd.Index:
        return self.cells.index

    def at(self, row: int) -> str:
        """Where one of its cells stands, for a message."""
        return f"{self.sheet.source}, row {self.rows[row]}, column {self.name!r},"

    def first(self, text: int) -> int:
        """The first row that holds one of its texts."""
        return int(np.argmax(self.codes == text))

    def numbers(self, decimal: str | None, counts: bool = False, words: bool = False) -> np.ndarray:
        """Each row's number. Counts must be whole and not negative."""
        delimiter = self.sheet.delimiter
        if not counts and (found := numerals.plain(self.cells, delimiter, decimal)) is not None:
            return found
        texts = [_WORDS.get(text.casefold(), text) for text in self.texts] if words else self.texts
        values = numerals.numbers(
            texts, lambda i: self.at(self.first(i)), delimiter, decimal, counts
        )
        for bad in np.flatnonzero(counts & ((values < 0) | (values % 1 > 0)))[:1]:
            raise InputError(
                f"{self.at(self.first(bad))} holds {self.texts[bad]!r}, but a count is a whole "
                "number from 0 up."
            )
        return values[self.codes]

    def flags(self, decimal: str | None) -> np.ndarray:
        """As `numbers`, but true and yes are 1, and false and no are 0."""
        return self.numbers(decimal, words=True)


def all_names(usual: Mapping[str, Usual], given: Sequence[str | None]) -> list[str]:
    """The names by which a header can be recognised."""
    groups = (group for groups in usual.values() for group in groups)
    return [*(n for group in groups for n in group.split()), *map(str, filter(None, given))]


def find(sheet: Sheet, role: str, given: str | None, usual: Usual = ()) -> int | None:
    """The place of the column that is named, or else of the one with a usual name, if any."""
    for names in (group.split() for group in usual) if given is None else [[str(given)]]:
        keys = set(map(key, names))
        places = [i for i, name in enumerate(sheet.header) if name == given]
        places = places or [i for i, name in enumerate(sheet.header) if name and key(name) in keys]
        if len(places) > 1:
            raise InputError(
                f"{sheet.source} has more than one column that could be its {role}: "
                f"{listing(repr(sheet.header[i]) for i in places)}. Set `{role}` to one of them, "
                "or rename the others."
            )
        if places:
            return places[0]
    if given is not None:
        check_choice(f"{role} column", given, sheet.header)
    return None


def take(sheet: Sheet, places: Sequence[int]) -> list[Column]:
    """Read these columns, without the rows in which all of them are empty."""
    if len(set(places)) < len(places):
        twice = sheet.header[max(places, key=places.count)]
        raise InputError(f"{sheet.source}: the column {twice!r} cannot serve two purposes.")
    frame = sheet.cells(places)

    def columns(frame: pd.DataFrame) -> list[Column]:
        return [Column(sheet, sheet.header[p], frame.iloc[:, i]) for i, p in enumerate(places)]

    found, empty = columns(frame), np.ones(len(frame), bool)
    for column in found:
        if empty.any():
            empty &= np.array([not text for text in column.texts])[column.codes]
    if empty.all():
        raise InputError(f"{sheet.source} has no rows below its header.")
    return columns(frame[~empty]) if empty.any() else found


def arms_in(*columns: Column, repeated: bool = True) -> tuple[list[str], list[np.ndarray]]:
    """The arms' names, and for each column, each row's arm. `repeated` names must match in case."""
    seen: dict[str, tuple[Column, int]] = {}
    for column in columns:
        for index, text in enumerate(column.texts):
            if not text:
                raise InputError(f"{column.at(column.first(index))} is empty. Name the arm.")
            other, at = seen.setdefault(text.casefold() if repeated else text, (column, index))
            if other.texts[at] != text:
                raise InputError(
                    f"{column.at(column.first(index))} holds {text!r}, and row "
                    f"{other.rows[other.first(at)]} holds {other.texts[at]!r}. If they are one "
                    "arm, spell them alike, and if not, rename one."
                )
    names = [column.texts[index] for column, index in seen.values()]
    places = {name: place for place, name in enumerate(names)}
    return names, [np.array([places[text] for text in c.texts])[c.codes] for c in columns]
