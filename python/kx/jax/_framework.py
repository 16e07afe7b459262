"""JAX's arrays, and their derivatives."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from kx._derivatives import Calculus, find_rule
from kx._errors import ArgumentError
from kx._framework import Array, refuse
from kx._matmul import Matmul
from kx._operation import Operation
from kx.jax._primitive import define_primitive


class _Jax(Calculus):
    xp = jnp

    def accept(self, array: object, name: str) -> Array:
        if not isinstance(array, jax.Array | np.ndarray | np.generic):
            raise refuse(array, name, "a JAX array, like the first operand")
        result = jnp.asarray(array)
        if result.dtype.kind in "biu":
            is_wide = result.dtype.itemsize == 8
            return result.astype("float64" if is_wide else "float32")
        return result

    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        return list(_call(op, op.scalars, *arrays))

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        raise ArgumentError(f"kx.{op.name}: JAX's arrays cannot be written, as out is")

    def solve(
        self, a: Array, b: Array, upper: bool, left: bool, unit: bool = False
    ) -> Array:
        return jax.lax.linalg.triangular_solve(
            a, b, left_side=left, lower=not upper, unit_diagonal=unit
        )

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return jnp.eye(rows, columns, dtype=like.dtype)

    def erf(self, x: Array) -> Array:
        return jax.scipy.special.erf(x)


JAX = _Jax()
_PRIMITIVE = define_primitive(JAX)


# JAX's caches tell calls apart by `scalars`, as the operation's equality does not.
@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _differentiable(op: Operation, scalars: tuple[float, ...], *arrays: Array) -> Any:
    return _PRIMITIVE.bind(*arrays, op=op, scalars=scalars)


@_differentiable.defjvp
def _jvp(op: Operation, scalars: tuple[float, ...], ins: Any, tangents: Any) -> Any:
    outs = _differentiable(op, scalars, *ins)
    is_fast = isinstance(op, Matmul) and op.precision == "fast"
    with jax.default_matmul_precision("default" if is_fast else "highest"):
        changes = find_rule(op)(JAX, op, ins, outs).forward(tangents)
    changes = [
        jnp.broadcast_to(x, y.shape) for x, y in zip(changes, outs, strict=False)
    ]
    integers = [
        np.zeros(each.shape, jax.dtypes.float0) for each in outs[len(changes) :]
    ]
    return outs, changes + integers


_call = jax.jit(_differentiable, static_argnums=(0, 1))
