"""From a user's file to its text."""

import codecs
import contextlib
import unicodedata
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError

MAX_BYTES = 2**28
# After UTF-8, in order of trust. Statistics would often mistake a table's few accents.
_ENCODINGS = ["utf_32", "utf_16", "cp1252"]


def checked_file(path: Any, what: str = "file", limit: int = MAX_BYTES) -> Path:
    """The path of a file that exists and is not too large."""
    if not isinstance(path, Path | str) or not (found := Path(path).expanduser()).is_file():
        raise InputError(f"There is no {what} at {path!s:.300}. Correct the path.")
    if found.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MB for a {what}.")
    return found


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    return read_utf8(path).decode()


def read_utf8(path: Path) -> bytes:
    """That text in UTF-8, with no mark."""
    data = path.read_bytes()
    with contextlib.suppress(UnicodeDecodeError):
        if data.isascii() or data.decode():
            return data.removeprefix(codecs.BOM_UTF8)
    import charset_normalizer

    valid = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    if not valid:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(min(valid, key=lambda match: _ENCODINGS.index(match.encoding))).encode()


def tidy(text: str) -> str:
    """A name or a cell without outer spaces, and with accents in the form that keyboards type."""
    return unicodedata.normalize("NFC", text.strip())
