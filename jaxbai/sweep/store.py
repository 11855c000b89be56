"""A sweep on disk: a manifest with a format version, and Parquet chunks."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from jaxbai.core.checks import InputError
from jaxbai.core.files import replacing
from jaxbai.sweep.results import Results

FORMAT, VERSION = "jaxbai-sweep", 1
_FIELDS = {"game", "trials", "axes", "columns", "statuses", "cells", "made_with"}


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a stored sweep that this release can read."""
    path = folder / "manifest.json"
    if not path.is_file():
        raise InputError(
            f"{folder} holds no sweep: it has no manifest.json. Give the folder that was passed "
            "to `jaxbai run` as --out."
        )
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it or use another folder."
        ) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is not the manifest of a jaxbai sweep. Use another folder.")
    if manifest.get("format_version") != VERSION:
        raise InputError(
            f"{folder} has format version {manifest.get('format_version')}, and this jaxbai reads "
            f"version {VERSION}. Upgrade jaxbai."
        )
    if missing := sorted(_FIELDS - manifest.keys()):
        raise InputError(
            f"{path} is damaged: it lacks {missing}. Restore it or use another folder."
        )
    return manifest


def check_folder(folder: Path, manifest: dict[str, Any]) -> None:
    """Refuse a folder that holds anything that this sweep would overwrite."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    if not (folder / "manifest.json").exists():
        return
    stored = read_manifest(folder)
    if not any(folder.glob("chunks/*.parquet")):
        return  # it failed before its first trial, so there is nothing to lose
    if [(c["id"], c["at"]) for c in stored["cells"]] != [
        (c["id"], c["at"]) for c in manifest["cells"]
    ]:
        raise InputError(
            f"{folder} holds another sweep: its grid, parameters, seed, data or code differ, and "
            "only `trials` may. It was left untouched. Choose another folder, or delete this one."
        )


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Write the manifest, which unlike a chunk could not be made again from what is stored."""
    stamped = {"format": FORMAT, "format_version": VERSION, **manifest}
    with replacing(folder / "manifest.json") as scratch, scratch.open("w") as file:
        file.write(json.dumps(stamped))
        file.flush()
        os.fsync(file.fileno())


def write_chunk(folder: Path, cell_id: str, start: int, chunk: dict[str, np.ndarray]) -> None:
    """Store consecutive trials of one cell."""
    stop = start + len(chunk["status"])
    table = pa.table({name: _to_arrow(values) for name, values in chunk.items()})
    with replacing(folder / "chunks" / f"{cell_id}-{start}-{stop}.parquet") as scratch:
        pq.write_table(table, scratch, compression="zstd", write_page_checksum=True)


def _to_arrow(values: np.ndarray) -> Any:
    """A curve becomes a list in each row."""
    if values.ndim == 1:
        return values
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


def read_chunks(folder: Path, results: Results) -> None:
    """Fill in the stored trials. Those of a damaged chunk stay undone."""
    cells: dict[str, list[int]] = {}
    for number, cell in enumerate(results.manifest["cells"]):
        cells.setdefault(cell["id"], []).append(number)
    for path in (folder / "chunks").glob("*.parquet"):
        match = re.fullmatch(r"(\w+)-(\d+)-(\d+)", path.stem)
        if not match or match[1] not in cells:
            continue
        try:
            table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
            chunk = {name: table[name].to_numpy() for name in results.columns}
            for name in results.curves:
                flat = table[name].combine_chunks().flatten().to_numpy()
                chunk[name] = flat.reshape(table.num_rows, -1)
        except (pa.ArrowException, OSError, KeyError):
            continue
        if table.num_rows == int(match[3]) - int(match[2]):
            for number in cells[match[1]]:
                results.put(number, int(match[2]), chunk)


def read(folder: Path | str) -> Results:
    """A finished sweep."""
    results = Results.empty(read_manifest(Path(folder)))
    read_chunks(Path(folder), results)
    if not results.done.all():
        raise InputError(
            f"{folder} holds {results.done.sum():,} of its {results.done.size:,} trials; the rest "
            "are unfinished or damaged. Run the same sweep again to complete it."
        )
    return results
