"""The memory and the threads that a sweep may use."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from typing import TypeVar

import jax

from jaxbai.core.memory import free_bytes

T = TypeVar("T")
R = TypeVar("R")


def memory() -> int:
    """The bytes that programs may take on each device."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return int(0.8 * limit)
    return int(0.8 * free_bytes()) // jax.local_device_count()


def workers() -> int:
    """How many programs run at a time: one for each core of a CPU."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (cores or 1) if jax.default_backend() == "cpu" else 2


def in_parallel(
    function: Callable[[T], R],
    items: Iterable[T],
    threads: int = 0,
    ending: threading.Event | None = None,
) -> Generator[R, None, None]:
    """Map over threads, one for each core by default, in any order, with few items under way.

    However it ends, it sets `ending`, and then waits for the calls that have begun.
    """
    pool = futures.ThreadPoolExecutor(threads := threads or workers())
    try:
        pending: set[futures.Future[R]] = set()
        for item in items:
            pending.add(pool.submit(function, item))
            patience = None if len(pending) >= 4 * threads else 0
            done, pending = futures.wait(pending, patience, futures.FIRST_COMPLETED)
            yield from (future.result() for future in done)
        yield from (future.result() for future in futures.as_completed(pending))
    finally:
        if ending:
            ending.set()
        pool.shutdown(cancel_futures=True)
