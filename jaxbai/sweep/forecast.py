"""What a sweep will take: a dry run."""

import collections
import dataclasses
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from tqdm import tqdm

from jaxbai.sweep import pieces, provenance, results, summary
from jaxbai.sweep.engine import Program, Task
from jaxbai.sweep.machine import Machine
from jaxbai.sweep.pieces import Span

_PATIENCE = 5  # seconds, after which no more programs are tried out
_SAMPLE = 0.05  # seconds of play in each sample
_COMPILING = 3  # seconds, for a program that was not tried out
_NANOSECONDS = 30  # for each number that a trial draws, likewise
_BLOCK = 4096  # bytes, the least that a file takes


@dataclasses.dataclass(frozen=True, repr=False)
class Forecast:
    """A sweep's size, and estimates for what is left of it."""

    cells: int
    trials: int  # in all
    left: int  # of those, not stored yet
    compilations: int
    memory: int  # bytes, when the trials are not held
    dataset: int  # bytes more, when they are
    disk: int  # bytes
    free_disk: int | None  # None if nothing is stored
    seconds: float
    hardware: str

    def __repr__(self) -> str:
        def size(count: int) -> str:
            return tqdm.format_sizeof(count, "B").replace("k", "K")

        lengths = ((86400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds"))
        unit, name = next((each for each in lengths if self.seconds >= 2 * each[0]), lengths[-1])
        free = "" if self.free_disk is None else f", of {size(self.free_disk)} free"
        lines = {
            "cells": f"{self.cells:,}",
            "trials": f"{self.trials:,}, of which {self.left:,} are left to play",
            "compilations": f"{self.compilations:,}",
            "memory": f"about {size(self.memory)}; a Dataset of all trials takes "
            f"{size(self.dataset)} more",
            "disk": f"about {size(self.disk)}{free}",
            "time": f"about {self.seconds / unit:,.0f} {name} on {self.hardware}",
        }
        return "\n".join(f"{label:<14}{text}" for label, text in lines.items())


class _Sample(NamedTuple):
    """What trying out a program showed."""

    compiling: float  # seconds
    pace: float  # its time over the guessed time
    trial_bytes: float  # on disk
    piece_bytes: float  # likewise, for each file
    memory: int


def forecast(machine: Machine, left: list[Span], sizes: list[int], out: Path | None) -> Forecast:
    """Try out the costliest programs for a few seconds, and scale the rest by their tasks' work."""
    tasks, manifest = machine.job.tasks, machine.job.manifest
    spans = collections.defaultdict(list)
    for span in left:
        spans[machine.programs[span.cell]].append(span)
    guessed = {p: sum((b - a) * _guess(tasks[c]) for c, a, b in own) for p, own in spans.items()}
    samples, deadline = {}, time.perf_counter() + _PATIENCE
    usual = _Sample(_COMPILING, 1, results.trial_bytes(manifest) / 4, _BLOCK, 0)
    for program in sorted(spans, key=guessed.__getitem__, reverse=True):
        if time.perf_counter() < deadline:
            usual = samples[program] = _try_out(machine, program, spans[program], usual)
        else:
            samples[program] = usual._replace(pace=1)

    files, disk = 0, 1000.0 * len(tasks)  # the manifest
    for cell, start, stop in left:
        sample, count = samples[machine.programs[cell]], -(-(stop - start) // sizes[cell])
        disk += max(
            count * sample.piece_bytes + (stop - start) * sample.trial_bytes, count * _BLOCK
        )
        files += count
    device = provenance.made_with()["device"]
    at_once = max(min(machine.slots, files), 1)
    playing = sum(guessed[program] * sample.pace for program, sample in samples.items())
    compiling = sum(sample.compiling for sample in samples.values())
    largest = max((sample.memory for sample in samples.values()), default=0)
    piece = min(max(sizes), manifest["trials"]) * results.trial_bytes(manifest)
    free = None
    if out:
        free = shutil.disk_usage(next(filter(Path.exists, (out, *out.absolute().parents)))).free
    return Forecast(
        cells=len(tasks),
        trials=len(tasks) * manifest["trials"],
        left=sum(stop - start for _, start, stop in left),
        compilations=len(spans),
        memory=psutil.Process().memory_info().rss
        + min(at_once * largest, machine.memory)
        + 8 * at_once * piece  # being joined, written and digested, in two threads
        + len(tasks) * summary.cell_bytes(manifest),
        dataset=results.bytes_needed(manifest),
        disk=int(disk) if out else 0,
        free_disk=free,
        seconds=compiling + playing / (at_once if device == "cpu" else 1) + files / 1000,
        hardware=f"this machine's {machine.slots} core(s)" if device == "cpu" else device,
    )


def _guess(task: Task) -> float:
    """A trial's seconds on one core."""
    return task.work * (1 if task.branches else _NANOSECONDS) / 1e9


def _try_out(machine: Machine, program: Program, spans: list[Span], usual: _Sample) -> _Sample:
    """Compile a program, and time a few of its cells, unless even one batch would take long."""
    began = time.perf_counter()
    program = machine.fitting(program)
    known = usual._replace(compiling=time.perf_counter() - began, pace=1, memory=program.bytes)
    batch = program.shape.batch * program.shape.devices
    measured, began = [], time.perf_counter()
    for index in np.unique(np.linspace(len(spans) - 1, 0, 4).astype(int)):
        cell, start, stop = spans[index]
        guess = _guess(machine.job.tasks[cell])
        if guess * min(batch, 1024) > _PATIENCE or time.perf_counter() - began > _PATIENCE / 2:
            continue
        trials = min(max(int(_SAMPLE / guess) // batch, 1) * batch, stop - start)
        played = machine.play(Span(cell, 0, trials))
        if played.seconds < 1:  # the first call also warms up
            played = machine.play(Span(cell, 0, trials))
        size = fixed = len(pieces.encode(piece := played.piece))
        if not piece.digested:
            fixed = len(
                pieces.encode(piece._replace(data={n: v[:1] for n, v in piece.data.items()}))
            )
        measured.append((played.seconds / (trials * guess), (size - fixed) / trials, fixed))
    if not measured:
        return known
    pace, trial_bytes, piece_bytes = np.mean(measured, axis=0)
    return known._replace(pace=pace, trial_bytes=trial_bytes, piece_bytes=piece_bytes)
