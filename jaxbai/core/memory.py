"""How much of the host's memory this process can still take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

# By controller, for versions 2 and 1 of Linux's control groups: the file that holds the limit, and
# the line of memory.stat that counts what cannot be given back.
_GROUPS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def free_bytes(root: Path = Path("/")) -> int:
    """The least of what the machine has free and what a container or a cluster job may add."""
    return max(min([psutil.virtual_memory().available, *_left_in_groups(root)]), 0)


def _left_in_groups(root: Path) -> Iterator[int]:
    """Past a group's limit, or a parent's, no allocation fails: the process is killed."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller not in _GROUPS:
            continue
        (limit, used), own = _GROUPS[controller], Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            with contextlib.suppress(OSError, ValueError):  # it is hidden, or its limit is "max"
                most = int((folder / limit).read_text())
                words = (folder / "memory.stat").read_text().split()
                yield most - int(words[words.index(used) + 1])
