"""Batching, compiling and running trials. It knows a game only as a `play` function."""

import dataclasses
import functools
import hashlib
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbai.core import kernels, lanes
from jaxbai.core.checks import InputError
from jaxbai.core.compiling import jit
from jaxbai.core.draws import derive
from jaxbai.core.selection import sort_with_numpy
from jaxbai.sweep import resources

_BATCH = 2**15  # numbers in each array of a batch on a CPU, so that a batch stays in cache
_CHUNK = 2**25  # numbers in a chunk, which then takes about half a second on one core
_CHUNK_NANOSECONDS = 2**28
_LANES = 32  # trials that a native function plays side by side, if they keep in step
_ACCELERATOR = 256  # how much larger both are elsewhere
_BYTES_HELD = 128  # for each number that a trial holds; a guess, until its program is compiled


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
    in_step: bool = False  # whether they are alike enough all the same to share its vector units


class _Shape(NamedTuple):
    """All that a compiled program depends on."""

    play: Callable[[Array, Any], Any]
    structure: Any
    types: tuple[Any, ...]
    double: bool
    batch: int
    batches: int
    alone: bool = False  # whether it is one native function, with a batch in its vector lanes
    devices: int = 1  # each plays its own batches


@dataclasses.dataclass(unsafe_hash=True)
class Program:
    """Plays a chunk of trials of any game of one shape."""

    shape: _Shape
    digest: str = ""  # its fingerprint, if it holds a user's code

    def __post_init__(self) -> None:
        self._compiling = threading.Lock()
        self._compiled: Any = None
        self.bytes = 0  # that a call takes on each device, once it is compiled

    @property
    def capacity(self) -> int:
        """The most trials that one call plays."""
        return self.shape.batch * self.shape.batches * self.shape.devices

    def chunk(self, task: Task, most: int = 0) -> int:
        """The trials to play at a time: one call's, or several short calls', up to `most`."""
        if self.shape.alone:
            trials = min(_CHUNK_NANOSECONDS // task.work, max(most, self.capacity))
            return max(trials // self.shape.batch, 1) * self.shape.batch
        calls = 1 if task.branches else min(_CHUNK // task.work, most) // self.capacity
        return self.capacity * max(calls, 1)

    def halved(self) -> "Program":
        """The same trials, in batches of half the size."""
        shape = self.shape._replace(batch=self.shape.batch // 2)
        return _earliest(Program(shape, self.digest))

    @functools.cached_property
    def _traced(self) -> jax.stages.Traced:
        shape = self.shape
        leaves = [
            jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in shape.types
        ]
        with jax.enable_x64(shape.double):
            compiler = kernels.jit if shape.alone else jit
            return compiler(chunk_function(shape)).trace(
                shape.structure.unflatten(leaves), np.zeros(4 * shape.devices, np.uint32)
            )

    @functools.cached_property
    def _lowered(self) -> jax.stages.Lowered:
        with jax.enable_x64(self.shape.double):
            return self._traced.lower()

    def fits(self) -> bool:
        """Whether it can be compiled in its shape's way."""
        return not self.shape.alone or kernels.fits(self._traced.jaxpr.jaxpr)

    def calls_python(self) -> bool:
        """Whether it calls back into Python."""
        return "callback[" in str(self._traced.jaxpr)

    def fingerprint(self) -> str:
        """A hash of its text and constants; unique if it calls Python, which is not in them."""
        text = str(self._traced.jaxpr)
        if len(re.findall(r"\b(pure|io|buffer)_callback\[", text)) > text.count(
            sort_with_numpy.__name__
        ):
            return uuid.uuid4().hex
        return hashlib.sha256(self._lowered.as_text().encode()).hexdigest()

    def compile(self) -> None:
        """Compile it, unless that was done before."""
        with self._compiling:
            if self._compiled is None:
                self._compiled = self._lowered.compile()
                if used := self._compiled.memory_analysis():
                    ends = used.argument_size_in_bytes + used.output_size_in_bytes
                    self.bytes = used.temp_size_in_bytes + ends

    def run(self, task: Task, start: int, stop: int) -> dict[str, np.ndarray]:
        """The columns of trials `start` to `stop`."""
        firsts = range(start, stop, self.capacity)
        parts = [part for first in firsts for part in self._call(task, first, stop)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _call(self, task: Task, start: int, stop: int) -> Iterator[dict[str, np.ndarray]]:
        """The columns that each device plays, in one call."""
        batch, devices = self.shape.batch, self.shape.devices
        trials = min(stop - start, self.capacity)
        each = -(-trials // (batch * devices)) * batch
        counts = [min(max(trials - device * each, 0), each) for device in range(devices)]
        numbers = [
            (task.seed >> 32, task.seed % 2**32, start + device * each, -(-count // batch))
            for device, count in enumerate(counts)
        ]
        with jax.enable_x64(task.double):
            found = self._compiled(task.game, np.array(numbers, np.uint32).ravel())
        columns = {
            name: np.asarray(column).reshape(devices, -1, *column.shape[2:])
            for name, column in (found[0] if self.shape.alone else found)._asdict().items()
        }
        for device, count in enumerate(counts):
            yield {name: column[device, :count] for name, column in columns.items()}


def chunk_function(shape: _Shape) -> Callable[[Any, Array], Any]:
    """Takes a game and, for each device, the seed's two words, a first trial and its batches."""
    play = functools.partial(_play_chunk, shape)
    if shape.devices == 1:
        return play
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()[: shape.devices]), ("trial",))
    shared, split = jax.P(), jax.P("trial")
    # The devices never talk, so each leaves its loops when its own trials end.
    sharded = jax.shard_map(
        play, mesh=mesh, in_specs=(shared, split), out_specs=split, check_vma=False
    )
    return jax.jit(sharded, in_shardings=tuple(jax.NamedSharding(mesh, p) for p in (shared, split)))


def _play_chunk(shape: _Shape, game: Any, numbers: Array) -> Any:
    seed = jax.random.wrap_key_data(numbers[:2], impl="threefry2x32")

    def alone(keys: Array, game: Any) -> Any:
        if shape.batch > 1:
            return lanes.vmap(lambda key: shape.play(key, game))(keys)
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

    backend = jax.default_backend()
    hardware = backend, jax.local_device_count(), resources.memory()

    @functools.cache
    def program_for(shape: _Shape, own_code: bool) -> Program | None:
        program = Program(shape)
        if own_code:  # trace it anew, since it may read a global that has changed
            if not program.fits():
                return None
            program.digest = program.fingerprint()
        return _earliest(program)

    @functools.cache
    def placed(shape: _Shape, digest: str) -> _Shape:
        # On a CPU, shards take all of XLA's threads, and a call to Python waits for one for ever.
        shards = backend == "cpu" and shape.devices > 1
        stuck = shards and _earliest(Program(shape, digest)).calls_python()
        return shape._replace(devices=1) if stuck else shape

    def choose(task: Task) -> Program:
        shape = shape_for(task, trials, *hardware)
        if task.branches and backend == "cpu":
            batch = _LANES if task.in_step else 1
            native = shape._replace(batch=batch, batches=2048 // batch, alone=True, devices=1)
            if program := program_for(native, task.own_code):
                return program
        digest = ""
        if task.own_code:  # of a shape that is the same for any trials, devices and memory
            usual = program_for(shape_for(task, 1024, "cpu", 1, 0), True)
            digest = usual.digest if usual else ""
        return _earliest(Program(placed(shape, digest), digest))

    return list(map(choose, tasks))


def shape_for(task: Task, trials: int, backend: str, devices: int, free: int) -> _Shape:
    """Batches that fit a CPU's cache, or that fill an accelerator with `free` bytes."""
    if task.double and backend == "tpu":
        raise InputError(
            "This sweep needs 64-bit numbers, which a TPU lacks: its counts pass 2**31, its "
            "horizon passes a million, or its means are large beside their gaps. Run it on a CPU "
            "or a GPU."
        )
    needed = 2 * -(-trials // devices) - 1  # a power of two up to this holds a device's share
    if backend == "cpu":
        slow = task.branches or task.work > 2**19  # spare trials would cost more than compiling
        batch = _power_of_two(min(_BATCH // task.held, 1024, needed if slow else 1024))
        room = min(_CHUNK // task.work, 2**14)
    else:
        fitting = free // (2 * _BYTES_HELD * task.held)  # two calls are under way at a time
        batch = _power_of_two(min(_ACCELERATOR * _BATCH // task.held, fitting, needed))
        room = min(_ACCELERATOR * min(_CHUNK // task.work, 2**14), _power_of_two(needed))
    batches = 1 if task.branches else max(room // batch, 1)  # so that horizons share a program
    leaves, structure = jax.tree.flatten(task.game)
    with jax.enable_x64(task.double):
        types = tuple(map(jax.typeof, leaves))
    return _Shape(task.play, structure, types, task.double, batch, batches, devices=devices)


def _power_of_two(most: int) -> int:
    return 1 << max(most, 1).bit_length() - 1
