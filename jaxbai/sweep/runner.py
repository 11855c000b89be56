"""A sweep from start to finish: check it all, then compile, play and store."""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr
from tqdm.auto import tqdm

import jaxbai
from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.sweep import engine, games, grid, store
from jaxbai.sweep.adapter import REQUIRED, Adapter, Ready
from jaxbai.sweep.catalog import fields_of, name_of
from jaxbai.sweep.results import Results

MAX_ROWS = 200_000_000


def run(
    arms: Any,
    learner: Any,
    adversary: Any = "none",
    epsilon: Any = None,
    *,
    trials: int = 250,
    seed: Any = 0,
    out: Path | str | None = None,
    progress: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Play every learner against every adversary, and return each trial's result.

    `learner` and `adversary` are objects, names, or lists of them. Any number, here or in their
    fields or the arms', may be a list, and is then an axis of the Dataset. With `out`, trials are
    stored in that folder as they finish, and a second call plays only those that are missing.

    The arms decide the game. The best-arm game takes `epsilon` and `sampling`. The dueling game
    takes `horizon`, `budget`, `model`, `checkpoints`, `leaps` and `max_hours`.

    >>> from jaxbai import bai
    >>> results = run(bai.Ladder(100), "robust-elimination", "optimistic", [0.05, 0.1], trials=4)
    >>> results["rank"].mean("trial").squeeze().values.tolist()
    [11.0, 26.0]
    """
    sweep = Sweep(arms, learner, adversary, epsilon, trials=trials, seed=seed, out=out, **settings)
    return sweep.play(progress).dataset()


class Sweep:
    """A sweep that has passed every check. Making one runs nothing and writes nothing."""

    def __init__(
        self,
        arms: Any,
        learner: Any,
        adversary: Any = "none",
        epsilon: Any = None,
        *,
        trials: int = 250,
        seed: Any = 0,
        out: Path | str | None = None,
        **given: Any,
    ) -> None:
        given |= {} if epsilon is None else {"epsilon": epsilon}
        self.game = game = games.game_of(arms, given)
        settings, options = _settings(game, given)
        trials = check_count("trials", trials, 1, MAX_ROWS)
        reserved = (*game.COLUMNS, *game.CURVES, *game.FACTS, "status", "trial", "time")
        axes, cells = grid.expand(
            games.catalog_of(game), arms, learner, adversary, settings | {"seed": seed}, reserved
        )
        if (rows := trials * math.prod(map(len, axes.values()))) > MAX_ROWS:
            raise InputError(
                f"The sweep has {rows:,} trials in all; the limit is {MAX_ROWS:,}, because its "
                "results are held in memory. Lower trials, or split the grid."
            )
        ready = game.make_ready(cells, trials, **options)
        times = sorted(set().union(*(cell.times for cell in ready)))
        if (points := rows * len(times)) > MAX_ROWS:
            raise InputError(
                f"The sweep's curves have {points:,} points in all; the limit is {MAX_ROWS:,}, "
                "because they are held in memory. Lower checkpoints or trials, or split the grid."
            )
        self.tasks = [cell.task for cell in ready]
        self.programs = engine.programs_for(self.tasks, trials)
        self.out = None if out is None else Path(out)
        self.manifest: dict[str, Any] = {
            "game": game.NAME,
            "trials": trials,
            "axes": axes,
            "columns": {**game.COLUMNS, "status": "int8"},
            "statuses": game.STATUSES,
            "cells": [
                {"at": cell.at, "facts": r.facts}
                | (_identify(game, cell, r, p) if self.out else {})
                for cell, r, p in zip(cells, ready, self.programs, strict=True)
            ],
            "made_with": {
                "jaxbai": jaxbai.__version__,
                "jax": jax.__version__,
                "device": jax.devices()[0].device_kind,
            },
        }
        if game.CURVES:
            self.manifest |= {"curves": game.CURVES, "times": times}
            for entry, cell in zip(self.manifest["cells"], ready, strict=True):
                entry["times"] = cell.times
        if self.out:
            store.check_folder(self.out, self.manifest)

    def play(self, progress: bool = True) -> Results:
        """Play the trials that are not stored yet."""
        results = Results.empty(self.manifest)
        if self.out:
            store.read_chunks(self.out, results)
            store.write_manifest(self.out, self.manifest)
        unfinished = np.flatnonzero(~results.done.all(axis=1))
        with tqdm(
            desc="compiling",
            total=results.done.size,
            initial=int(results.done.sum()),
            unit=" trials",
            unit_scale=True,
            leave=False,
            disable=None if progress else True,  # None: only in a terminal or a notebook
        ) as bar:
            programs = dict.fromkeys(self.programs[cell] for cell in unfinished)
            list(engine.in_parallel(engine.Program.compile, programs))
            bar.unpause()  # leave compiling out of the time left
            bar.set_description("playing")
            chunks = self._chunks(results, unfinished)
            for cell, start, chunk in engine.in_parallel(self._play_chunk, chunks):
                results.put(cell, start, chunk)
                bar.update(len(chunk["status"]))
        return results

    def _chunks(self, results: Results, cells: np.ndarray) -> Iterator[tuple[int, int, int]]:
        for cell in cells.tolist():
            size = self.programs[cell].chunk(self.tasks[cell])
            for first, last in results.gaps(cell).tolist():
                for start in range(first, last, size):
                    yield cell, start, min(start + size, last)

    def _play_chunk(self, span: tuple[int, int, int]) -> tuple[int, int, dict[str, np.ndarray]]:
        cell, start, stop = span
        found = self.programs[cell].run(self.tasks[cell], start, stop)
        chunk = {name: found[name].astype(kind) for name, kind in self.manifest["columns"].items()}
        entry = self.manifest["cells"][cell]
        chunk |= {
            name: found[name][:, : len(entry["times"])].astype(float) for name in self.game.CURVES
        }
        if (chunk["status"] == self.manifest["statuses"].index("invalid")).any():
            raise InputError(f"At {entry['at']}: {self.game.INVALID}")
        if self.out:
            store.write_chunk(self.out, entry["id"], start, chunk)
        return cell, start, chunk


def _settings(game: Adapter, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The game's settings and its options, with the defaults filled in."""
    defaults = game.SETTINGS | game.OPTIONS
    for name in given:
        check_choice(f"{game.NAME} setting", name, defaults)
    values = defaults | given
    for name in (name for name, value in values.items() if value is REQUIRED):
        raise InputError(f"The {game.NAME} game needs {name}. Add {name}={game.EXAMPLES[name]}.")
    return {n: values[n] for n in game.SETTINGS}, {n: values[n] for n in game.OPTIONS}


def _identify(
    game: Adapter, cell: grid.Cell, ready: Ready, program: engine.Program
) -> dict[str, Any]:
    """A cell's parameters, and a hash of everything that its trials depend on."""
    roles = {"arms": cell.arms, "learner": cell.learner, "adversary": cell.adversary}
    spec = {role: _describe(part) for role, part in roles.items()} | cell.settings
    players = [spec["learner"], spec["adversary"]]
    digest = hashlib.sha256(json.dumps([game.BEHAVIOUR, ready.arms, ready.facts, players]).encode())
    if ready.task.own_code:
        digest.update(program.digest.encode())
        for leaf in jax.tree.leaves(ready.task.game):
            digest.update(np.asarray(leaf).tobytes())
    return {"id": digest.hexdigest()[:20], "spec": spec}


def _describe(part: Any) -> dict[str, Any]:
    """A part's name, and those of its single values that differ from the defaults."""
    values = ((field, getattr(part, field.name)) for field in fields_of(part))
    return {"name": name_of(part)} | {
        field.name: str(value) if isinstance(value, Path) else value
        for field, value in values
        if isinstance(value, int | float | str | Path) and value != field.default
    }
