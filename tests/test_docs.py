"""The examples in the manual, the notebooks and the experiments."""

import json
import re
import runpy
import subprocess
import types
from importlib import metadata
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from jaxbai.sweep.runner import Sweep
from jaxbai.sweep.spec import read_spec

ROOT = Path(__file__).parents[1]


def blocks(path, language):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        return ["".join(c["source"]) for c in json.loads(text)["cells"] if c["cell_type"] == "code"]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")])
SPECS = [path.read_text() for path in sorted(ROOT.glob("experiments/*.toml"))]
SPECS += blocks(ROOT / "docs/sweeps.md", "toml") + blocks(ROOT / "docs/data.md", "toml")
FIRST_CELL = runpy.run_path(ROOT / "notebooks/first_cell.py")["CELL"]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(block for block in blocks(page, "python") if block != FIRST_CELL)
    Path("example.py").write_text(code, encoding="utf-8")
    names = runpy.run_path("example.py", {"SMALL": True})
    plt.close("all")
    assert "\nassert " in code or (names["results"]["status"] == "ok").any()


@pytest.mark.parametrize("page", [p for p in PAGES if p.suffix == ".ipynb"], ids=lambda p: p.name)
def test_a_notebook_has_the_first_cell_and_no_outputs(page):
    assert blocks(page, "python")[0] == FIRST_CELL
    cells = json.loads(page.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_the_first_cell_installs_a_wheel_and_keeps_jax(tmp_path, monkeypatch):
    def pip(line, **options):
        asked.append(list(map(str, line[5:])))
        return types.SimpleNamespace(returncode=0)

    asked, others = [], [p for p in metadata.distributions() if p.name != "jaxbai"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "run", pip)
    exec(FIRST_CELL, {})
    monkeypatch.setattr(metadata, "distributions", lambda: others)
    with pytest.raises(SystemExit, match="upload the wheel"):
        exec(FIRST_CELL, {})
    Path("jaxbai-1.whl").touch()
    exec(FIRST_CELL, {})
    kept = [f"{name}=={metadata.version(name)}" for name in ("jax", "jaxlib", "numpy")]
    assert asked == [["jaxbai-1.whl", *kept]]


@pytest.mark.parametrize("spec", SPECS, ids=range(len(SPECS)))
def test_specs_pass_every_check(spec, tmp_path):
    (tmp_path / "spec.toml").write_text(spec)
    (tmp_path / "votes.csv").write_text("winner,loser\na,b\nb,c\n")
    assert len(Sweep(**read_spec(tmp_path / "spec.toml")).tasks) > 1
