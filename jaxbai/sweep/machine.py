"""Playing chunks on this machine's cores or devices, within their memory."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import NamedTuple, TypeVar

import jax

from jaxbai.core.checks import InputError
from jaxbai.sweep import digests, engine, provenance
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.engine import Program, Task
from jaxbai.sweep.pieces import Arrays, Piece, Span
from jaxbai.sweep.results import trial_bytes

T = TypeVar("T")

_PIECE_BYTES = 2**22  # past which calls are not joined into one chunk


class Job(NamedTuple):
    """All that it takes to play a sweep's chunks, here or elsewhere."""

    tasks: list[Task]
    manifest: Manifest
    invalid: str  # what that status means


class Played(NamedTuple):
    """A finished chunk."""

    piece: Piece
    seconds: float
    made_with: dict[str, str]


class Machine:
    """Plays a job's chunks from any number of threads, as many at a time as there is room for."""

    def __init__(self, job: Job, programs: list[Program]) -> None:
        self.job, self.programs = job, programs
        self.memory, self.slots = engine.memory(), engine.workers()
        self._made_with = provenance.made_with()
        self._too_large: dict[Program, Program] = {}  # and what takes the place of each
        self._crowded: set[Program] = set()  # those that must have the memory to themselves
        self._running: list[int] = []  # the bytes of each chunk under way
        self._turn, self._ending = threading.Condition(), threading.Event()

    def chunk_sizes(self, trials: int, machines: int = 1) -> list[int]:
        """For each cell, chunks that are worth a file, yet share `trials` evenly between cores."""
        share = trials // (32 * self.slots * machines)
        most = min(share, _PIECE_BYTES // trial_bytes(self.job.manifest))
        return [p.chunk(task, most) for p, task in zip(self.programs, self.job.tasks, strict=True)]

    def prepare(self, spans: Iterable[Span]) -> None:
        """Compile what these spans need, once for each shape."""
        programs = dict.fromkeys(self.programs[span.cell] for span in spans)
        list(engine.in_parallel(self.fitting, programs))

    def fitting(self, program: Program) -> Program:
        """The program, compiled, and halved as often as it takes to fit in memory."""
        while True:
            while program in self._too_large:
                program = self._too_large[program]
            with _unless_out_of_memory():  # which a TPU's compiler notices
                program.compile()
                if program.bytes <= self.memory:
                    return program
            if program.shape.batch == 1:
                raise self._refusal(program)
            self._too_large[program] = program.halved()

    def play_all(
        self, spans: Iterable[Span], finish: Callable[[Played], T]
    ) -> Generator[T, None, None]:
        """Play and finish each span. Spare threads keep the cores busy while others write."""
        return engine.in_parallel(
            lambda span: finish(self.play(span)), spans, 2 * self.slots, self._ending
        )

    def play(self, span: Span) -> Played:
        """One chunk, in the form that the sweep keeps."""
        manifest, (found, seconds) = self.job.manifest, self._run(span)
        entry = manifest["cells"][span.cell]
        rows = {n: found[n].astype(kind, copy=False) for n, kind in manifest["columns"].items()}
        for name in manifest.get("curves", ()):
            rows[name] = found[name][:, : len(entry["times"])].astype(float)
        if (rows["status"] == manifest["statuses"].index("invalid")).any():
            raise InputError(f"At {entry['at']}: {self.job.invalid}")
        piece = Piece(*span, rows)
        kept = digests.digest(manifest, piece) if manifest["keep"] == "summary" else piece
        return Played(kept, seconds, self._made_with)

    def _run(self, span: Span) -> tuple[Arrays, float]:
        while True:
            program = self.fitting(self.programs[span.cell])
            crowded = program in self._crowded
            with _unless_out_of_memory(), self._room(self.memory if crowded else program.bytes):
                began = time.perf_counter()
                found = program.run(self.job.tasks[span.cell], span.start, span.stop)
                return found, time.perf_counter() - began
            if crowded:
                raise self._refusal(program)
            if program.shape.batch > 1:
                self._too_large[program] = program.halved()
            else:
                self._crowded.add(program)

    @contextlib.contextmanager
    def _room(self, size: int) -> Iterator[None]:
        """Wait for a core, and for `size` bytes."""
        running = self._running
        with self._turn:
            self._turn.wait_for(
                lambda: len(running) < self.slots and sum(running) + size <= self.memory
            )
            if self._ending.is_set():
                raise CancelledError
            running.append(size)
        try:
            yield
        finally:
            with self._turn:
                running.remove(size)
                self._turn.notify_all()

    def _refusal(self, program: Program) -> InputError:
        takes = f", which takes {program.bytes / 1e9:,.2f} GB" if program.bytes else ""
        return InputError(
            f"There is not enough memory for even one trial at a time{takes}. The device had "
            f"{self.memory / 1e9:,.2f} GB to spare at the start. "
            "Use fewer arms or pulls, or a larger device."
        )


@contextlib.contextmanager
def _unless_out_of_memory() -> Iterator[None]:
    """Leave the block quietly if an allocation fails."""
    try:
        yield
    except MemoryError:
        pass
    except jax.errors.JaxRuntimeError as error:
        if not re.search("RESOURCE_EXHAUSTED|[Oo]ut of memory", str(error)):
            raise
