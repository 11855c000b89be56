"""Stored files: written whole or not at all, and read only if their format is known."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxbai.core.checks import InputError


@contextlib.contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds.

    If `durable`, it first waits until the disk has the bytes, so that they outlast a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def read_versioned(path: Path, name: str, version: int, what: str) -> dict[str, Any]:
    """A JSON object in the format of this name, at this version or an earlier one."""
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not {what}: {error}.") from None
    if not isinstance(stored, dict) or stored.get("format") != name:
        raise InputError(f"{path} is not {what}. It was left as it is.")
    if stored.get("format_version") not in range(1, version + 1):
        raise InputError(
            f"{path} has format version {stored.get('format_version')}, and this jaxbai reads up "
            f"to version {version}. Upgrade jaxbai."
        )
    return stored


def remove_scratch(folder: Path) -> None:
    """Delete what killed writers left in a folder. No other may be at work there."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        path.unlink(missing_ok=True)
