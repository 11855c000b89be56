"""What a manifest says of where a sweep's trials came from."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxbai
from jaxbai.attack import ArmAttack, DuelAttack
from jaxbai.sweep import engine, grid
from jaxbai.sweep.adapter import Adapter, Ready
from jaxbai.sweep.catalog import changes_of, fields_of, name_of

_LISTED = 10_000  # values in an array; more, or a list of over a megabyte, are recorded by hash


def made_with() -> dict[str, str]:
    """This process's versions and kind of device."""
    device = jax.local_devices()[0].device_kind
    return {"jaxbai": jaxbai.__version__, "jax": jax.__version__, "device": device}


def joined(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """All the versions and devices that played a part.

    >>> joined({"jax": "0.10.2", "device": "cpu"}, {"jax": "0.10.2", "device": "TPU v5"})
    {'jax': '0.10.2', 'device': 'TPU v5, cpu'}
    """
    return {
        key: ", ".join(sorted({value, *earlier.get(key, value).split(", ")}))
        for key, value in later.items()
    }


def recorded(value: Any) -> Any:
    """An argument of a sweep in JSON's terms, with the defaults of its parts."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): recorded(item) for key, item in value.items()}
    if hasattr(value, "columns"):  # its unused columns may be private; the cells' ids hash the arms
        return {"shape": value.shape}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.size > _LISTED and array.dtype != object:
            return {"shape": array.shape, "sha256": hashlib.sha256(array.tobytes()).hexdigest()}
        return recorded(array.tolist())
    if isinstance(value, list | tuple | range):
        items = [recorded(item) for item in value]
        if len(text := json.dumps(items)) > 100 * _LISTED:
            return {"shape": [len(items)], "sha256": hashlib.sha256(text.encode()).hexdigest()}
        return items
    fields = {field.name: recorded(getattr(value, field.name)) for field in fields_of(value)}
    return {"name": name_of(value)} | fields


def input_hashes(cells: Iterable[grid.Cell], others: Iterable[Path | str]) -> dict[str, str]:
    """The SHA-256 of these files, and of those at each part's `path`."""
    parts = (part for cell in cells for part in (cell.arms, cell.learner, cell.adversary))
    paths = (getattr(part, "path", None) for part in parts)
    hashes = {}
    for path in map(
        Path, dict.fromkeys([*others, *(p for p in paths if isinstance(p, str | Path))])
    ):
        for file in filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]):
            with file.open("rb") as opened:
                hashes[str(file)] = hashlib.file_digest(opened, "sha256").hexdigest()
    return hashes


def identify(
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
    if isinstance(cell.adversary, ArmAttack | DuelAttack):
        for leaf in jax.tree.leaves(cell.adversary.policy):
            digest.update(np.asarray(leaf, "<f4").tobytes())
    return {"id": digest.hexdigest()[:20], "spec": spec}


def _describe(part: Any) -> dict[str, Any]:
    """A part's name, and those of its single values that differ from the defaults."""
    changes = changes_of(part).items()
    return {"name": name_of(part)} | {n: str(v) if isinstance(v, Path) else v for n, v in changes}
