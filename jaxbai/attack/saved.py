"""Trained adversaries: their reports, their file, and the adversary `learned` that plays them."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxbai.attack.on_arms import ArmAttack
from jaxbai.attack.on_duels import DuelAttack
from jaxbai.attack.policies import POLICIES
from jaxbai.core.checks import InputError, checked_fields
from jaxbai.core.files import read_versioned, replacing

FILE, FORMAT, VERSION = "adversary.json", "jaxbai-adversary", 1
MAX_BYTES = 2**28
SHOWN = ("standard_error", "trials", "diverged")  # beside the objective, in a table
ATTACKS: dict[str, Any] = {"best-arm": ArmAttack, "dueling": DuelAttack}


class Member(NamedTuple):
    """The adversary that was trained in one cell of a grid."""

    attack: ArmAttack | DuelAttack
    traits: dict[str, Any]  # the cell's names and single values
    report: dict[str, Any]  # how its training went


@checked_fields
@dataclasses.dataclass(frozen=True)
class Learned:
    """A trained adversary, from the folder that `jaxbai attack` or `jaxbai.train` wrote.

    If it was trained over a grid, each game gets the member whose cell is nearest.
    """

    path: Any = None
    label: str | None = None  # tells it from others in one sweep; by default the folder's name
    members: Sequence[Member] = dataclasses.field(default=(), repr=False, metadata={"inner": True})

    def __post_init__(self) -> None:
        if not self.members:
            if not isinstance(self.path, str | Path):
                raise InputError("The adversary 'learned' needs the `path` of an attack's folder.")
            path = Path(self.path)
            label = path.resolve().name if self.label is None else self.label
            for name, value in {"path": path, "label": label, "members": read(path)}.items():
                object.__setattr__(self, name, value)

    def nearest(self, traits: Mapping[str, Any]) -> Member:
        """The member that met this learner, or else any, in the cell that differs least."""
        if (trained := self.members[0].traits["game"]) != traits["game"]:
            raise InputError(
                f"This adversary was trained for the {trained} game, not the {traits['game']} game."
            )

        def distance(member: Member) -> tuple[bool, float]:
            pairs = (
                (member.traits.get(name), traits.get(name)) for name in {*traits, *member.traits}
            )
            return member.traits["learner"] != traits["learner"], sum(_apart(*p) for p in pairs)

        return min(self.members, key=distance)


@dataclasses.dataclass(frozen=True, repr=False)
class Trained:
    """What training found: an adversary for each cell of the grid."""

    members: Sequence[Member]

    def __repr__(self) -> str:
        return self.table().to_string(index=False)

    @classmethod
    def load(cls, path: Path | str) -> "Trained":
        """Read a folder that training wrote."""
        return cls(read(Path(path)))

    @property
    def adversary(self) -> Learned:
        """An adversary for `jaxbai.run`."""
        return Learned(members=self.members)

    def table(self) -> pd.DataFrame:
        """Each cell's objective on the hard game, over trials that training did not use."""
        reports = [member.report for member in self.members]
        return pd.DataFrame(
            r["at"] | {r["objective"]: r["mean"]} | {name: r[name] for name in SHOWN}
            for r in reports
        )


def _apart(one: Any, other: Any) -> float:
    """The log of a ratio. A value that is missing or automatic says nothing."""
    if one == other or None in (one, other):
        return 0
    if not all(isinstance(value, int | float) for value in (one, other)):
        return 1
    low, high = sorted([abs(one), abs(other)])
    return math.log(min(high / low, 1e18) if low else 1e3)


class Folder:
    """Where one training is saved: each cell as it is finished, and in the end one file."""

    def __init__(self, path: Path, recipe: Any, repeatable: bool, made_with: Any) -> None:
        """Refuse a folder that holds another's work. One that is not `repeatable` is another."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Name a folder.")
        self.path, self._head = path, {"made_with": made_with, "recipe": recipe}
        self.complete = (path / FILE).exists()
        files = [path / FILE] if self.complete else self._cells()
        plain = json.loads(json.dumps(recipe))
        if any(not repeatable or _open(file).get("recipe") != plain for file in files):
            raise InputError(f"{path} holds another adversary. Name a new folder, or delete it.")

    def finished(self) -> dict[int, Member]:
        """The members that are saved, by the number of their cell."""
        if self.complete:
            return dict(enumerate(read(self.path)))
        self.path.mkdir(parents=True, exist_ok=True)
        return {int(file.stem.partition("-")[2]): read(file)[0] for file in self._cells()}

    def add(self, number: int, member: Member) -> None:
        """Save one cell's member."""
        _write(self.path / f"cell-{number}.json", [member], self._head)

    def finish(self, members: Sequence[Member]) -> None:
        """Put one file in the place of the cells' own."""
        _write(self.path / FILE, members, self._head)
        for file in self._cells():
            file.unlink(missing_ok=True)

    def _cells(self) -> list[Path]:
        found = self.path.glob("cell-*.json")
        return [file for file in found if file.stem.partition("-")[2].isdecimal()]


def _write(file: Path, members: Sequence[Member], head: dict[str, Any]) -> None:
    """Write a file whole or not at all."""
    kinds = {kind: name for name, kind in POLICIES.items()}
    listed = [
        vars(attack)
        | {"policy": kinds[type(attack.policy)], "parameters": vars(attack.policy)}
        | {"traits": traits, "report": report}
        for attack, traits, report in members
    ]
    stored = {"format": FORMAT, "format_version": VERSION, **head, "members": listed}
    text = json.dumps(stored, default=lambda x: np.asarray(x).tolist())
    with replacing(file, durable=True) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read(path: Path) -> list[Member]:
    """The members in a folder, or in its file."""
    stored = _open(path)
    try:
        if members := [_member(**entry) for entry in stored["members"]]:
            return members
        raise ValueError("it has no members")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The adversary in {path} is damaged: {error!r}. Train it again."
        ) from None


def _open(path: Path) -> dict[str, Any]:
    file = path / FILE if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no trained adversary at {path}. Make one with `jaxbai attack`.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES >> 20} MB.")
    return read_versioned(file, FORMAT, VERSION, "an adversary that jaxbai saved")


def _member(policy: str, parameters: Any, traits: Any, report: Any, **fields: Any) -> Member:
    kind = ATTACKS[traits["game"]]
    like = jax.eval_shape(lambda: kind.random(jax.random.key(0), policy, fields["reads"]).policy)
    arrays = {name: np.array(parameters[name], np.float32) for name in vars(like)}
    for name, array in arrays.items():
        if array.shape != getattr(like, name).shape or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite, of shape {getattr(like, name).shape}")
    return Member(kind(type(like)(**arrays), **fields), {"learner": None} | traits, report)
