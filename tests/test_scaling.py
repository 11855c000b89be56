"""Chunks, devices and memory; the dry run, the progress bar and the compilation cache."""

import io
import sys
import threading
import time
import types

import jax
import numpy as np
import pytest
import xarray as xr
from helpers import NOISY, SPEC, contents, noisy

import jaxbai
from jaxbai import bai, dueling
from jaxbai.sweep import engine, resources, store

FOUR_DEVICES = """
import sys, jax, jaxbai
from jaxbai import bai
from jaxbai.sweep import engine

arms = bai.Ladder(20, sigma=2.0)
sweep = jaxbai.Sweep(arms, "robust-elimination", "optimistic", [0.05, 0.1], trials=70_001, out="a")
assert sweep.programs[0].shape.devices == 4
sweep.play()

reading = jaxbai.Sweep(arms, "naive", "drift", 0.1)  # it sorts in Python
assert reading.programs[0].shape.devices == 1

def own(key, stage):
    return bai.Takeover(stage.active, up=False)
print(jaxbai.Sweep(arms, "naive", own, 0.1, out="b").manifest["cells"][0]["id"])

duels = jaxbai.Sweep(jaxbai.dueling.Arithmetic(3), "wiwr", horizon=1000)
for task in sweep.tasks[0], duels.tasks[0]:
    shape = engine.shape_for(task, 10**6, "gpu", 4, 2**34)
    with jax.enable_x64(task.double):
        export = jax.export.export(engine.chunk_function(shape), platforms=["cuda"])
        print(export(task.game, jax.numpy.zeros(16, "uint32")).nr_devices)
"""


def out_of_memory():
    return jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.")


@pytest.mark.parametrize(("chunk", "trials"), [(1, 20), (333, 2000), (20_000, 41_000)])
def test_any_chunk_size_gives_the_same_rows(chunk, trials, played):
    chunked = noisy(trials=trials, chunk=chunk)
    assert max(played) == chunk
    xr.testing.assert_identical(chunked, noisy(trials=trials))


def test_four_devices_give_the_rows_of_one(python, tmp_path):
    process = python("-c", FOUR_DEVICES, cwd=tmp_path, env={"JAX_NUM_CPU_DEVICES": "4"})
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    xr.testing.assert_identical(jaxbai.load(tmp_path / "a"), noisy(trials=70_001))

    def own(key, stage):
        return bai.Takeover(stage.active, up=False)

    here = jaxbai.Sweep(NOISY["arms"], "naive", own, 0.1, trials=3, out=tmp_path / "b")
    assert printed.split() == [here.manifest["cells"][0]["id"], "4", "4"]


