"""Finding a table's columns by their names, and reading them as names or numbers."""

import operator
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbai.core.checks import InputError, check_choice
from jaxbai.core.names import listing
from jaxbai.data import numerals
from jaxbai.data.tables import Sheet, as_text, key
from jaxbai.data.text import tidy

Usual = Sequence[str]  # a column's usual names in groups, the likeliest first: ["arm", "name id"]


class Column(NamedTuple):
    """A column as its different texts, in the order of their first rows, and each row's."""

    sheet: Sheet
    name: str
    texts: list[str]
    codes: np.ndarray  # [rows] an index into `texts`
    rows: np.ndarray  # [rows] their numbers in the file, or their labels in the DataFrame

    def at(self, row: int) -> str:
        """Where one of its cells stands, for a message."""
        return f"{self.sheet.source}, row {self.rows[row]}, column {self.name!r},"

    def first(self, text: int) -> int:
        """The first row that holds one of its texts."""
        return int(np.argmax(self.codes == text))

    def numbers(self, decimal: str | None, counts: bool = False) -> np.ndarray:
        """Each row's number. Counts must be whole and not negative."""
        values = numerals.numbers(
            self.texts, lambda i: self.at(self.first(i)), self.sheet.delimiter, decimal, counts
        )
        for bad in np.flatnonzero(counts & ((values < 0) | (values % 1 > 0)))[:1]:
            raise InputError(
                f"{self.at(self.first(bad))} holds {self.texts[bad]!r}, but a count is a whole "
                "number from 0 up."
            )
        return values[self.codes]

    def flags(self, decimal: str | None) -> np.ndarray:
        """As `numbers`, but true and yes are 1, and false and no are 0."""
        words = {"true": "1", "yes": "1", "false": "0", "no": "0"}
        return self._replace(texts=[words.get(t.casefold(), t) for t in self.texts]).numbers(
            decimal
        )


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
    if isinstance(frame := sheet.rows, pd.DataFrame):
        rows, cells = frame.index.to_numpy(), [frame.iloc[:, place] for place in places]
    else:
        pick, numbers, flat = operator.itemgetter(*places, 0), [], []
        for number, row in frame:  # one flat list, which gives the garbage collector no work
            numbers.append(number)
            flat.extend(pick(row))
        rows = np.array(numbers, int)
        cells = list(np.array(flat, object).reshape(-1, len(places) + 1).T[:-1])
    coded = [_coded(column) for column in cells]
    filled = np.any([(texts != "")[codes] for codes, texts in coded], axis=0)
    if not filled.any():
        raise InputError(f"{sheet.source} has no rows below its header.")
    columns = []
    for place, (codes, texts) in zip(places, coded, strict=True):
        codes, used = pd.factorize(codes[filled])
        columns.append(Column(sheet, sheet.header[place], list(texts[used]), codes, rows[filled]))
    return columns


def _coded(cells: np.ndarray | pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, values = pd.factorize(cells)  # a missing value has the code -1, the last
    texts = [tidy(as_text(value)) for value in values.tolist()]
    merged, texts = pd.factorize(np.array([*texts, ""], object))
    return merged[codes], texts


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
