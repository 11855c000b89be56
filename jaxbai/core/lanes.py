"""`jax.vmap` for a native function on a CPU: a branching trial in each lane of its vector units.

`jax.vmap` puts the batch first, where vector code cannot use it, and a loop that ends at different
times copies all that it carries in each step. Here the batch is the last axis, and a lane that
waits only skips its writes. A value that is the same in all lanes has no such axis.

Floats may round otherwise than in a lone trial, so a game must be played always or never this way.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

from jaxbai.core import kernels
from jaxbai.core.kernels import settle
from jaxbai.core.updates import put

_SMALL = 32  # entries of a table that is quicker to rewrite than to index
_LONG = 50  # operations of a call that XLA must not repeat for each of its readers


def vmap(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """As `jax.vmap`, for a function of one array.

    >>> vmap(lambda x: lax.while_loop(lambda x: x < 5, lambda x: 2 * x, x))(jnp.array([1, 3]))
    Array([8, 6], dtype=int32)
    """

    def batched(batch: Array) -> Any:
        code, shapes = jax.make_jaxpr(function, return_shape=True)(batch[0])
        results = _Lanes(jnp.ones(len(batch), bool)).wide_call(code, [jnp.moveaxis(batch, 0, -1)])
        return jax.tree.unflatten(
            jax.tree.structure(shapes), (jnp.moveaxis(x, -1, 0) for x in results)
        )

    return batched


class _Lanes:
    """Runs traced code in the lanes that are `active`. What the others compute is thrown away."""

    def __init__(self, active: Array) -> None:
        self.active = active
        self._origins: dict[int, tuple[Array, Array]] = {}

    def origin(self, value: Array) -> Array:
        """The earliest array that this one is known to equal in the lanes that wait."""
        return self._origins.get(id(value), (value, value))[1]

    def _changed(self, old: Array, new: Array) -> Array:
        self._origins[id(new)] = new, self.origin(old)
        return new

    def call(self, code: core.ClosedJaxpr, arguments: Sequence[Array]) -> list[Array]:
        names = [*code.jaxpr.constvars, *code.jaxpr.invars]
        values = dict(zip(names, [*map(jnp.asarray, code.consts), *arguments], strict=True))

        def read(name: Any) -> Array:
            return jnp.asarray(name.val) if isinstance(name, core.Literal) else values[name]

        for equation in code.jaxpr.eqns:
            results = self._apply(equation, list(map(read, equation.invars)))
            values.update(zip(equation.outvars, results, strict=True))
        return list(map(read, code.jaxpr.outvars))

    def wide_call(self, code: core.ClosedJaxpr, arguments: Sequence[Array]) -> list[Array]:
        """`call`, with lanes in every result."""
        return self._widened(self.call(code, arguments), code.out_avals)

    def _widened(self, values: Sequence[Array], kinds: Sequence[Any]) -> list[Array]:
        return [
            x if x.ndim > kind.ndim else jnp.broadcast_to(x[..., None], x.shape + self.active.shape)
            for x, kind in zip(values, kinds, strict=True)
        ]

    def _apply(self, equation: core.JaxprEqn, inputs: list[Array]) -> Sequence[Array]:
        primitive, given, name = equation.primitive, equation.params, equation.primitive.name
        kinds: list[Any] = [each.aval for each in equation.invars]
        varies = [x.ndim > kind.ndim for x, kind in zip(inputs, kinds, strict=True)]

        def bind(*inputs: Array) -> list[Array]:
            results = primitive.bind(*inputs, **given)
            return results if primitive.multiple_results else [results]

        if name in kernels.CALLS:
            code = next(x for x in given.values() if isinstance(x, core.ClosedJaxpr))
            if name == "custom_vmap_call":  # its author says that it batches badly
                return self._in_turn(code, inputs, varies)
            results = self.call(code, inputs)
            return settle(results) if len(code.jaxpr.eqns) > _LONG else results
        if name in ("optimization_barrier", "xla_metadata_value"):
            return settle(inputs)
        if not any(varies):
            return bind(*inputs)
        if name in ("while", "scan", "cond"):
            return getattr(self, f"_{name}")(inputs, kinds, equation)
        shape = (*equation.outvars[0].aval.shape, self.active.size)  # type: ignore[attr-defined]
        if name in kernels.ELEMENTWISE:
            # XLA would compute a small operand again for each entry of a larger result.
            ready = [
                x if x.shape == shape else settle(x) if own else x[..., None]
                for x, own in zip(inputs, varies, strict=True)
            ]
            return bind(*(jnp.broadcast_to(x, shape) for x in ready))
        if name in kernels.AXIAL:
            wide = self._widened(inputs, kinds)
            return bind(*settle(wide) if len(wide) > 1 else wide)
        if name == "broadcast_in_dim":
            kept = (*given["broadcast_dimensions"], len(shape) - 1)
            return [lax.broadcast_in_dim(settle(inputs[0]), shape, kept)]
        if name == "reshape" and given["dimensions"] is None:
            return [inputs[0].reshape(shape)]
        if name == "dynamic_slice" and any(varies[1:]):
            return [_read(inputs[0], inputs[1:], shape)]
        if name == "dynamic_update_slice":
            return [self._write(self.active, *self._widened(inputs, kinds))]
        return jax.vmap(bind, [-1 if own else None for own in varies], -1)(*inputs)

    def _write(self, lanes: Array, table: Array, block: Array, *corner: Array) -> Array:
        if block.size == lanes.size and table.size <= _SMALL * lanes.size:
            for axis, start in enumerate(corner):
                start = settle(jnp.clip(start, 0, table.shape[axis] - 1))
                lanes = lanes & (lax.broadcasted_iota(start.dtype, table.shape, axis) == start)
            return self._changed(table, jnp.where(lanes, settle(block), table))
        places = _places(table, corner, block.shape).ravel()
        block = jnp.where(lanes, block, _read(table, corner, block.shape)).ravel()

        def write(entry: Array, flat: Array) -> Array:
            return put(flat, places[entry], block[entry])

        flat = lax.fori_loop(np.uint32(0), np.uint32(block.size), write, table.ravel())
        return self._changed(table, flat.reshape(table.shape))

    def _while(self, inputs: list[Array], kinds: list[Any], equation: core.JaxprEqn) -> list[Array]:
        test, body = equation.params["cond_jaxpr"], equation.params["body_jaxpr"]
        first = len(inputs) - len(body.out_avals)
        tested = first - len(body.in_avals) + len(body.out_avals)

        def going(lanes: Array, carried: list[Array]) -> tuple[Array, list[Array]]:
            return lanes & _Lanes(lanes).call(test, inputs[:tested] + carried)[0], carried

        def step(last: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
            inner, carried = _Lanes(last[0]), last[1]
            changed = inner.wide_call(body, inputs[tested:first] + carried)
            return going(inner.active, list(map(inner._merged, changed, carried)))

        start = self._widened(inputs[first:], kinds[first:])
        end = lax.while_loop(lambda last: last[0].any(), step, going(self.active, start))[1]
        return list(map(self._changed, start, end))

    def _merged(self, new: Array, old: Array) -> Array:
        return new if self.origin(new) is old else jnp.where(self.active, new, old)

    def _scan(self, inputs: list[Array], kinds: list[Any], equation: core.JaxprEqn) -> list[Array]:
        given = equation.params
        body, results = given["jaxpr"], [each.aval for each in equation.outvars]
        # JAX's releases count the parts differently, so the axis of steps tells them apart.
        last, size = (
            sum(whole.ndim == one.ndim for whole, one in zip(*both, strict=True))
            for both in ((kinds, body.in_avals), (results, body.out_avals))
        )
        first = last - size

        def step(carried: list[Array], rows: list[Array]) -> tuple[list[Array], list[Array]]:
            found = self.wide_call(body, inputs[:first] + carried + rows)
            return found[:size], found[size:]

        start = self._widened(inputs[first:last], kinds[first:last])
        course = given["length"], given["reverse"], given["unroll"]
        end, rows = lax.scan(step, start, inputs[last:], *course)
        return end + rows

    def _cond(self, inputs: list[Array], kinds: list[Any], equation: core.JaxprEqn) -> list[Array]:
        def take(inner: _Lanes, branch: core.ClosedJaxpr, others: list[Array]) -> list[Array]:
            return list(map(inner._merged, inner.wide_call(branch, inputs[1:]), others))

        branches = equation.params["branches"]
        results = [jnp.zeros((*x.shape, self.active.size), x.dtype) for x in branches[0].out_avals]
        for number, branch in enumerate(branches):
            inner = _Lanes(self.active & (inputs[0] == number))
            results = lax.cond(
                inner.active.any(), functools.partial(take, inner, branch), list, results
            )
        return results

    def _in_turn(self, code: core.ClosedJaxpr, inputs: list[Array], varies: list[bool]) -> Any:
        def one(lane: Array) -> Any:
            own = (x[..., lane] if v else x for x, v in zip(inputs, varies, strict=True))
            return core.jaxpr_as_fun(code)(*own)

        return [jnp.moveaxis(x, 0, -1) for x in lax.map(one, jnp.arange(self.active.size))]


def _places(table: Array, corner: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """Where each lane's block lies in the flattened table."""
    places = jnp.zeros(shape, jnp.int32)
    for axis, size in enumerate(table.shape):
        start = jnp.clip(corner[axis], 0, size - shape[axis]) if axis < len(corner) else 0
        places = places * size + jnp.int32(start) + lax.broadcasted_iota(jnp.int32, shape, axis)
    return settle(places.astype(jnp.uint32))


def _read(table: Array, corner: Sequence[Array], shape: tuple[int, ...]) -> Array:
    return settle(table.ravel().at[_places(table, corner, shape)].get(mode="promise_in_bounds"))
