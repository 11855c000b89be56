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

from jaxbai.core import kernels
from jaxbai.core.checks import InputError
from jaxbai.core.compiling import jit
from jaxbai.core.draws import derive
from jaxbai.core.selection import sort_with_numpy

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 2**15  # numbers in each array of a batch on a CPU, so that a batch stays in cache
_CHUNK = 2**25  # numbers in a chunk, which then takes about half a second on one core
_CHUNK_NANOSECONDS = 2**28
_ACCELERATOR = 256  # how much larger both are elsewhere


class Task(NamedTuple):
    """One cell, ready to be played."""

    play: Callable[[Array, Any], Any]  # returns a NamedTuple of arrays
    game: Any
    seed: int
    double: bool  # whether it needs 64-bit types
    held: int  # about how many numbers a trial holds in an array
    work: int  # about how many it draws, or the nanoseconds that it takes if it `branches`
    own_code: bool  # whether it runs a user's code, which can change between calls
    branches: bool = False  # whether trials take such different paths that a CPU plays each alone


class _Shape(NamedTuple):
    """All that a compiled program depends on."""

    play: Callable[[Array, Any], Any]
    structure: Any
    types: tuple[Any, ...]
    double: bool
    batch: int
    batches: int
    alone: bool = False  # whether it is one native function, which plays trial after trial


@dataclasses.dataclass(unsafe_hash=True)
class Program:
    """Plays a chunk of trials of any game of one shape."""

    shape: _Shape
    digest: str = ""  # its fingerprint, if it holds a user's code

    def chunk(self, task: Task) -> int:
        """The most trials that one call plays."""
        most = self.shape.batch * self.shape.batches
        return min(most, max(_CHUNK_NANOSECONDS // task.work, 1)) if self.shape.alone else most

    @functools.cached_property
    def _traced(self) -> jax.stages.Traced:
        shape = self.shape
        leaves = [
            jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in shape.types
        ]
        with jax.enable_x64(shape.double):
            compiler = kernels.jit if shape.alone else jit
            return compiler(functools.partial(_play_chunk, shape)).trace(
                shape.structure.unflatten(leaves), np.zeros(4, np.uint32)
            )

    @functools.cached_property
    def _lowered(self) -> jax.stages.Lowered:
        with jax.enable_x64(self.shape.double):
            return self._traced.lower()

    def fits(self) -> bool:
        """Whether it can be compiled in its shape's way."""
        return not self.shape.alone or kernels.fits(self._traced.jaxpr.jaxpr)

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
            found = self._compiled(task.game, numbers)
        return {
            name: np.asarray(column).reshape(-1, *column.shape[2:])[: stop - start]
            for name, column in (found[0] if self.shape.alone else found)._asdict().items()
        }


def _play_chunk(shape: _Shape, game: Any, numbers: Array) -> Any:
    seed = jax.random.wrap_key_data(numbers[:2], impl="threefry2x32")

    def alone(keys: Array, game: Any) -> Any:
        return jax.tree.map(lambda x: x[None], shape.play(keys[0], game))

    play = jax.jit(alone if shape.alone else jax.vmap(shape.play, (0, None)))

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
    def program_for(shape: _Shape, own_code: bool) -> Program | None:
        program = Program(shape)
        if own_code:  # trace it anew, since it may read a global that has changed
            if not program.fits():
                return None
            program.digest = program.fingerprint()
        return _earliest(program)

    def choose(task: Task) -> Program:
        shape = _shape(task, trials)
        alone = task.branches and jax.default_backend() == "cpu"
        shapes = [shape._replace(batch=1, batches=2048, alone=True)] * alone + [shape]
        return next(filter(None, (program_for(shape, task.own_code) for shape in shapes)))

    return list(map(choose, tasks))


def _shape(task: Task, trials: int) -> _Shape:
    backend = jax.default_backend()
    if task.double and backend == "tpu":
        raise InputError(
            "This sweep needs 64-bit numbers, which a TPU lacks: its counts pass 2**31, its "
            "horizon passes a million, or its means are large beside their gaps. Run it on a CPU "
            "or a GPU."
        )
    scale, most = (1, 1024) if backend == "cpu" else (_ACCELERATOR, 2 * trials - 1)
    most = min(most, 2 * trials - 1) if task.branches else most  # a spare trial may take long
    batch = 1 << max(min(scale * _BATCH // task.held, most), 1).bit_length() - 1
    batches = max(min(scale * _CHUNK // task.work, scale * 2**14) // batch, 1)
    batches = 1 if task.branches else batches  # so that horizons share a program
    leaves, structure = jax.tree.flatten(task.game)
    with jax.enable_x64(task.double):
        types = tuple(map(jax.typeof, leaves))
    return _Shape(task.play, structure, types, task.double, batch, batches)


def workers() -> int:
    """How many programs run at a time: one for each core of a CPU."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (cores or 1) if jax.default_backend() == "cpu" else 2


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map over a thread for each core, in any order, with few items under way at a time."""
    pool = futures.ThreadPoolExecutor(threads := workers())
    try:
        pending: set[futures.Future[R]] = set()
        for item in items:
            pending.add(pool.submit(function, item))
            if len(pending) >= 4 * threads:
                done, pending = futures.wait(pending, return_when=futures.FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in futures.as_completed(pending))
    finally:
        pool.shutdown(cancel_futures=True)
