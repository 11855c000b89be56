"""Digests: what a summary needs to know of any number of trials, in bounded memory.

A digest is a dict of flat arrays. `sum`, `squares` (about the mean), `min` and `max` have an entry
for each column, and then for each time of each curve. Each column has its distinct values and their
counts too. Where there are too many, the fewest low bits are dropped that leave `VALUES` of them.
That depends on the set of values alone, so digests merge to the same counts in any order.
"""

import numpy as np

from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.pieces import Arrays, Piece

VALUES = 4096
_COUNTS = ("trials", "past_guarantee", "statuses")


def measures(manifest: Manifest) -> list[str]:
    """The columns that hold numbers. The first is the game's score."""
    return [name for name in manifest["columns"] if name != "status"]


def keys(manifest: Manifest) -> list[str]:
    """The names of a digest's arrays."""
    tallies = [key for name in measures(manifest) for key in _tally_keys(name)]
    return [*_COUNTS, "sum", "squares", "min", "max", *tallies]


def digest(manifest: Manifest, piece: Piece) -> Piece:
    """The piece, digested."""
    if piece.digested:
        return piece
    rows, names = piece.data, measures(manifest)
    curves = [rows[name].T for name in manifest.get("curves", ())]
    table = np.concatenate([*(rows[name][None] for name in names), *curves], dtype=float)
    guarantee = manifest["cells"][piece.cell]["facts"].get("guarantee")
    data = {
        "trials": np.array([table.shape[1]]),
        "past_guarantee": np.array([0 if guarantee is None else (table[0] > guarantee).sum()]),
        "statuses": np.bincount(rows["status"], minlength=len(manifest["statuses"])),
        "sum": table.sum(1),
        "min": table.min(1),
        "max": table.max(1),
    }
    table -= data["sum"][:, None] / table.shape[1]
    data["squares"] = np.square(table, out=table).sum(1)
    for name in names:
        values, counts = np.unique(rows[name], return_counts=True)
        data |= _tally(name, values.astype(float), counts, 0)
    return piece._replace(data=data, digested=True)


def merge(manifest: Manifest, a: Arrays, b: Arrays) -> Arrays:
    """The digest of two digests' trials."""
    merged = {key: a[key] + b[key] for key in (*_COUNTS, "sum", "squares")}
    apart = a["sum"] / a["trials"] - b["sum"] / b["trials"]
    merged["squares"] += apart**2 * (a["trials"] / merged["trials"] * b["trials"])
    merged |= {"min": np.minimum(a["min"], b["min"]), "max": np.maximum(a["max"], b["max"])}
    for name in measures(manifest):
        values, counts, dropped = (np.concatenate([a[k], b[k]]) for k in _tally_keys(name))
        order = values.argsort()
        merged |= _tally(name, values[order], counts[order], int(dropped.max()))
    return merged


def ranges(data: Arrays, name: str, whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least and greatest value that each of a column's counts may stand for, and the counts."""
    low, counts, dropped = (data[key] for key in _tally_keys(name))
    high = (low.view(np.int64) | (1 << dropped.item()) - 1).view(float)
    return low, np.floor(high) if whole else high, counts


def _tally_keys(name: str) -> tuple[str, str, str]:
    return f"{name}_values", f"{name}_counts", f"{name}_dropped"


def _tally(name: str, values: np.ndarray, counts: np.ndarray, dropped: int) -> Arrays:
    """Pool the counts of rising values from 0 up, after dropping at least `dropped` bits."""
    bits = values.view(np.int64)
    changes = bits[1:] ^ bits[:-1]  # neighbours stay apart while a bit that differs is kept
    if len(changes) >= VALUES:
        dropped = max(dropped, int(np.partition(changes, -VALUES)[-VALUES]).bit_length())
    firsts = np.concatenate([[0], np.flatnonzero(changes >> dropped) + 1])
    pooled = (bits[firsts] >> dropped << dropped).view(float), np.add.reduceat(counts, firsts)
    return dict(zip(_tally_keys(name), (*pooled, np.array([dropped])), strict=True))
