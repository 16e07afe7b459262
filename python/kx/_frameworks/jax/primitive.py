"""One primitive for all operations, which lowers to a call through XLA's FFI."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import ad, batching, mlir
from jax.sharding import PartitionSpec

from kx import _native
from kx._frameworks.derivatives import Calculus, find_rule
from kx._frameworks.derivatives.qr import has_fused_gradient
from kx._frameworks.jax.qr_derivative import define_tangent
from kx._frameworks.jax.sharding import batch_spec, count_shards, is_automatic
from kx._frameworks.jax.tsqr import find_blocked_form
from kx._frameworks.log import log_call
from kx._programs.matmul import Matmul
from kx._programs.operation import Operation, find_leader
from kx._programs.solvers import SolveTriangular

# XLA may divide the batch of the second. Under a shard_map, an older XLA can abort if
# it tries that.
_TARGET, _DIVISIBLE_TARGET = "kx_call", "kx_call_divisible"


def _find_batch(op: Operation, arrays: Sequence[Any]) -> tuple[int, Any]:
    """The batch's rank, and the first operand that has it."""
    batches, _ = op.split([each.shape for each in arrays])
    leader = find_leader(batches)
    return len(batches[leader]), arrays[leader]


def _write_sharding_rule(
    batch: Sequence[int], ins: Sequence[Any], outs: Sequence[Any], shared: Sequence[int]
) -> str:
    """For Shardy: all but the shared operands have the factors of the batch, and
    every other dimension has a factor of its own."""
    sizes = list(batch)

    def name(factor: int) -> str:
        return chr(ord("i") + factor) if factor <= 17 else f"z_{factor - 17}"

    def assign(array: Any, rank: int) -> str:
        factors = [*range(rank), *range(len(sizes), len(sizes) + array.ndim - rank)]
        sizes.extend(array.shape[rank:])
        return f"[{', '.join(map(name, factors))}]"

    of_ins = [assign(x, 0 if at in shared else len(batch)) for at, x in enumerate(ins)]
    of_outs = [assign(x, len(batch)) for x in outs]
    listed = ", ".join(f"{name(at)}={size}" for at, size in enumerate(sizes))
    return (
        f"#sdy.op_sharding_rule<({', '.join(of_ins)})->({', '.join(of_outs)}) "
        f"{{{listed}}}, custom>"
    )


def _lower(
    calculus: Calculus,
    is_cpu: bool,
    ctx: Any,
    *values: Any,
    op: Operation,
    scalars: Any,
) -> Any:
    """Each device works on its part of the batch, and holds those matrices whole."""
    ins, operands = list(ctx.avals_in), list(values)
    source = op.source(calculus.types(ins))
    rank, leader = _find_batch(op, ins)
    shards = count_shards(ctx.module_context.axis_context)
    blocked = find_blocked_form(calculus, op, shards, ins[-1].shape)
    if blocked and is_automatic(leader):
        return mlir.lower_fun(blocked, multiple_results=True)(ctx, *values)
    platform = ", ".join(ctx.platforms or ctx.module_context.platforms)
    log_call(f"kx.{op.name}", calculus.types(ins), platform, "Kx runs it")
    # An older XLA aborts on the CPU if a module has a dot, and such a call is its root.
    # With a spare result, it never is.
    outs = [*ctx.avals_out, *[jax.core.ShapedArray(leader.shape[:rank], bool)] * is_cpu]
    attributes, shared = {}, []
    if rank and shards > 1:
        # XLA divides every operand, so a shared one is repeated for each shard.
        batches, _ = op.split([each.shape for each in ins])
        shared = [at for at, batch in enumerate(batches) if not batch]
        for at in shared:
            ins[at] = jax.core.ShapedArray(
                (shards,) * rank + ins[at].shape, ins[at].dtype
            )
            element = ir.RankedTensorType(operands[at].type).element_type
            repeated = ir.RankedTensorType.get(ins[at].shape, element)
            operands[at] = stablehlo.broadcast_in_dim(
                repeated, operands[at], [rank, rank + 1]
            )
        attributes["mhlo.frontend_attributes"] = ir.DictAttr.get(
            {"num_batch_dims": ir.StringAttr.get(str(rank))}
        )
        if jax.config.jax_use_shardy_partitioner:
            rule = _write_sharding_rule(leader.shape[:rank], ins, outs, shared)
            attributes["sdy.sharding_rule"] = ir.Attribute.parse(rule)
    target = _DIVISIBLE_TARGET if attributes else _TARGET
    results = jax.ffi.ffi_lowering(target, extra_attributes=attributes)(
        ctx.replace(avals_in=ins, avals_out=outs),
        *operands,
        source=source,
        scalars=np.array(scalars, np.float64),
        repeated=np.int64(sum(1 << at for at in shared)),
    )
    return list(results)[: len(ctx.avals_out)]


