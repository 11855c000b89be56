"""The notebooks' first cell. Edit it here, and run this file to copy it into each of them."""

import json
from pathlib import Path

# Where the notebooks install jaxbai from: anything that pip takes. The project has no public
# address, so they look for the clone that they are in, or for a wheel beside them.
SOURCE = ""

CELL = f'''\
# Installs jaxbai if it is missing, and keeps the JAX and NumPy that are here.
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

SOURCE = "{SOURCE}"
SMALL = "JAXBAI_SMALL" in os.environ  # the tests run each notebook at a small size

installed = {{package.name for package in metadata.distributions()}}
if "jaxbai" not in installed:
    wheels = sorted(Path().glob("jaxbai-*.whl"))
    clone = [".."] if Path("../jaxbai/__init__.py").exists() else []
    if not (sources := [SOURCE] if SOURCE else [*clone, *wheels[::-1]]):
        raise SystemExit("Run `pip wheel --no-deps .` in a clone of jaxbai, and upload the wheel.")
    kept = [f"{{n}}=={{metadata.version(n)}}" for n in ("jax", "jaxlib", "numpy") if n in installed]
    pip = [sys.executable, "-m", "pip", "install", "-q", sources[0], *kept]
    if (run := subprocess.run(pip, capture_output=True, text=True)).returncode:
        raise SystemExit(f"jaxbai could not be installed beside {{kept}}:\\n{{run.stderr}}")'''

if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.ipynb"):
        notebook = json.loads(path.read_text(encoding="utf-8"))
        first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
        first["source"] = CELL.splitlines(keepends=True)
        text = json.dumps(notebook, indent=1, ensure_ascii=False)
        path.write_text(text + "\n", encoding="utf-8")
