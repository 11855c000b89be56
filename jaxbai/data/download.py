"""Fetching public data sets. Nothing else in the package uses the network."""

import hashlib
import http.client
import urllib.request
from pathlib import Path
from typing import NamedTuple

from jaxbai.core.checks import InputError, check_choice
from jaxbai.core.files import replacing


class Source(NamedTuple):
    """Where a data set is published, and how to recognise it."""

    url: str
    sha256: str
    filename: str
    credit: str


SOURCES = {
    "pkis2": Source(
        "https://doi.org/10.1371/journal.pone.0181585.s004",
        "48ead22a1f860cd0d5096fa87d5acd329f722fe8d65e693bb0be682a333e2a2c",
        "pkis2.xlsx",
        "Drewry et al. 2017, PLoS ONE 12(8) e0181585, S4 Table (CC BY)",
    )
}
MAX_BYTES = 2**26


def fetch(name: str, out: Path | str | None = None, url: str | None = None) -> Path:
    """Download a data set to a file or into a folder, and keep it only if its hash is right."""
    source = SOURCES[check_choice("data set", name, SOURCES)]
    path, url = Path(out or "."), url or source.url
    if path.is_dir() or not path.suffix:
        path /= source.filename
    if path.exists():
        if hashlib.sha256(path.read_bytes()).hexdigest() == source.sha256:
            return path
        raise InputError(f"{path} exists and is not {name}. Move it, or choose another --out.")
    by_hand = f"Download {source.url} in a browser and pass that file instead."
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "jaxbai"})
        with urllib.request.urlopen(request, timeout=60) as response:
            content = response.read(MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"Could not download {url}: {error}. {by_hand}") from error
    if (found := hashlib.sha256(content).hexdigest()) != source.sha256:
        raise InputError(
            f"{url} gave a file with SHA-256 hash {found}, not {source.sha256}, so nothing was "
            f"saved. {by_hand}"
        )
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path
