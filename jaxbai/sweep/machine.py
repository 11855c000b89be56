"""Playing a sweep's chunks on this machine."""

from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple, TypeVar

from jaxbai.core.checks import InputError
from jaxbai.sweep import digests, provenance, resources
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.engine import Program, Task
from jaxbai.sweep.hardware import Hardware
from jaxbai.sweep.pieces import Piece, Span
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


class Machine(Hardware):
    """Plays a job's chunks, and gives them the form that the sweep keeps."""

    def __init__(self, job: Job, programs: list[Program]) -> None:
        super().__init__(job.tasks, programs)
        self.job, self._made_with = job, provenance.made_with()

    def chunk_sizes(self, trials: int, machines: int = 1) -> list[int]:
        """For each cell, chunks that are worth a file, yet share `trials` evenly between cores."""
        share = trials // (32 * self.slots * machines)
        most = min(share, _PIECE_BYTES // trial_bytes(self.job.manifest))
        return [p.chunk(task, most) for p, task in zip(self.programs, self.job.tasks, strict=True)]

    def play_all(
        self, spans: Iterable[Span], finish: Callable[[Played], T]
    ) -> Generator[T, None, None]:
        """Play and finish each span. Spare threads keep the cores busy while others write."""
        return resources.in_parallel(
            lambda span: finish(self.play(span)), spans, 2 * self.slots, self._ending
        )

    def play(self, span: Span) -> Played:
        """One chunk, in the form that the sweep keeps."""
        manifest, (found, seconds) = self.job.manifest, self.run(span)
        entry = manifest["cells"][span.cell]
        rows = {n: found[n].astype(kind, copy=False) for n, kind in manifest["columns"].items()}
        for name in manifest.get("curves", ()):
            rows[name] = found[name][:, : len(entry["times"])].astype(float)
        if (rows["status"] == manifest["statuses"].index("invalid")).any():
            raise InputError(f"At {entry['at']}: {self.job.invalid}")
        piece = Piece(*span, rows)
        kept = digests.digest(manifest, piece) if manifest["keep"] == "summary" else piece
        return Played(kept, seconds, self._made_with)
