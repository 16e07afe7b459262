"""DTensors. A sharded batch needs no communication, and sharded rows take TSQR."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

import kx
from kx._framework import Framework, refuse
from kx._operation import Operation, Shape, find_leader
from kx._solvers import Qr, QrR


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
    """The first operand with a batch decides its shards. Matrices are made whole."""
    results = op.results(framework.types(arrays))
    batches, _ = op.split([each.shape for each in arrays])
    leader = find_leader(batches)
    mesh = arrays[leader].device_mesh
    placements = _keep_batch(arrays[leader].placements, len(batches[leader]))
    # Every shard adds to the gradient of a matrix that all of them share.
    partial = [Partial() if each.is_shard() else each for each in placements]
    local = [
        array.redistribute(mesh, placements).to_local()
        if batch
        else array.redistribute(mesh, [Replicate()] * mesh.ndim).to_local(
            grad_placements=partial
        )
        for array, batch in zip(arrays, batches, strict=True)
    ]
    return [
        _wrap(part, mesh, placements, result.shape)
        for part, result in zip(framework.call(op, local), results, strict=True)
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
    q = torch.cat([q_head, kx.matmul(q_tail[0], turn)], -2)
    return [_wrap(q.to(a.dtype), mesh, sharded, a.shape), *results]


def call(framework: Framework, op: Operation, arrays: Sequence[Any]) -> list[DTensor]:
    for array, (name, _) in zip(arrays, op.operands, strict=True):
        if not isinstance(array, DTensor):
            raise refuse(array, name, "a DTensor, like the other operands")
    a = arrays[0]
    if isinstance(op, QrR) or (isinstance(op, Qr) and op.mode == "reduced"):
        op.results(framework.types(arrays))
        axes = [
            at
            for at, each in enumerate(a.placements)
            if type(each) is Shard and each.dim == a.ndim - 2
        ]
        if axes and a.shape[-2] > a.shape[-1]:
            return _tsqr(framework, op, a, axes[0])
    return _call_by_batch(framework, op, arrays)
