"""From a user's file to its text."""

from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError

MAX_BYTES = 2**28
# Among all code pages, a file with a few accented letters is often taken for the wrong one.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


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

    best = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(best)