@pytest.mark.parametrize(("platform", "backend"), [("cuda", "gpu"), ("tpu", "tpu")])
@pytest.mark.parametrize(
    "given",
    [
        NOISY | {"epsilon": 0.1},
        {"arms": dueling.Arithmetic(3), "learner": "wiwr", "horizon": 1000},
    ],
    ids=["best-arm", "dueling"],
)
def test_an_accelerators_chunk_lowers(given, platform, backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    sweep = jaxbai.Sweep(**given, trials=10**6)
    (task,), (program,) = sweep.tasks, sweep.programs
    assert program.shape.batch > 1024
    with jax.enable_x64(task.double):
        export = jax.export.export(
            jax.jit(engine.chunk_function(program.shape)), platforms=[platform]
        )
        module = export(task.game, np.zeros(4, np.uint32)).mlir_module()
    assert "callback" not in module
    assert platform == "cuda" or "xf64>" not in module


def test_an_accelerators_batch_follows_its_memory():
    (task,) = jaxbai.Sweep(**NOISY, epsilon=0.1).tasks
    small, large = (engine.shape_for(task, 10**8, "gpu", 1, free) for free in (2**24, 2**28))
    assert large.batch == 16 * small.batch
    few = engine.shape_for(task, 250, "gpu", 1, 2**36)
    assert few.batch * few.batches == 256


def test_a_program_is_halved_to_fit_and_when_an_allocation_fails(monkeypatch):
    expected, run, batches = noisy(trials=3000), engine.Program.run, []
    (program,) = jaxbai.Sweep(**NOISY, epsilon=0.1).programs

    def scarce(program, *arguments):
        batches.append(program.shape.batch)
        if program.shape.batch > 256:
            raise out_of_memory()
        return run(program, *arguments)

    monkeypatch.setattr(resources, "memory", lambda: program.bytes - 1)
    monkeypatch.setattr(engine.Program, "run", scarce)
    xr.testing.assert_identical(noisy(trials=3000), expected)
    assert (program.shape.batch, set(batches)) == (1024, {512, 256})


@pytest.mark.parametrize(
    ("free", "error", "raised", "message"),
    [
        (100, None, jaxbai.InputError, "not enough memory"),
        (2**30, out_of_memory(), jaxbai.InputError, "not enough memory"),
        (2**30, jax.errors.JaxRuntimeError("INTERNAL: odd"), jax.errors.JaxRuntimeError, "odd"),
    ],
)
def test_what_halving_cannot_mend_is_raised(monkeypatch, free, error, raised, message):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(engine, "_BATCH", 1)
    monkeypatch.setattr(resources, "memory", lambda: free)
    monkeypatch.setattr(engine.Program, "run", fail)
    with pytest.raises(raised, match=message):
        noisy(learner="naive")


def test_no_more_chunks_run_at_once_than_fit(monkeypatch):
    noisy()
    (program,) = jaxbai.Sweep(**NOISY, epsilon=0.1).programs
    run, alone = engine.Program.run, threading.Lock()

    def watched(*arguments):
        assert alone.acquire(blocking=False)
        time.sleep(0.002)
        alone.release()
        return run(*arguments)

    monkeypatch.setattr(resources, "workers", lambda: 4)
    monkeypatch.setattr(resources, "memory", lambda: int(1.5 * program.bytes))
    monkeypatch.setattr(engine.Program, "run", watched)
    noisy(chunk=25)


def test_play_goes_on_while_a_chunk_is_written(monkeypatch, tmp_path):
    both, write = threading.Barrier(2, timeout=120), store.write_piece

    def slow(*arguments):
        both.wait()  # until the one core has played the other cell too
        write(*arguments)

    monkeypatch.setattr(resources, "workers", lambda: 1)
    monkeypatch.setattr(store, "write_piece", slow)
    xr.testing.assert_identical(noisy(out=tmp_path), jaxbai.load(tmp_path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trials": 5 * 10**9}, "to 4,000,000,000"),
        ({"trials": 4 * 10**9, "seed": range(200)}, "limit is 1,000,000,000,000"),
        ({"trials": 4 * 10**9, "seed": range(100)}, 'GB of memory.*keep="summary"'),
        ({"arms": bai.Ladder(range(950_000, 10**6))}, "grid's arms would take 1,560.0 GB"),
        ({"keep": "summaries"}, "Did you mean 'summary'"),
        ({"chunk": 0}, "chunk must be"),
    ],
)
def test_past_a_limit_nothing_is_played_or_written(change, message, tmp_path, played):
    with pytest.raises(jaxbai.InputError, match=message):
        noisy(**change, out=tmp_path / "sweep")
    assert not played
    assert not list(tmp_path.iterdir())


def test_a_dry_run_counts_and_writes_nothing(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC.format(trials=10**9))
    status, printed = command("run", "spec.toml", "--out", "sweep", "--dry-run")
    lines = dict(line.split(maxsplit=1) for line in printed.splitlines())
    assert status == 0
    assert list(lines) == ["cells", "trials", "compilations", "memory", "disk", "time"]
    assert (lines["cells"], lines["compilations"]) == ("2", "1")
    assert lines["trials"].startswith("2,000,000,000")
    assert not (tmp_path / "sweep").exists()


def test_a_forecast_knows_what_is_stored_and_the_disk_it_takes(tmp_path):
    def forecast(trials):
        return jaxbai.Sweep(**NOISY, epsilon=[0.05, 0.1], trials=trials, out=tmp_path).forecast()

    disk = forecast(100_000).disk
    noisy(trials=100_000, out=tmp_path)
    before = contents(tmp_path)
    assert 0.5 < disk / sum(map(len, before.values())) < 2
    assert (forecast(100_000).compilations, forecast(100_010).left) == (0, 20)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_the_bar_shows_time_left_except_in_a_log(place, monkeypatch):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: place == "terminal"})()
    monkeypatch.setattr(sys, "stderr", screen)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    noisy(progress=False)
    assert not screen.getvalue()
    noisy()
    shown = screen.getvalue()
    assert not shown if place == "log" else "playing" in shown and " left" in shown


def test_the_cache_is_private_and_only_made_on_request(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    noisy()
    assert not list(tmp_path.iterdir())
    settings = {}
    monkeypatch.setattr(jax.config, "update", settings.__setitem__)
    folder = jaxbai.cache_compilations()
    assert settings["jax_compilation_cache_dir"] == str(folder) == str(tmp_path / "jaxbai")
    assert folder.stat().st_mode & 0o777 == 0o700
    for opened in (folder, tmp_path):
        opened.chmod(0o777)
        with pytest.raises(jaxbai.InputError, match="open to other users"):
            jaxbai.cache_compilations()
        opened.chmod(0o700)
