"""Arms' names."""

import collections
from collections.abc import Iterable
from typing import Any

from jaxbai.core.checks import InputError


def names_for(size: int, names: Any) -> list[str]:
    """One different name for each of `size` arms, as text."""
    listed = isinstance(names, Iterable) and not isinstance(names, str)
    if not listed or len(labels := [str(name) for name in names]) != size:
        raise InputError(
            f"names must be {size} different names, one for each arm; got {names!r:.200}."
        )
    for name, times in collections.Counter(labels).most_common(1):
        if times > 1:
            raise InputError(f"The arms need different names, but {times} are called {name!r}.")
    return labels
