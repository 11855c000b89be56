"""A sweep on disk: a manifest with a format version, and a Parquet file for each piece."""

import collections
import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from jaxbai.core.checks import InputError
from jaxbai.core.files import read_versioned, remove_scratch, replacing
from jaxbai.sweep import digests, pieces
from jaxbai.sweep.axes import Manifest
from jaxbai.sweep.pieces import Piece

FORMAT, VERSION = "jaxbai-sweep", 2
_FIELDS = {"game", "trials", "axes", "columns", "statuses", "cells", "made_with"}
_FOLDERS = {False: "chunks", True: "summaries"}  # by whether their pieces are digested


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a stored sweep that this release can read."""
    path = folder / "manifest.json"
    if not path.is_file():
        raise InputError(
            f"{folder} holds no sweep: it has no manifest.json. Give the folder that was passed "
            "to `jaxbai run` as --out."
        )
    manifest = read_versioned(path, FORMAT, VERSION, "the manifest of a jaxbai sweep")
    if missing := sorted(_FIELDS - manifest.keys()):
        raise InputError(
            f"{path} is damaged: it lacks {missing}. Restore it or use another folder."
        )
    return {"keep": "trials"} | manifest  # version 1 kept nothing else


def check_folder(folder: Path, manifest: Manifest) -> Manifest | None:
    """Refuse a folder that holds another sweep. Return its manifest, if it has trials of this."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    if not (folder / "manifest.json").exists():
        return None
    stored = read_manifest(folder)
    if not any(any(folder.glob(f"{name}/*.parquet")) for name in _FOLDERS.values()):
        return None  # it failed before its first trial, so there is nothing to lose
    if [(c["id"], c["at"]) for c in stored["cells"]] != [
        (c["id"], c["at"]) for c in manifest["cells"]
    ]:
        raise InputError(
            f"{folder} holds another sweep: its grid, parameters, seed, data or code differ, and "
            "only `trials` may. It was left untouched. Choose another folder, or delete this one."
        )
    return stored


@contextlib.contextmanager
def claimed(folder: Path, manifest: Manifest) -> Iterator[Manifest | None]:
    """Be a folder's only writer, after `check_folder`. A killed process lets go too."""
    check_folder(folder, manifest)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder. To "
            "share one sweep between machines, use --scheduler."
        ) from None
    with lock:
        stored = check_folder(folder, manifest)  # another run may have come in between
        for name in _FOLDERS.values():
            remove_scratch(folder / name)
        yield stored


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, which unlike a piece could not be made again from what is stored."""
    stamped = {"format": FORMAT, "format_version": VERSION, **manifest}
    _write(folder, "manifest.json", json.dumps(stamped).encode(), durable=True)


def write_piece(folder: Path, manifest: Manifest, piece: Piece, durable: bool) -> None:
    """Store a piece whole, or not at all."""
    name = f"{manifest['cells'][piece.cell]['id']}-{piece.start}-{piece.stop}.parquet"
    _write(folder, f"{_FOLDERS[piece.digested]}/{name}", pieces.encode(piece), durable)


def _write(folder: Path, name: str, content: bytes, durable: bool) -> None:
    try:
        with replacing(folder / name, durable) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise OSError(
            error.errno,
            f"Could not write to {folder}: {error.strerror}. What is stored there is safe. Make "
            "room, or move the folder, and run the sweep again to go on.",
        ) from None


def read_pieces(
    folder: Path, manifest: Manifest, digested_too: bool, opening: bool = True
) -> Iterator[Piece]:
    """The sound pieces in order, cut or left out so that no trial comes twice.

    Without `opening`, it goes by the files' names, and the pieces are empty.
    """
    files = collections.defaultdict(list)
    for digested in (False, True)[: 1 + digested_too]:
        for path in folder.glob(f"{_FOLDERS[digested]}/*.parquet"):
            if match := re.fullmatch(r"(\w+)-(\d+)-(\d+)", path.stem):
                files[match[1]].append((int(match[2]), int(match[3]), digested, path))
    names = {
        False: [*manifest["columns"], *manifest.get("curves", ())],
        True: digests.keys(manifest),
    }
    for cell, entry in enumerate(manifest["cells"]):
        reached = 0
        for start, stop, digested, path in sorted(files[entry["id"]], key=lambda f: (f[0], -f[1])):
            first, last = max(start, reached), min(stop, manifest["trials"])
            if first >= last or (digested and last - first < stop - start):  # which cannot be cut
                continue
            data = pieces.decode(path, names[digested], stop - start, digested) if opening else {}
            if data is not None:
                cut = slice(None) if digested else slice(first - start, last - start)
                yield Piece(cell, first, last, {n: v[cut] for n, v in data.items()}, digested)
                reached = last


def read_all(folder: Path, manifest: Manifest, digested_too: bool) -> Iterator[Piece]:
    """The pieces of a finished sweep. A missing one raises at once, a damaged one at the end."""
    wanted = len(manifest["cells"]) * manifest["trials"]
    for opening in (False, True):
        found = 0
        for piece in read_pieces(folder, manifest, digested_too, opening):
            found += piece.stop - piece.start
            if opening:
                yield piece
        if found < wanted and manifest["keep"] == "summary" and not digested_too:
            raise InputError(
                f"{folder} keeps only summaries. Export them with --summary, or run the sweep "
                "again with --keep trials."
            )
        if found < wanted:
            raise InputError(
                f"{folder} holds {found:,} of its {wanted:,} trials; the rest are unfinished or "
                "damaged. Run the same sweep again to complete it."
            )
