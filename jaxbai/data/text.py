"""From a user's file to its text."""

import unicodedata
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError

MAX_BYTES = 2**28
# In order of trust. Statistics would often mistake the few accented letters of a table.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]


def checked_file(path: Any, what: str = "file", limit: int = MAX_BYTES) -> Path:
    """The path of a file that exists and is not too large."""
    if not isinstance(path, Path | str) or not (found := Path(path).expanduser()).is_file():
        raise InputError(f"There is no {what} at {path!s:.300}. Correct the path.")
    if found.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MB for a {what}.")
    return found


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    import charset_normalizer

    valid = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    if not valid:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(min(valid, key=lambda match: _ENCODINGS.index(match.encoding)))


def tidy(text: str) -> str:
    """A name or a cell without outer spaces, and with accents in the form that keyboards type."""
    return unicodedata.normalize("NFC", text.strip())
