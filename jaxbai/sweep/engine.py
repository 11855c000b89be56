"""Batching, compiling and running trials. It knows a game only as a `play` function."""

import dataclasses
import functools
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core.checks import InputError
from jaxbai.core.compiling import jit
from jaxbai.core.draws import derive
from jaxbai.core.selection import sort_with_numpy

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 2**15  # numbers in each array of a batch on a CPU, so that a batch stays in cache
_CHUNK = 2**25  # numbers in a chunk, which then takes about half a second on one core
_ACCELERATOR = 256  # how much larger both are elsewhere


class Task(NamedTuple):
    """One cell, ready to be played."""

    play: Callable[[Array, Any], Any]  # returns a NamedTuple of scalars
    game: Any
    seed: int
    double: bool  # whether it needs 64-bit types
    held: int  # about how many numbers a trial holds in an array
    work: int  # about how many it draws
    own_code: bool  # whether it runs a user's code, which can change between calls


class _Shape(NamedTuple):
    """All that a compiled program depends on."""

    play: Callable[[Array, Any], Any]
    structure: Any
    types: tuple[Any, ...]
    double: bool
    batch: int
    batches: int


@dataclasses.dataclass(unsafe_hash=True)
class Program:
    """Plays a chunk of trials of any game of one shape."""

    shape: _Shape
    digest: str = ""  # its fingerprint, if it holds a user's code

    @property
    def chunk(self) -> int:
        """The most trials that one call plays."""
        return self.shape.batch * self.shape.batches

    @functools.cached_property
    def _traced(self) -> jax.stages.Traced:
        shape = self.shape
        leaves = [
            jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in shape.types
        ]
        with jax.enable_x64(shape.double):
            return jit(functools.partial(_play_chunk, shape)).trace(
                shape.structure.unflatten(leaves), np.zeros(4, np.uint32)
            )

    @functools.cached_property
    def _lowered(self) -> jax.stages.Lowered:
        with jax.enable_x64(self.shape.double):
            return self._traced.lower()

    def fingerprint(self) -> str:
        """A hash of its text and constants; unique if it calls Python, which is not in them."""
        text = str(self._traced.jaxpr)
        if len(re.findall(r"\b(pure|io)_callback\[", text)) > text.count(sort_with_numpy.__name__):
            return uuid.uuid4().hex
        return hashlib.sha256(self._lowered.as_text().encode()).hexdigest()

    def compile(self) -> None:
        """Compile it, unless that was done before."""
        self._compiled = self._lowered.compile()

    def run(self, task: Task, start: int, stop: int) -> dict[str, np.ndarray]:
        """The columns of trials `start` to `stop`, which may be up to `chunk` apart."""
        batches = -(-(stop - start) // self.shape.batch)
        numbers = np.array([task.seed >> 32, task.seed % 2**32, start, batches], np.uint32)
        with jax.enable_x64(task.double):
            found = self._compiled(task.game, numbers)._asdict()
        return {name: np.asarray(column).ravel()[: stop - start] for name, column in found.items()}


def _play_chunk(shape: _Shape, game: Any, numbers: Array) -> Any:
    seed = jax.random.wrap_key_data(numbers[:2], impl="threefry2x32")
    play = jax.jit(jax.vmap(shape.play, (0, None)))

    def keys(batch: Array) -> Array:
        return derive(seed, numbers[2] + batch * shape.batch + np.arange(shape.batch, dtype="u4"))

    def step(batch: Array, columns: Any) -> Any:
        return jax.tree.map(lambda c, x: c.at[batch].set(x), columns, play(keys(batch), game))

    row = play.eval_shape(keys(numbers[3]), game)
    empty = jax.tree.map(lambda x: jnp.zeros((shape.batches, *x.shape), x.dtype), row)
    return lax.fori_loop(np.uint32(0), numbers[3], step, empty)


@functools.lru_cache(maxsize=256)
def _earliest(program: Program) -> Program:
    """The first equal program of this process, which may be compiled already."""
    return program


def programs_for(tasks: Sequence[Task], trials: int) -> list[Program]:
    """A program for each task. Tasks of one shape share it, and so do later calls."""

    @functools.cache
    def program_for(shape: _Shape, own_code: bool) -> Program:
        program = Program(shape)
        if own_code:  # trace it anew, since it may read a global that has changed
            program.digest = program.fingerprint()
        return _earliest(program)

    return [program_for(_shape(task, trials), task.own_code) for task in tasks]


def _shape(task: Task, trials: int) -> _Shape:
    backend = jax.default_backend()
    if task.double and backend == "tpu":
        raise InputError(
            "This sweep needs 64-bit numbers, which a TPU lacks: its sample counts pass 2**31, or "
            "its means are large beside their gaps. Run it on a CPU or a GPU."
        )
    scale, most = (1, 1024) if backend == "cpu" else (_ACCELERATOR, 2 * trials - 1)
    batch = 1 << max(min(scale * _BATCH // task.held, most), 1).bit_length() - 1
    batches = max(min(scale * _CHUNK // task.work, scale * 2**14) // batch, 1)
    leaves, structure = jax.tree.flatten(task.game)
    with jax.enable_x64(task.double):
        types = tuple(map(jax.typeof, leaves))
    return _Shape(task.play, structure, types, task.double, batch, batches)


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map over a thread for each core, in any order, with few items under way at a time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = (cores or 1) if jax.default_backend() == "cpu" else 2
    pool = futures.ThreadPoolExecutor(workers)
    try:
        pending: set[futures.Future[R]] = set()
        for item in items:
            pending.add(pool.submit(function, item))
            if len(pending) >= 4 * workers:
                done, pending = futures.wait(pending, return_when=futures.FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in futures.as_completed(pending))
    finally:
        pool.shutdown(cancel_futures=True)
