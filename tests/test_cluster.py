"""Sweeps on a Dask scheduler and workers, each a process of its own on the loopback address."""

import itertools
import json
import socket

import distributed
import jax
import jax.numpy as jnp
import pandas as pd
import pytest
import xarray as xr
from helpers import SPEC, noisy, wait_for

import jaxbai
from jaxbai import bai, dueling
from jaxbai.sweep import cluster, store

# Dask's command line, kept from opening a socket to or on any other address.
DASK = """
import sys
def guard(event, arguments):
    if event in ("socket.bind", "socket.connect") and arguments[1][0] != "127.0.0.1":
        raise RuntimeError(f"{event} {arguments[1]}")
sys.addaudithook(guard)
from dask.__main__ import main
main()
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(python, tmp_path_factory):
    """Starts a command of Dask's in an empty folder."""

    def start(*arguments):
        home = tmp_path_factory.mktemp("dask")
        with (home / "log").open("w") as log:
            env = {"DASK_TEMPORARY_DIRECTORY": str(home)}
            return python("-c", DASK, *arguments, *LOOPBACK, cwd=home, stdout=log, env=env)

    return start


@pytest.fixture(scope="module")
def address(dask, tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "address.json"
    process = dask("scheduler", "--port", 0, "--scheduler-file", file)
    wait_for(lambda: file.exists() and file.read_text().endswith("}"), process)
    return json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def add_worker(dask, address):
    return lambda: dask("worker", address, "--no-nanny", "--nthreads", 2)


@pytest.fixture(scope="module")
def workers(add_worker):
    return [add_worker()]


@pytest.fixture
def client(address, workers):
    with distributed.Client(address, set_as_default=False) as client:
        yield client


def test_a_worker_is_killed_and_another_joins(
    command, address, workers, add_worker, monkeypatch, tmp_path
):
    written, write, calls = [], store.write_piece, itertools.count()

    def write_and_kill(folder, manifest, piece, durable):
        if next(calls) == 5:
            workers.pop().kill()
            workers.append(add_worker())
        written.append(piece[:3])
        write(folder, manifest, piece, durable)

    monkeypatch.setattr(store, "write_piece", write_and_kill)
    (tmp_path / "spec.toml").write_text(SPEC.format(trials=5000))
    line = ["run", "spec.toml", "--out", "sweep", "--scheduler", address, "--chunk", 100]
    assert command(*line)[0] == 0
    assert sorted(written) == [(c, t, t + 100) for c in (0, 1) for t in range(0, 5000, 100)]
    xr.testing.assert_identical(jaxbai.load("sweep"), noisy(trials=5000))


def test_a_client_goes_on_from_a_local_run_and_stays_open(client, tmp_path, played):
    noisy(trials=300, out=tmp_path, keep="summary")
    remote = noisy(trials=40_000, out=tmp_path, keep="summary", scheduler=client)
    assert sum(played) == 600
    xr.testing.assert_allclose(remote, noisy(trials=40_000, keep="summary"), rtol=1e-12)
    left = client.run(lambda dask_worker: [n for n in dask_worker.plugins if "jaxbai" in n])
    assert list(left.values()) == [[]]


def test_duels_and_their_curves_come_back_the_same(client):
    players = dueling.Arithmetic(4), "wiwr", "reversal"
    remote = jaxbai.run(*players, horizon=[100, 3000], trials=30, chunk=7, scheduler=client)
    xr.testing.assert_identical(remote, jaxbai.run(*players, horizon=[100, 3000], trials=30))


@jaxbai.record
class Lift:
    """No worker can import this module."""

    chance: float = 0.5

    def __call__(self, key, stage):
        lucky = jax.random.bernoulli(key, self.chance, stage.rank.shape)
        return bai.Forgery(lucky, 100 * jnp.sqrt(self.chance * (1 - self.chance)))


def test_own_code_and_its_errors_travel(client):
    own = {"learner": "naive", "adversary": Lift([0.1, 0.5]), "epsilon": 0.1}
    remote = noisy(**own, scheduler=client)
    xr.testing.assert_identical(remote, noisy(**own))
    assert pd.unique(remote["rank"].values.ravel()).size > 5
    with pytest.raises(jaxbai.InputError, match="NaN"):
        noisy(**own | {"adversary": Lift(2.0)}, scheduler=client)


def test_a_worker_of_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(jaxbai, "__version__", "0.0")
    with pytest.raises(jaxbai.InputError, match="one version everywhere"):
        noisy(scheduler=client)


def test_a_bad_scheduler_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTING", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        silent = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for scheduler, message in (("", "must be"), (True, "must be"), (silent, "answers")):
            with pytest.raises(jaxbai.InputError, match=message):
                noisy(scheduler=scheduler, out=tmp_path / "sweep")
    assert not list(tmp_path.iterdir())
