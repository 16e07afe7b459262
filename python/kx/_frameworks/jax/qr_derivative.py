"""The tangent of a reduced Q and R, as a primitive whose transpose is one program.

JAX finds a gradient by transposing the tangent, op by op. These two primitives are each
other's transposes instead. Both are linear in all but their first operands, Q and R.
Their own derivatives are those of the rule that they stand for.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from kx._frameworks.base import Array
from kx._frameworks.derivatives import Calculus, find_rule
from kx._frameworks.jax.sharding import count_shards
from kx._frameworks.jax.tsqr import suits_tsqr
from kx._programs.solvers import Qr, QrGradient

Formula = Callable[..., list[Array]]


def _define(name: str, count: int, formula: Formula) -> Primitive:
    """Its results have the types of its first `count` operands."""
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_abstract_eval(lambda *arrays: arrays[:count])

    @primitive.def_impl
    def run(*arrays: Array) -> Any:
        with jax.disable_jit(False):
            return compiled(*arrays)

    def jvp(ins: Any, tangents: Any) -> Any:
        return jax.jvp(formula, tuple(ins), tuple(map(ad.instantiate_zeros, tangents)))

    compiled = jax.jit(primitive.bind)
    ad.primitive_jvps[primitive] = jvp
    return primitive


def _transpose(other: Primitive, cotangents: Any, q: Array, r: Array, *_: Any) -> Any:
    return None, None, *other.bind(q, r, *map(ad.instantiate_zeros, cotangents))


def define_tangent(calculus: Calculus) -> Primitive:
    """From Q, R and the tangent of A to those of Q and R."""

    def push(q: Array, r: Array, da: Array) -> list[Array]:
        with jax.default_matmul_precision("highest"):
            return find_rule(Qr())(calculus, Qr(), [q], [q, r]).forward([da])

    def pull(q: Array, r: Array, *cotangents: Array) -> list[Array]:
        transposed = jax.linear_transpose(functools.partial(push, q, r), q)
        return list(transposed(list(cotangents)))

    def pull_at_once(q: Array, r: Array, gq: Array, gr: Array) -> list[Array]:
        """JAX's cotangents are the conjugates of the program's."""
        return [calculus.call(QrGradient(), [q, r, gq.conj(), gr.conj()])[0].conj()]

    def lower_gradient(ctx: Any, *values: Any) -> Any:
        """The program takes whole matrices, where the products keep rows sharded."""
        shards = count_shards(ctx.module_context.axis_context)
        is_sharded = suits_tsqr(ctx.avals_in[0].shape, shards)
        return mlir.lower_fun(pull if is_sharded else pull_at_once)(ctx, *values)

    def map_gradient(arrays: Any, axes: Any) -> Any:
        pairs = list(zip(arrays, axes, strict=True))
        size = next(x.shape[axis] for x, axis in pairs if axis is not None)
        moved = [
            jnp.broadcast_to(x, (size, *x.shape))
            if axis is None
            else jnp.moveaxis(x, axis, 0)
            for x, axis in pairs
        ]
        return gradient.bind(*moved), [0]

    tangent = _define("kx_qr_tangent", 2, push)
    gradient = _define("kx_qr_gradient", 1, pull)
    mlir.register_lowering(tangent, mlir.lower_fun(push))
    mlir.register_lowering(gradient, lower_gradient)
    ad.primitive_transposes[tangent] = functools.partial(_transpose, gradient)
    ad.primitive_transposes[gradient] = functools.partial(_transpose, tangent)
    batching.primitive_batchers[gradient] = map_gradient
    batching.primitive_batchers[tangent] = lambda arrays, axes: (
        jax.vmap(push, tuple(axes))(*arrays),
        [0, 0],
    )
    return tangent
