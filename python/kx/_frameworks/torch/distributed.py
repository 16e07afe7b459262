"""DTensors. A sharded batch needs no communication, and sharded rows take TSQR."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from kx._frameworks.base import Framework, refuse
from kx._frameworks.broadcast import call_broadcast
from kx._frameworks.torch.autograd import without_autocast
from kx._programs.matmul import Matmul
from kx._programs.operation import Operation, Shape
from kx._programs.solvers import Qr, QrR


def _wrap(
    local: torch.Tensor, mesh: Any, placements: Sequence[Placement], shape: Shape
) -> DTensor:
    """Shards may be uneven, so the whole shape is given."""
    whole = torch.empty(tuple(shape), device="meta")
    return DTensor.from_local(
        local, mesh, placements, shape=whole.shape, stride=whole.stride()
    )


def _keep_batch(placements: Sequence[Placement], rank: int) -> list[Placement]:
    return [
        each if isinstance(each, Shard) and each.dim < rank else Replicate()
        for each in placements
    ]


def _call_by_batch(
    framework: Framework, op: Operation, arrays: Sequence[DTensor]
) -> list[DTensor]:
    """On each axis of the mesh, the first operand whose batch is sharded decides the
    shards. Matrices are made whole, and so is a batch along which they are shared."""
    batches, cores = op.split([each.shape for each in arrays])
    common, mesh = framework.common_batch(op, arrays), arrays[0].device_mesh
    # For each operand, from the common batch's dimensions to those that it has in full.
    dimensions = [
        {
            at: own
            for own, at in enumerate(range(len(common) - len(batch), len(common)))
            if batch[own] == common[at]
        }
        for batch in batches
    ]

    def choose(axis: int) -> Placement:
        for array, full in zip(arrays, dimensions, strict=True):
            for at, own in full.items():
                if array.placements[axis].is_shard(own):
                    return Shard(at)
        return Replicate()

    placements = [choose(axis) for axis in range(mesh.ndim)]

    def place(full: dict[int, int], shared: Placement) -> list[Placement]:
        return [
            (Shard(full[each.dim]) if each.dim in full else shared)
            if each.is_shard()
            else each
            for each in placements
        ]

    # Every shard adds to the gradient of a matrix that all of them share.
    local = [
        array.redistribute(mesh, place(full, Replicate())).to_local(
            grad_placements=place(full, Partial())
        )
        for array, full in zip(arrays, dimensions, strict=True)
    ]
    parts = call_broadcast(framework, op, local, framework.call)
    return [
        _wrap(part, mesh, placements, (*common, *core))
        for part, core in zip(parts, op.result_shapes(cores), strict=True)
    ]


def _tsqr(framework: Framework, op: Qr | QrR, a: DTensor, axis: int) -> list[DTensor]:
    """Rows are sharded along the mesh's `axis`. Each rank reduces its own to a
    triangle, one all-gather stacks those, and every rank factors the stack.

    The matrix's first n rows join the stack as they are. The reduction is then a
    rotation of the rows below them, which changes none of Householder's signs.
    """
    *batch, m, n = a.shape
    mesh, rank = a.device_mesh, a.device_mesh.get_local_rank(axis)
    whole = _keep_batch(a.placements, len(batch))
    sharded = [*whole[:axis], a.placements[axis], *whole[axis + 1 :]]
    chunk = -(-m // mesh.size(axis))
    rows = [min(max(m - at * chunk, 0), chunk) for at in range(mesh.size(axis))]
    heads = [min(max(n - at * chunk, 0), count) for at, count in enumerate(rows)]
    heights = [
        head + min(count - head, n) for head, count in zip(heads, rows, strict=True)
    ]

    local = a.redistribute(mesh, sharded).to_local()
    if local.dtype.itemsize < 4:
        local = local.float()
    head, tail = local[..., : heads[rank], :], local[..., heads[rank] :, :]
    *q_tail, r_tail = framework.call(replace(op, positive=False), [tail])
    slot = max(heights)
    padding = (0, 0, 0, slot - heights[rank])
    part = torch.nn.functional.pad(torch.cat([head, r_tail], -2), padding)
    slots = _wrap(part, mesh, sharded, (*batch, slot * len(rows), n))
    gathered = slots.redistribute(mesh, whole).to_local()
    stack = torch.cat(
        [gathered.narrow(-2, at * slot, height) for at, height in enumerate(heights)],
        -2,
    )
    *q_stack, r = framework.call(op, [stack])
    results = [_wrap(r.to(a.dtype), mesh, whole, (*batch, n, n))]
    if not q_stack:
        return results

    # Each rank reads its own rows of the stack's Q, so their gradients add up.
    partial = [*whole[:axis], Partial(), *whole[axis + 1 :]]
    replicated = _wrap(q_stack[0], mesh, whole, (*batch, sum(heights), n))
    own = replicated.to_local(grad_placements=partial)
    own = own.narrow(-2, sum(heights[:rank]), heights[rank])
    q_head, turn = own[..., : heads[rank], :], own[..., heads[rank] :, :]
    # The framework's own product may be in TF32.
    product = Matmul(framework.element_name(turn.dtype))
    with without_autocast(turn):
        q = torch.cat([q_head, *framework.call(product, [q_tail[0], turn])], -2)
    return [_wrap(q.to(a.dtype), mesh, sharded, a.shape), *results]


def call(framework: Framework, op: Operation, arrays: Sequence[Any]) -> list[DTensor]:
    for array, (name, _) in zip(arrays, op.operands, strict=True):
        if not isinstance(array, DTensor):
            raise refuse(array, name, "a DTensor, like the other operands")
    a = arrays[0]
    if type(op) is QrR or (type(op) is Qr and op.mode == "reduced"):
        op.results(framework.types(arrays))
        axes = [
            at
            for at, each in enumerate(a.placements)
            if type(each) is Shard and each.dim == a.ndim - 2
        ]
        if axes and a.shape[-2] > a.shape[-1]:
            return _tsqr(framework, op, a, axes[0])
    return _call_by_batch(framework, op, arrays)
