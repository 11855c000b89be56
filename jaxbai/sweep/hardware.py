"""Running programs on this machine's cores or devices, within their memory."""

import contextlib
import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError

import jax

from jaxbai.core.checks import InputError
from jaxbai.sweep import resources
from jaxbai.sweep.engine import Program, Task
from jaxbai.sweep.pieces import Arrays, Span


class Hardware:
    """Runs spans of tasks from any number of threads, as many at a time as there is room for."""

    def __init__(self, tasks: Sequence[Task], programs: list[Program]) -> None:
        self.tasks, self.programs = tasks, programs
        self.memory, self.slots = resources.memory(), resources.workers()
        self._too_large: dict[Program, Program] = {}  # and what takes the place of each
        self._crowded: set[Program] = set()  # those that must have the memory to themselves
        self._running: list[int] = []  # the bytes of each chunk under way
        self._turn, self._ending = threading.Condition(), threading.Event()

    def prepare(self, spans: Iterable[Span]) -> None:
        """Compile what these spans need, once for each shape."""
        programs = dict.fromkeys(self.programs[span.cell] for span in spans)
        list(resources.in_parallel(self.fitting, programs))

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

    def run(self, span: Span) -> tuple[Arrays, float]:
        """All that its trials return, and the seconds that they took."""
        while True:
            program = self.fitting(self.programs[span.cell])
            crowded = program in self._crowded
            with _unless_out_of_memory(), self._room(self.memory if crowded else program.bytes):
                began = time.perf_counter()
                found = program.run(self.tasks[span.cell], span.start, span.stop)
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
