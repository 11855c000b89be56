"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import jaxbai

LAYERS = ["core", "bai dueling", "attack", "data", "sweep", "plot live", "reproduce audits", "cli"]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            names = ((start + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "jaxbai" and name[1:])


def test_each_package_imports_only_itself_and_earlier_layers():
    root = Path(jaxbai.__file__).parent
    files = [path for path in root.rglob("*.py") if path.parent != root or path.stem == "cli"]
    owners = {path: path.relative_to(root).parts[0].removesuffix(".py") for path in files}
    assert set(owners.values()) == set(LEVEL)
    wrong = [
        (path, other)
        for path, own in owners.items()
        for other in imported(path)
        if other != own and LEVEL.get(other, len(LAYERS)) >= LEVEL[own]
    ]
    assert not wrong
