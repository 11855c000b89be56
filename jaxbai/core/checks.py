"""Checks of users' values, made on the host before anything runs."""

import dataclasses
import difflib
import functools
import math
import numbers
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the fix."""


def check_number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strict: bool = False,
    hint: str = "",
) -> float:
    """Return `value` if it is a finite number from `low` to `high`, ends excluded if `strict`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number; got {value!r}. {hint}".strip())
    inside = low < value < high if strict else low <= value <= high  # type: ignore[operator]
    if not (inside and abs(value) != math.inf):
        limits = [f"above {low:g}" if strict else f"at least {low:g}"] * (low > -math.inf)
        limits += [f"below {high:g}" if strict else f"at most {high:g}"] * (high < math.inf)
        wanted = " and ".join(limits) or "finite"
        raise InputError(f"{name} must be {wanted}; got {value}. {hint}".strip())
    return float(value)


def check_count(name: str, value: Any, low: int, high: int, hint: str = "") -> int:
    """Return `value` as an integer if it is a whole number from `low` to `high`."""
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= int(value) <= high:
        shown = value if isinstance(value, numbers.Real) else repr(value)
        wanted = f"a whole number from {low:,} to {high:,}"
        raise InputError(f"{name} must be {wanted}; got {shown}. {hint}".strip())
    return int(value)


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is true or false."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false; got {value!r}.")
    return value


def check_choice(what: str, value: Any, choices: Iterable[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise suggest the nearest."""
    known = list(choices)
    if isinstance(value, str) and value in known:
        return value
    folded = {choice.casefold(): choice for choice in known}
    near = difflib.get_close_matches(str(value).casefold(), folded, n=1)
    guess = f" Did you mean {folded[near[0]]!r}?" if near else ""
    options = f" Choose from: {listing(known, 12)}." if known else " None is expected here."
    raise InputError(f"Unknown {what} {value!r}.{guess}{options}")


def check_built(arms: Any, kind: type[T], fix: str) -> T:
    """The instance that a recipe builds, or the instance itself, if it is of this kind."""
    instance = arms.build() if hasattr(arms, "build") else arms
    if not isinstance(instance, kind):
        raise InputError(f"{arms!r:.200} is no {fix}.")
    return instance


def listing(names: Iterable[Any], most: int = 5, separator: str = ", ") -> str:
    """The first few of many names, for a message.

    >>> listing("abcde", 3)
    'a, b, c and 2 more'
    """
    texts = list(map(str, names))
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return separator.join(texts[:most]) + more


def checked_fields(cls: type[T]) -> type[T]:
    """Make a dataclass answer a misspelt keyword with the nearest of its fields."""
    init, names = cls.__init__, [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]

    @functools.wraps(init)
    def checked(self: T, *values: Any, **fields: Any) -> None:
        for name in fields.keys() - names:
            check_choice(f"{cls.__name__} field", name, names)
        init(self, *values, **fields)

    cls.__init__ = checked  # type: ignore[method-assign, assignment]
    return cls
