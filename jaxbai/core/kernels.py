"""Compiling a branching program for a CPU as one native function.

XLA normally launches each operation of a loop's body by itself, at about 0.1 µs each. It has a
second code generator, meant for small loops, under which loops and branches cost what they do in C.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core

from jaxbai.core.compiling import WIDE

T = TypeVar("T")

# The primitives that this generator is known to take. It has no sort, library call or callback.
ELEMENTWISE = """
    abs add add_any and cbrt ceil clamp clz convert_element_type copy cos div eq erf erf_inv erfc
    exp exp2 expm1 floor ge gt integer_pow is_finite le lgamma log log1p logistic lt max min mul ne
    neg nextafter not or population_count pow rem round rsqrt select_n shift_left
    shift_right_arithmetic shift_right_logical sign sin sqrt square stop_gradient sub tanh xor
""".split()  # noqa: SIM905
# These name the axes that they work on, and leave any others alone.
AXIAL = """
    argmax argmin concatenate cumlogsumexp cummax cummin cumprod cumsum reduce_and reduce_max
    reduce_min reduce_or reduce_prod reduce_sum rev split squeeze stack unstack
""".split()  # noqa: SIM905
CALLS = ["closed_call", "custom_jvp_call", "custom_vmap_call", "jit"]
_OTHERS = """
    bitcast_convert_type broadcast_in_dim cond dynamic_slice dynamic_update_slice empty gather iota
    optimization_barrier pad random_bits random_fold_in random_gamma random_seed random_split
    random_unwrap random_wrap reshape scan slice tile transpose while xla_metadata_value
""".split()  # noqa: SIM905
_SUPPORTED = {*ELEMENTWISE, *AXIAL, *CALLS, *_OTHERS}
# These would split an operation between cores or into pieces, or hand it to a library.
_PASSES = (
    "cpu-parallel-task-assigner,tree_reduction_rewriter,dot-library-rewriter,"
    "small-while-loop-hoisting"
)
_copy = jax.jit(jnp.copy)


def fits(jaxpr: core.Jaxpr) -> bool:
    """Whether a traced program can be one native function."""

    def supported(equation: core.JaxprEqn) -> bool:
        if equation.primitive.name.startswith("scatter"):  # at one place, it is a slice's update
            return all(size == 1 for size in equation.invars[1].aval.shape[:-1])  # type: ignore[attr-defined]
        inner = core.jaxprs_in_params(equation.params)
        return equation.primitive.name in _SUPPORTED and all(map(fits, inner))

    return all(map(supported, jaxpr.eqns))


def settle(values: T) -> T:
    """`compiling.settle` for a native function, where XLA drops barriers, but not calls."""
    if jax.default_backend() != "cpu":
        return values
    return jax.tree.map(lambda x: set_xla_metadata(_copy(x), inlineable="false"), values)


def jit(function: Callable[..., Any]) -> Any:
    """`jax.jit` for an outermost function that `fits`, on one core. It adds a second result."""

    @jax.jit
    def reading_all(*arguments: Any) -> tuple[Any, Array]:
        # XLA aborts on an argument that it has optimised away, so each goes into a spare result.
        corners = [leaf.ravel()[:1] == 0 for leaf in jax.tree.leaves(arguments)]
        return function(*arguments), jnp.concatenate(corners)

    def kernel(*arguments: Any) -> tuple[Any, Array]:
        results, spare = reading_all(*arguments)
        return results, _marked(spare)

    # The highest level unrolls more, which is slower to compile and to run.
    options = {"xla_disable_hlo_passes": _PASSES, "xla_backend_optimization_level": 2}
    return jax.jit(kernel, compiler_options=options | WIDE)


def native(function: Callable[..., tuple[Array, ...]]) -> Callable[..., Any]:
    """Make an inner loop one native function, on a CPU and outside `vmap`.

    It must read all its arguments, and work on arrays too small for XLA to split between cores.
    """

    def marked(*arguments: Any) -> tuple[Array, ...]:
        first, *rest = jax.jit(function)(*arguments)
        return _marked(first), *rest

    @jax.custom_batching.custom_vmap
    def alone(*arguments: Any) -> tuple[Array, ...]:
        return lax.platform_dependent(*arguments, cpu=marked, default=jax.jit(function))

    @alone.def_vmap
    def at_once(size: int, batched: Any, *arguments: Any) -> tuple[Any, Any]:
        axes = jax.tree.map(lambda varies: 0 if varies else None, tuple(batched))
        results = jax.vmap(function, axes)(*arguments)
        return results, (True,) * len(results)

    return alone


def _marked(result: Array) -> Array:
    """Marking one result marks the call that made it."""
    return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")
