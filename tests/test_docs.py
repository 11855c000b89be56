"""The examples in the manual, the notebooks and the experiments."""

import json
import re
import runpy
from pathlib import Path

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
SPECS += blocks(ROOT / "docs/sweeps.md", "toml")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    names = runpy.run_path("example.py")
    assert "theory" in names or (names["results"]["status"] == "ok").any()


@pytest.mark.parametrize("spec", SPECS, ids=range(len(SPECS)))
def test_specs_pass_every_check(spec, tmp_path):
    (tmp_path / "spec.toml").write_text(spec)
    assert len(Sweep(**read_spec(tmp_path / "spec.toml")).tasks) > 1
