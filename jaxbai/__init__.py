"""Bandits under attack, simulated on JAX."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from jaxbai import attack, bai, dueling, live, plot
    from jaxbai.attack.saved import Learned
    from jaxbai.audits.auditing import audit
    from jaxbai.core.checks import InputError
    from jaxbai.core.records import record
    from jaxbai.data.battles import Battles
    from jaxbai.data.matrices import MatrixFile
    from jaxbai.data.pkis2 import Pkis2
    from jaxbai.data.preflib import PrefLib
    from jaxbai.data.rewards import Table
    from jaxbai.data.views import describe, picks
    from jaxbai.sweep.attacks import train, tune
    from jaxbai.sweep.cache import cache_compilations
    from jaxbai.sweep.games import register
    from jaxbai.sweep.runner import Sweep, run
    from jaxbai.sweep.spec import run_spec
    from jaxbai.sweep.stored import export, load, summarise

__all__ = [
    "Battles",
    "InputError",
    "Learned",
    "MatrixFile",
    "Pkis2",
    "PrefLib",
    "Sweep",
    "Table",
    "attack",
    "audit",
    "bai",
    "cache_compilations",
    "describe",
    "dueling",
    "export",
    "live",
    "load",
    "picks",
    "plot",
    "record",
    "register",
    "run",
    "run_spec",
    "summarise",
    "train",
    "tune",
]

# Names load on first use, so that the command line starts without JAX.
_HOMES = {
    "Battles": "data.battles",
    "InputError": "core.checks",
    "Learned": "attack.saved",
    "MatrixFile": "data.matrices",
    "Pkis2": "data.pkis2",
    "PrefLib": "data.preflib",
    "Sweep": "sweep.runner",
    "Table": "data.rewards",
    "audit": "audits.auditing",
    "cache_compilations": "sweep.cache",
    "describe": "data.views",
    "export": "sweep.stored",
    "load": "sweep.stored",
    "picks": "data.views",
    "record": "core.records",
    "register": "sweep.games",
    "run": "sweep.runner",
    "run_spec": "sweep.spec",
    "summarise": "sweep.stored",
    "train": "sweep.attacks",
    "tune": "sweep.attacks",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxbai.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"jaxbai.{name}")
    raise AttributeError(f"module 'jaxbai' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
