"""A sweep from start to finish: check it all, then compile, play and store."""

import contextlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.sweep import (
    engine,
    forecast,
    games,
    grid,
    learned,
    manifests,
    pieces,
    provenance,
    results,
    store,
)
from jaxbai.sweep.building import with_instances
from jaxbai.sweep.machine import Job, Machine, Played
from jaxbai.sweep.pieces import Span
from jaxbai.sweep.progress import Progress
from jaxbai.sweep.results import Results
from jaxbai.sweep.summary import Summary

MAX_TRIALS = 4_000_000_000  # in a cell, whose trials have 32-bit numbers
MAX_ROWS = 10**12
_WORTH_A_WAIT = 0.1  # seconds of play, past which a piece is flushed to the disk
_TOO_LARGE = (
    'Pass keep="summary". Or store every trial and hold none: `jaxbai run`, or '
    "jaxbai.Sweep(..., out=folder).summarise()."
)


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

    For large sweeps, `keep="summary"` stores and returns only each cell's summary, `scheduler` is
    a Dask client or address to play on, and `chunk` is the number of trials to store at a time.

    >>> from jaxbai import bai
    >>> results = run(bai.Ladder(100), "robust-elimination", "optimistic", [0.05, 0.1], trials=4)
    >>> results["rank"].mean("trial").squeeze().values.tolist()
    [11.0, 26.0]
    """
    settings |= {"trials": trials, "seed": seed, "out": out, "held": True}
    return Sweep(arms, learner, adversary, epsilon, **settings).play(progress).dataset()


class Sweep:
    """A sweep that has passed every check. Making one runs nothing and writes nothing.

    It takes the arguments of `run`, and as `inputs` more files whose hashes are to be recorded.
    If its trials are to be `held` by `play`, too many are refused before the cells are checked.
    """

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
        keep: str = "trials",
        scheduler: Any = None,
        chunk: int | None = None,
        inputs: Sequence[Path | str] = (),
        held: bool = False,
        **given: Any,
    ) -> None:
        given |= {} if epsilon is None else {"epsilon": epsilon}
        self.game = game = games.game_of(arms, given)
        given = games.filled_in(game, game.SETTINGS | game.OPTIONS, given)
        settings, options = ({n: given[n] for n in own} for own in (game.SETTINGS, game.OPTIONS))
        trials = check_count("trials", trials, 1, MAX_TRIALS, "For more, list several seeds.")
        keep = check_choice("keep", keep, ("trials", "summary"))
        self.chunk = None if chunk is None else check_count("chunk", chunk, 1, 2**22)
        self.scheduler, self.out = scheduler, None if out is None else Path(out)
        reserved = (*game.COLUMNS, *game.CURVES, *game.FACTS, "status", "trial", "time")
        parts = {"arms": arms, "learner": learner, "adversary": adversary}
        settings |= {"seed": seed}
        whole = grid.expand(games.catalog_of(game), arms, learner, adversary, settings, reserved)
        if (rows := trials * len(whole.cells)) > MAX_ROWS:
            raise InputError(
                f"The sweep has {rows:,} trials in all; the limit is {MAX_ROWS:,}. Lower trials, "
                "or split the grid."
            )
        self.manifest = manifests.outline(game, whole, trials, keep)
        if held and keep == "trials":
            results.check_fits(self.manifest, _TOO_LARGE)
        self._prepare(whole.cells, options)
        if self.out:
            store.check_folder(self.out, self.manifest)
            self.manifest["spec"] = provenance.recorded(parts | settings | options)
            self.manifest["inputs"] = provenance.input_hashes(whole.cells, inputs)

    def _prepare(self, cells: Sequence[grid.Cell], options: dict[str, Any]) -> None:
        """Check each cell, choose its program, and describe it in the manifest."""
        game, trials = self.game, self.manifest["trials"]
        cells, origins = learned.resolved(game.NAME, with_instances(game, cells))
        ready = game.make_ready(cells, trials, **options)
        for each, origin in zip(ready, origins, strict=True):
            each.facts.update({} if origin is None else {"trained_at": origin})
        self.tasks = [each.task for each in ready]
        self.programs = engine.programs_for(self.tasks, trials)
        self._players = [part for cell in cells for part in (cell.learner, cell.adversary)]
        manifests.fill_in(self.manifest, game, ready)
        if self.out:
            for number, entry in enumerate(self.manifest["cells"]):
                entry |= provenance.identify(
                    game, cells[number], ready[number], self.programs[number]
                )

    def play(self, progress: bool = True) -> Results | Summary:
        """Play the trials that are not stored yet, and hold all that `keep` asks for in memory."""
        sink: Results | Summary
        if self.manifest["keep"] == "summary":
            sink = Summary(dict(self.manifest))
            sink.check_dataset_fits()
        else:
            sink = Results(dict(self.manifest), _TOO_LARGE)
        self._fill(sink, progress)
        return sink

    def summarise(self, progress: bool = True) -> Summary:
        """Play and store as `play` does, but hold only each cell's summary in memory."""
        self._fill(summary := Summary(dict(self.manifest)), progress)
        return summary

    def forecast(self) -> forecast.Forecast:
        """What `summarise` would take on this machine. It times a few trials and writes nothing."""
        left = self._left(None)
        machine = Machine(self._job(), self.programs)
        return forecast.forecast(machine, left, self._sizes(machine, left), self.out)

    def _fill(self, sink: Results | Summary, progress: bool) -> None:
        manifest, out, noting = sink.manifest, self.out, threading.Lock()

        def finish(played: Played) -> Span:
            piece = played.piece
            with noting:  # the manifest names a version or a device before any of its trials
                made_with = provenance.joined(manifest["made_with"], played.made_with)
                if out and made_with != manifest["made_with"]:
                    store.write_manifest(out, manifest | {"made_with": made_with})
                manifest["made_with"] = made_with
            if out:
                store.write_piece(out, manifest, piece, played.seconds > _WORTH_A_WAIT)
            sink.put(piece)
            return Span(*piece[:3])

        with contextlib.ExitStack() as stack:
            place = stack.enter_context(self._place())
            stored = stack.enter_context(store.claimed(out, manifest)) if out else None
            manifest["made_with"] = stored["made_with"] if stored else {}
            bar = stack.enter_context(Progress(self.tasks, manifest["trials"], progress))
            left = self._left(sink)
            if not stored and not (left and self.scheduler is not None):  # or workers will say
                manifest["made_with"] = provenance.made_with()
            if out:
                store.write_manifest(out, manifest)
            if not left:
                return
            bar.begin(left)
            place.prepare(left)
            sizes = self._sizes(place, left)
            bar.restart()
            chunks = (
                Span(cell, start, min(start + sizes[cell], last))
                for cell, first, last in left
                for start in range(first, last, sizes[cell])
            )
            for span in stack.enter_context(contextlib.closing(place.play_all(chunks, finish))):
                bar.advance(span)

    def _job(self) -> Job:
        return Job(self.tasks, self.manifest, self.game.INVALID)

    def _place(self) -> contextlib.AbstractContextManager[Any]:
        """Where the trials are played: a `Machine`, or a `Cluster` with the same methods."""
        if self.scheduler is None:
            return contextlib.nullcontext(Machine(self._job(), self.programs))
        try:
            from jaxbai.sweep import cluster
        except ModuleNotFoundError as error:
            raise InputError(
                f"A scheduler needs Dask ({error}). Install it: pip install 'jaxbai[dask]'."
            ) from None
        return cluster.connected(self.scheduler, self._job(), self._players)

    def _left(self, sink: Results | Summary | None) -> list[Span]:
        """The spans that are not stored. With a sink, the rest are checked and put into it."""
        manifest, done = self.manifest, []
        if self.out:
            digested_too = manifest["keep"] == "summary"
            for piece in store.read_pieces(self.out, manifest, digested_too, sink is not None):
                done.append(Span(*piece[:3]))
                if sink is not None:
                    sink.put(piece)
        return pieces.gaps(done, len(self.tasks), manifest["trials"])

    def _sizes(self, place: Any, left: list[Span]) -> list[int]:
        """The trials in a chunk of each cell."""
        if self.chunk:
            return [self.chunk] * len(self.tasks)
        return place.chunk_sizes(sum(span.stop - span.start for span in left))
