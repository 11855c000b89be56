"""Real processes that are killed, interrupted, starved of disk, or started twice."""

import random
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
import xarray as xr
from helpers import SPEC, contents, noisy, wait_for

import jaxbai

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "sweep"


@pytest.fixture
def start(python, folder):
    """Starts a run that would not end by itself, and waits for some more chunks."""
    (spec := folder.with_name("spec.toml")).write_text(SPEC.format(trials=10**9))

    def run(chunks):
        wanted = len(stored(folder)) + chunks
        process = python("-m", "jaxbai", "run", spec, "--out", folder, "--chunk", 500, "--cache")
        wait_for(lambda: len(stored(folder)) >= wanted, process)
        return process

    return run


def stored(folder):
    return {path: [*map(int, path.stem.split("-")[1:])] for path in folder.glob("chunks/*.parquet")}


def assert_resumes(folder, played, damaged=None):
    """Every file is whole and is used, the rest is played once, and nothing shows the break."""
    spans = [span for path, span in stored(folder).items() if path != damaged]
    trials = max(stop for _, stop in spans) + 123
    resumed = noisy(trials=trials, out=folder)
    assert sum(played) == 2 * trials - sum(stop - start for start, stop in spans)
    assert not list(folder.rglob("*.part"))
    xr.testing.assert_identical(resumed, noisy(trials=trials))
    xr.testing.assert_identical(resumed, jaxbai.load(folder))


def test_sigkill_at_random_moments_loses_no_chunk(start, folder, played):
    luck, kept = random.Random(0), {}
    for _ in range(3):
        process = start(luck.randint(1, 30))
        time.sleep(luck.uniform(0, 0.02))
        process.kill()
        process.wait()
        assert {path: path.stat().st_mtime_ns for path in kept} == kept
        kept = {path: path.stat().st_mtime_ns for path in stored(folder)}
    (folder / f"chunks/.{'0' * 32}.part").write_bytes(b"PAR1")
    assert_resumes(folder, played)


def test_a_second_run_is_refused_and_ctrl_c_ends_the_first(start, folder, played):
    process = start(5)
    manifest = (folder / "manifest.json").read_bytes()
    with pytest.raises(jaxbai.InputError, match="Another run is writing"):
        noisy(out=folder)
    assert (folder / "manifest.json").read_bytes() == manifest

    cache = psutil.Process(process.pid).environ()["XDG_CACHE_HOME"]
    process.send_signal(signal.SIGINT)
    printed = process.communicate()[0]
    assert process.returncode == 130
    assert f"Stopped. Finished trials are in {folder}" in printed
    assert "Traceback" not in printed
    assert list(Path(cache).glob("jaxbai/*-cache"))
    assert_resumes(folder, played)


def test_a_full_disk_and_a_truncated_chunk_lose_nothing_else(start, folder, played):
    process = start(5)
    before = contents(folder, "*.parquet")
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (100, 100))
    printed = process.communicate()[0]
    assert process.returncode == 1
    assert "What is stored there is safe" in printed
    assert "Traceback" not in printed
    assert before.items() <= contents(folder).items()

    chunk = min(before)
    chunk.write_bytes(before[chunk][:-100])
    assert_resumes(folder, played, damaged=chunk)
