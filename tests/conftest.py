import os
import subprocess
import sys
from pathlib import Path

import jax
import matplotlib
import pandas as pd
import pytest

from jaxbai import cli
from jaxbai.sweep import engine

matplotlib.use("Agg")


def pytest_configure():
    """Compile with XLA's older code generator, where there is one: it takes half the time.

    The processes that tests start keep the default, and their rows are compared with this one's.
    Set XLA_FLAGS, even to nothing, to test with the default throughout.
    """
    if jax.__version_info__ < (0, 11) and "XLA_FLAGS" not in os.environ:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
            jax.jit(abs)(1)  # XLA reads its flags once


@pytest.fixture
def outside():
    """Finds a file that the project does not ship: public data, or reference values."""
    root = Path(os.environ.get("JAXBAI_TEST_DATA", Path(__file__).parents[2] / "shared"))

    def find(name):
        if not (root / name).exists():
            pytest.skip(f"{name} is not shipped; set JAXBAI_TEST_DATA to a folder that holds it")
        return root / name

    return find


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command line in a scratch folder, and returns its exit status and its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["jaxbai", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        code, printed = ending.value.code, "".join(capsys.readouterr())
        return (1, printed + code) if isinstance(code, str) else (code or 0, printed)

    return run


@pytest.fixture
def reproduced(command, tmp_path):
    """Runs the named experiments on a few trials, and returns their claims."""

    def run(*names):
        assert command("reproduce", *names, "--trials", 10, "--out", "paper")[0] == 0
        assert all((tmp_path / f"paper/{name}.png").exists() for name in names)
        return pd.concat(pd.read_csv(tmp_path / f"paper/{name}-claims.csv") for name in names)

    return run


@pytest.fixture
def played(monkeypatch):
    """The sizes of the chunks that get played."""
    sizes, run = [], engine.Program.run

    def counted(program, task, start, stop):
        sizes.append(stop - start)
        return run(program, task, start, stop)

    monkeypatch.setattr(engine.Program, "run", counted)
    return sizes


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Starts Python processes, with a cache folder of their own, and ends those that are left."""
    started, cache = [], {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}

    def start(*arguments, env=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        line = [sys.executable, *map(str, arguments)]
        started.append(subprocess.Popen(line, env=os.environ | cache | dict(env), **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
