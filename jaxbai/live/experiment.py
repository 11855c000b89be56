"""What the live experiments of both games share: names, a learner, a seed, and a log to save.

A saved experiment is its settings and its observations. The learner's state is worked out from
them again, so the file depends on no learner's insides.
"""

import json
import numbers
import secrets
from collections.abc import Sized
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from filelock import FileLock

from jaxbai.core.checks import InputError, check_choice, check_count
from jaxbai.core.files import read_versioned, replacing
from jaxbai.core.names import names_for
from jaxbai.core.records import traceable
from jaxbai.sweep import games, provenance
from jaxbai.sweep.catalog import make

FORMAT, VERSION = "jaxbai-live", 1
_KEYS = {"game": str, "arms": list, "learner": dict, "settings": dict, "seed": int, "log": list}


class Experiment:
    """The base of `BestArm` and `Duels`."""

    GAME: ClassVar[str]
    MAX_ARMS: ClassVar[int]

    def __init__(self, arms: Any, learner: Any, seed: int | None, **settings: Any) -> None:
        if isinstance(arms, numbers.Integral):
            arms = range(check_count("The number of arms", arms, 2, self.MAX_ARMS))
        if not isinstance(arms, Sized) or isinstance(arms, str):
            raise InputError(f"arms must be a list of names, or a number; got {arms!r:.200}.")
        self.arms = names_for(check_count("The number of arms", len(arms), 2, self.MAX_ARMS), arms)
        if isinstance(learner, str):
            learner = make(games.catalog_of(games.GAMES[self.GAME]), "learner", learner, {})
        if isinstance(learner, type):
            raise InputError(f"The learner is a class. Call it: {learner.__name__}().")
        self.learner, self._settings = traceable(learner), settings
        # The guarantees need coins that an attacker cannot know.
        self.seed = (
            secrets.randbits(53) if seed is None else check_count("seed", seed, 0, 2**63 - 1)
        )
        self._key = np.array(divmod(self.seed, 2**32), np.uint32)
        self._places = {name: place for place, name in enumerate(self.arms)}
        self._order = self._lots(
            0, len(self.arms)
        ).argsort()  # the arm in each of the learner's seats
        self._log: list[list[Any]] = []

    def save(self, path: Path | str) -> Path:
        """Write the experiment as JSON. It replaces only an earlier state of this experiment."""
        path, saved = Path(path), self._saved()
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if path.exists() and path.stat().st_size:
                earlier = read(path)
                then = {"log": self._log[: len(earlier["log"])], "reached": None}
                if earlier | {"reached": None} != saved | then:
                    raise InputError(
                        f"{path} holds another experiment, or observations that this one lacks. "
                        "Go on from it with jaxbai.live.load, or save under another name."
                    )
            with replacing(path, durable=True) as scratch:
                scratch.write_text(json.dumps(saved) + "\n", encoding="utf-8")
        return path

    def _saved(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "format_version": VERSION,
            "game": self.GAME,
            "arms": self.arms,
            "learner": provenance.recorded(self.learner),
            "settings": provenance.recorded(self._settings),
            "seed": self.seed,
            "reached": self.reached(),
            "log": self._log,
        }

    def replay(self, log: list[list[Any]]) -> None:
        """Take in the log of a saved experiment."""
        raise NotImplementedError

    def reached(self) -> int:
        """The stage or the duel that the learner is at."""
        raise NotImplementedError

    def _place(self, arm: Any) -> int:
        if str(arm) not in self._places:
            check_choice("arm", str(arm), self.arms)
        return self._places[str(arm)]

    def _lots(self, purpose: int, size: int) -> np.ndarray:
        """Random words. The raw stream of a bit generator never changes between releases."""
        return np.random.PCG64([self.seed, purpose]).random_raw(size)


def read(path: Path) -> dict[str, Any]:
    """The content of a saved experiment."""
    if not path.is_file():
        raise InputError(f"There is no saved experiment at {path}. Correct the path.")
    saved = read_versioned(path, FORMAT, VERSION, "a saved experiment")
    for field in (field for field, kind in _KEYS.items() if not isinstance(saved.get(field), kind)):
        raise InputError(f"{path} is damaged: its field {field!r} is missing or of the wrong type.")
    return saved
