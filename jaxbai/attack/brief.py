"""Compiling in a hurry the programs that take longer to compile than they ever run."""

from collections.abc import Callable
from typing import Any

import jax

_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 1}
if jax.__version_info__ < (0, 11):  # XLA's older code generator takes half the time
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False


def jit(function: Callable[..., Any], *static: int) -> Any:
    """`jax.jit` for an outermost function, with the arguments at these places static."""
    return jax.jit(function, static_argnums=static, compiler_options=_OPTIONS)