def define_primitive(calculus: Calculus) -> Primitive:
    primitive = Primitive("kx")
    primitive.multiple_results = True
    qr_tangent = define_tangent(calculus)

    @primitive.def_impl
    def run(*arrays: Any, **parameters: Any) -> Any:
        with jax.disable_jit(False):
            return jax.jit(functools.partial(primitive.bind, **parameters))(*arrays)

    @primitive.def_abstract_eval
    def describe(*arrays: Any, op: Operation, scalars: Any) -> Any:
        results = op.results(calculus.types(arrays))
        rank, leader = _find_batch(op, arrays)
        batch = batch_spec(leader.sharding, rank)
        return [
            leader.update(
                shape=tuple(shape),
                dtype=np.dtype(element),
                weak_type=False,
                sharding=leader.sharding.update(
                    spec=PartitionSpec(*batch, *[None] * (len(shape) - rank))
                ),
            )
            for shape, element in results
        ]

    def vmap(arrays: Any, axes: Any, *, op: Operation, scalars: Any) -> Any:
        results = calculus.call_mapped(op, arrays, axes, calculus.call)
        return results, [0] * len(results)

    # A `custom_jvp` would not do: `scan` drops it after the first derivative.
    def jvp(ins: Any, tangents: Any, *, op: Operation, scalars: Any) -> Any:
        outs = primitive.bind(*ins, op=op, scalars=scalars)
        if has_fused_gradient(op, outs):
            return outs, qr_tangent.bind(*outs, ad.instantiate_zeros(tangents[0]))
        is_fast = isinstance(op, Matmul) and op.precision == "fast"
        with jax.default_matmul_precision("default" if is_fast else "highest"):
            rule = find_rule(op)(calculus, op, ins, outs)
            changes = rule.forward([ad.instantiate_zeros(each) for each in tangents])
        return outs, [
            ad.Zero(jax.typeof(y).to_tangent_aval())
            if x is None
            else jax.numpy.broadcast_to(x, y.shape)
            for x, y in zip(changes, outs, strict=True)
        ]

    def transpose(cotangents: Any, a: Any, b: Any, *, op: Any, scalars: Any) -> Any:
        """Of the one operation that the rules apply to a tangent."""
        assert isinstance(op, SolveTriangular)
        turned = SolveTriangular(not op.upper, op.left, op.unitriangular)
        sides = ad.instantiate_zeros(cotangents[0])
        return None, *calculus.call(turned, [a.mT, sides])

    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose
    batching.primitive_batchers[primitive] = vmap
    for platform, handler in _native.xla_handlers().items():
        for target in _TARGET, _DIVISIBLE_TARGET:
            jax.ffi.register_ffi_target(target, handler, platform=platform)
        lower = functools.partial(_lower, calculus, platform.lower() == "cpu")
        mlir.register_lowering(primitive, lower, platform.lower())
    jax.ffi.register_ffi_target_as_batch_partitionable(_DIVISIBLE_TARGET)
    return primitive
