"""Numbers as people write them: either decimal mark, groups of thousands, or a percent sign."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from jaxbai.core.checks import InputError, check_choice

_PATTERNS = {
    mark: re.compile(
        rf"([-+]?)([1-9]\d{{0,2}}(?:[{other}'\u2019\s]\d{{3}})+|\d*)(?:[{mark}](\d*))?"
        r"(?:[eE]([-+]?\d{1,3}))?\s*(%?)"
    )
    for mark, other in (".,", ",.")
}


def number(text: str, mark: str) -> float | None:
    """The number that a text holds if `mark` is the decimal mark, or None.

    >>> number("1.234,5", ","), number("7 %", "."), number("1,5", ".")
    (1234.5, 0.07, None)
    """
    found = _PATTERNS[mark].fullmatch(text.replace("\u2212", "-"))
    if not found or not (found[2] or found[3]):
        return None
    sign, whole, part, power, percent = found.groups("")
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    value = float(f"{sign}{digits}.{part}e{int(power or 0) - 2 * bool(percent)}")
    return value if math.isfinite(value) else None


def any_number(text: str) -> float | None:
    """The number that a text holds with a decimal point, or else with a decimal comma."""
    return found if (found := number(text, ".")) is not None else number(text, ",")


def plain(
    cells: Any, delimiter: str, decimal: str | None, counts: bool = False
) -> np.ndarray | None:
    """What `numbers` would give, at once, if all are bare numbers with the expected mark."""
    try:
        found = pa.array(cells)
        if counts and compute.any(compute.match_substring_regex(found, "[.,]")).as_py():
            return None  # the mark may group thousands
        if (mark := _usual(delimiter) if decimal is None else decimal) == ",":
            found = compute.replace_substring(compute.replace_substring(found, ".", "?"), ",", ".")
        values = np.array(found.cast(pa.float64()))
    except (pa.ArrowException, OverflowError):
        return None
    sound = mark in (".", ",") and found.type != pa.bool_() and np.isfinite(values).all()
    return values if sound else None


def numbers(
    texts: Sequence[str],
    place: Callable[[int], str],
    delimiter: str,
    decimal: str | None = None,
    counts: bool = False,
) -> np.ndarray:
    """Read texts that share one decimal mark. `place` says where the text of an index stands."""
    marks = ".," if decimal is None else check_choice("decimal mark", decimal, (".", ","))
    if (found := plain(texts, delimiter, decimal, counts)) is not None:
        return found
    texts, readings, stuck = list(texts), {}, []
    for mark in marks:
        values: list[float] = []
        for text in texts:
            if (value := number(text, mark)) is None:
                stuck.append(len(values))
                break
            values.append(value)
        else:
            readings[mark] = np.array(values)
    if not readings:
        bad = next((i for i, text in enumerate(texts) if any_number(text) is None), None)
        if bad is None:
            raise InputError(
                f"{place(max(stuck))} holds {texts[max(stuck)]!r}, but other numbers have the "
                "other decimal mark. Use one mark for all."
            )
        fault = f"holds {texts[bad]!r:.80}, which is not a number" if texts[bad] else "is empty"
        raise InputError(f"{place(bad)} {fault}. Correct it, or delete the row.")
    first, *others = readings.values()
    for unclear in np.flatnonzero(first != others[0])[:1] if others else ():
        first = readings[_meant(texts[unclear], place(unclear), delimiter, counts)]
    percent = np.array([text.endswith("%") for text in texts], bool)
    for bare in np.flatnonzero(percent.any() & ~percent & (np.abs(first) >= 1))[:1]:
        raise InputError(
            f"{place(bare)} holds {texts[bare]!r}, but other numbers have a percent sign. Give "
            "it to all or to none."
        )
    return first


def _usual(delimiter: str) -> str:
    return "," if delimiter == ";" else "."


def _meant(text: str, place: str, delimiter: str, counts: bool) -> str:
    """The decimal mark, where every number that has a mark looks like 1.234 or 1,234."""
    if (usual := _usual(delimiter)) in text:
        if not counts or delimiter in ("", ","):
            return usual
    elif counts:
        return usual
    raise InputError(
        f"{place} holds {text!r}, which may be {number(text, '.'):g} or {number(text, ','):g}. "
        'Set `decimal` to "." or ",".'
    )
