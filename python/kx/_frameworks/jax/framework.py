"""JAX's arrays, and their derivatives."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

# JAX exports no name for this class, and `kx.jax.qr` may have taken the place of the
# function that returns it.
from jax._src.numpy.linalg import QRResult as QRResult

from kx._errors import ArgumentError
from kx._frameworks.base import Array, refuse, refuse_mask
from kx._frameworks.derivatives import Calculus
from kx._frameworks.jax.dense_cotangent import with_dense_cotangent
from kx._frameworks.jax.primitive import define_primitive
from kx._frameworks.jax.sharding import count_automatic_devices, shard_alike, vary_alike
from kx._programs.operation import Operation
from kx._programs.results import LstsqResult
from kx._programs.solvers import SolveTriangular


class _Namespace:
    """`jnp`, with triangles that an older JAX can shard explicitly too."""

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    def tril(self, matrices: Array, k: int = 0) -> Array:
        mask = jnp.tri(*matrices.shape[-2:], k, dtype=bool)
        return jnp.where(mask, matrices, jnp.zeros((), matrices.dtype))

    def triu(self, matrices: Array, k: int = 0) -> Array:
        mask = jnp.tri(*matrices.shape[-2:], k - 1, dtype=bool)
        return jnp.where(mask, jnp.zeros((), matrices.dtype), matrices)


class _Jax(Calculus):
    xp = _Namespace()

    def accept(self, array: object, name: str) -> Array:
        if isinstance(array, jax.Array):
            return array
        if not isinstance(array, np.ndarray | np.generic):
            raise refuse(array, name, "a JAX array, like the first operand")
        refuse_mask(array, name)
        # Without 64-bit types, JAX would keep only the low half of an integer.
        is_cut = jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype
        return jnp.asarray(array, float if is_cut and self.is_integer(array) else None)

    def float_for(self, integer: Any) -> Any:
        return np.dtype("float64" if integer.itemsize == 8 else "float32")

    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        return list(_call(op, op.scalars, *arrays))

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        raise ArgumentError(f"kx.{op.name}: JAX's arrays cannot be written, as out is")

    def solve(
        self, a: Array, b: Array, upper: bool, left: bool, unit: bool = False
    ) -> Array:
        op = SolveTriangular(upper, left, unit)
        return self.call(op, self.align(op, (a, b)))[0]

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return jnp.eye(rows, columns, dtype=like.dtype)

    def diagonal(self, triangle: Array) -> Array:
        """`jnp.diagonal` gathers, which an older JAX cannot shard explicitly."""
        return self.xp.tril(self.xp.triu(triangle)).sum(-1)

    def take_columns(self, matrices: Array, order: Array) -> Array:
        return jnp.take_along_axis(matrices, order[..., None, :], -1)

    def erf(self, x: Array) -> Array:
        return jax.scipy.special.erf(x)

    def spoil(self, tangent: Array, is_lost: Array) -> Array:
        """A solve with the identity is JAX's public way to choose a map's transpose."""
        spoil = super().spoil
        spoiled = jax.lax.custom_linear_solve(
            lambda x: x,
            with_dense_cotangent(tangent),
            lambda _, x: spoil(x, is_lost),
            lambda _, x: self.spoil_cotangent(x, is_lost),
            symmetric=True,
        )
        return with_dense_cotangent(spoiled)

    def move_to_front(self, array: Array, axis: int) -> Array:
        return jnp.moveaxis(array, axis, 0)

    def permute(self, array: Array, order: Sequence[int]) -> Array:
        return array.transpose(order)

    def repeated_dimensions(self, array: Array) -> Sequence[int]:
        return ()

    def count_shards(self, array: Array, size: int) -> int:
        return math.gcd(size, count_automatic_devices(array))


# JAX's caches tell calls apart by `scalars`, as the operation's equality does not.
@functools.partial(jax.jit, static_argnums=(0, 1))
def _call(op: Operation, scalars: tuple[float, ...], *arrays: Array) -> Any:
    operands = vary_alike(shard_alike(op, arrays))
    return _PRIMITIVE.bind(*operands, op=op, scalars=scalars)


jax.tree_util.register_pytree_node(
    LstsqResult, lambda x: (x.flatten(), None), lambda _, parts: LstsqResult(*parts)
)
JAX = _Jax()
_PRIMITIVE = define_primitive(JAX)
