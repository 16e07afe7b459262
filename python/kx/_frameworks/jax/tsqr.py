"""Operations on a tall matrix whose rows may be sharded.

The rows are cut into a block for each device, which makes a batch that XLA knows how to
divide.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import jax.numpy as jnp

from kx._frameworks.base import Array, Framework
from kx._programs.matmul import Matmul
from kx._programs.operation import Operation, Shape
from kx._programs.solvers import Qr, QrR, SolveTriangular


def suits_tsqr(shape: Shape, shards: int) -> bool:
    """XLA chooses the shards later. A batch that the devices divide needs no TSQR."""
    *batch, m, n = shape
    is_static = all(isinstance(each, int) for each in shape)
    return (
        is_static
        and math.prod(batch) % shards != 0
        and m % shards == 0
        and m // shards >= 4 * n > 0
    )


def _tsqr(framework: Framework, op: Qr | QrR, shards: int, a: Array) -> Sequence[Array]:
    """Each block is reduced to a triangle, and only those are gathered and factored.

    A block's first n rows join the stack as they are. The reduction is then a
    rotation of the rows below the matrix's first n, which changes no sign."""
    *batch, m, n = a.shape
    wide = a.astype(jnp.promote_types(a.dtype, jnp.float32))
    blocks = wide.reshape(*batch, shards, m // shards, n)
    *q_tail, r_tail = framework.call(replace(op, positive=False), [blocks[..., n:, :]])
    stack = jnp.concatenate([blocks[..., :n, :], r_tail], -2)
    *q_stack, r = framework.call(op, [stack.reshape(*batch, -1, n)])
    if not q_stack:
        return [r.astype(a.dtype)]
    turns = q_stack[0].reshape(stack.shape)
    product = Matmul(framework.element_name(wide.dtype))
    (tail,) = framework.call(product, [q_tail[0], turns[..., n:, :]])
    q = jnp.concatenate([turns[..., :n, :], tail], -2).reshape(a.shape)
    return q.astype(a.dtype), r.astype(a.dtype)


def _solve_rows(
    framework: Framework, op: SolveTriangular, shards: int, a: Array, b: Array
) -> Sequence[Array]:
    """The rows are solved apart, as in the derivative of Q."""
    blocks = b.reshape(*b.shape[:-2], shards, -1, b.shape[-1])
    (x,) = framework.call(op, framework.align(op, [a[..., None, :, :], blocks]))
    return [x.reshape(b.shape)]


def find_blocked_form(
    framework: Framework, op: Operation, shards: int, shape: Shape
) -> Callable[..., Sequence[Array]] | None:
    """A function of the operands, of which the last has this `shape`."""
    if len(shape) < 2 or not suits_tsqr(shape, shards):
        return None
    if type(op) is QrR or (type(op) is Qr and op.mode == "reduced"):
        return functools.partial(_tsqr, framework, op, shards)
    if isinstance(op, SolveTriangular) and not op.left:
        return functools.partial(_solve_rows, framework, op, shards)
    return None
