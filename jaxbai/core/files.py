"""Writing files so that an interruption never leaves half of one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path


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


def remove_scratch(folder: Path) -> None:
    """Delete what killed writers left in a folder. No other may be at work there."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        path.unlink(missing_ok=True)
