"""Getting good code out of XLA."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import Array

T = TypeVar("T")

WIDE = {"xla_cpu_prefer_vector_width": 512}  # where the processor has such vectors


def settle(values: T) -> T:
    """Compute these arrays once. XLA would otherwise repeat their work inside each reader."""
    return jax.lax.optimization_barrier(values)


def jit(function: Callable[..., Any]) -> Any:
    """`jax.jit` for an outermost function. On a CPU the program uses one core: run one on each."""
    if jax.default_backend() != "cpu":
        return jax.jit(function)
    # Splitting arrays that fit in cache between cores doubles the CPU time and gains nothing.
    passes = ["cpu-parallel-task-assigner"]
    if jax.__version_info__ < (0, 12):  # these undo `settle` before fusing, at 2.5 times the cost
        passes.append("cse_barrier_expander")
    options = {
        "xla_disable_hlo_passes": ",".join(passes),
        "xla_backend_optimization_level": 1,  # more unrolling is slower to compile and to run
        # Shared buffers put operations in sequence, so that fewer are handed to other threads.
        "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    }
    return jax.jit(function, compiler_options=options | WIDE)


def jit_briefly(function: Callable[..., Any], *static: int) -> Any:
    """`jax.jit` for an outermost function that takes longer to compile than it ever runs."""
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if jax.__version_info__ < (0, 11):  # XLA's older code generator takes half the time
        options["xla_cpu_use_fusion_emitters"] = False
    return jax.jit(function, static_argnums=static, compiler_options=options)


def when(condition: Array, change: Callable[[T], T], values: T) -> T:
    """Change `values` if the condition holds. Unlike `lax.cond`, it copies nothing otherwise.

    XLA may do all the same whatever `change` works out without reading the values.
    """
    once = jax.lax.while_loop(lambda c: c[0], lambda c: (~c[0], change(c[1])), (condition, values))
    return once[1]
