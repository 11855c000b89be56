"""Keeping compiled programs between processes, on request."""

import os
import stat
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from jaxbai.core.checks import InputError

MAX_BYTES = 2**30


def cache_compilations() -> Path:
    """Keep what JAX compiles from now on in a folder that only you can use, and return it.

    Whoever can write a cache can run code as its reader, so it never stands in a sweep's folder.
    """
    import platformdirs

    folder = platformdirs.user_cache_path("jaxbai")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder = folder.resolve()
    if os.name == "posix":  # on Windows, a user's cache folder is private as it is
        _check_private(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    compilation_cache.reset_cache()  # JAX reads these settings once
    return folder


def is_caching() -> bool:
    """Whether this process has a cache, by `cache_compilations` or by JAX's own settings."""
    return bool(jax.config.values["jax_compilation_cache_dir"])


def _check_private(folder: Path) -> None:
    """Refuse a folder that others can enter, or put another in the place of."""
    for path in (folder, *folder.parents):
        info = path.stat()
        if path == folder:
            safe = info.st_uid == os.getuid() and not info.st_mode & 0o077
        else:  # a group that has its owner's number is that user's own
            writers = 0o002 if info.st_gid == info.st_uid else 0o022
            guarded = info.st_mode & stat.S_ISVTX or not info.st_mode & writers
            safe = info.st_uid in (0, os.getuid()) and bool(guarded)
        if not safe:
            raise InputError(
                f"{path} is open to other users, who could run code as you through a compilation "
                f"cache in {folder}. Close it with chmod, or set XDG_CACHE_HOME to your own folder."
            )
