import os
import sys
from pathlib import Path

import matplotlib
import pytest

from jaxbai import cli

matplotlib.use("Agg")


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
