"""Gives an op its derivatives in both modes, as PyTorch's own ops have them.

`torch.library.register_autograd` has no forward mode, and `torch.func` refuses it. An
`autograd.Function` around the op fails under `torch.compile` and `functionalize`. So
the op's own kernel for autograd records one node, on whichever level of `torch.func`
is current, and the dispatcher takes the op on to the levels below.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from kx._frameworks.base import Array
from kx._frameworks.derivatives import Calculus, find_rule
from kx._programs.operation import Operation

Redispatch = Callable[[Sequence[Array]], Sequence[Array]]


def without_autocast(tensor: Array) -> Any:
    """For products that are steps of a factorization or of a derivative."""
    if tensor.is_meta:
        return nullcontext()
    return torch.autocast(tensor.device.type, enabled=False)


def _make_rule(ctx: Any, saved: Sequence[Array]) -> Any:
    ins, outs = saved[: ctx.count], saved[ctx.count :]
    return find_rule(ctx.operation)(ctx.calculus, ctx.operation, ins, outs)


class Kx(_SingleLevelFunction):
    """Its name is that of the results' `grad_fn`."""

    @staticmethod
    def forward(
        calculus: Calculus, op: Operation, redispatch: Redispatch, *tensors: Array
    ) -> Any:
        return tuple(redispatch(tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.calculus, ctx.operation, _, *tensors = inputs
        ctx.count = len(tensors)
        ctx.save_for_backward(*tensors, *output)
        ctx.save_for_forward(*tensors, *output)

    @staticmethod
    def backward(ctx: Any, *gradients: Array) -> Any:
        saved, needed = ctx.saved_tensors, ctx.needs_input_grad[-ctx.count :]
        outs = saved[ctx.count :]
        if fused := ctx.calculus.fuse_backward(ctx.operation, outs, gradients):
            return None, None, None, *fused
        with without_autocast(saved[0]):
            results = _make_rule(ctx, saved).backward(gradients, needed)
        summed = [
            result.sum_to_size(operand.shape) if is_needed else None
            for result, operand, is_needed in zip(results, saved, needed, strict=False)
        ]
        return None, None, None, *summed

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> Any:
        # PyTorch turns forward mode off here, and a `jvp` around this one would then
        # silently get zeros. It is on again, without the tangents of this level.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [forward_ad.unpack_dual(x, level=0)[0] for x in ctx.saved_tensors]
            with without_autocast(saved[0]):
                results = _make_rule(ctx, saved).forward(tangents[-ctx.count :])
        return tuple(results)


def _has_tangent(tensor: Array) -> bool:
    """A compiled graph enters the level 0 without `forward_ad`'s knowledge."""
    return forward_ad.unpack_dual(tensor, level=0).tangent is not None


def record(
    calculus: Calculus, op: Operation, redispatch: Redispatch, tensors: Sequence[Array]
) -> Sequence[Array]:
    """`redispatch` runs the op below autograd."""
    backward, forward = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    if not (
        torch._C._are_functorch_transforms_active()
        or (backward and any(each.requires_grad for each in tensors))
        or (forward and any(map(_has_tangent, tensors)))
    ):
        return redispatch(tensors)

    def in_callers_modes(tensors: Sequence[Array]) -> Sequence[Array]:
        """A node turns both modes off, but the levels below it need them."""
        with (
            torch.set_grad_enabled(backward),
            forward_ad._set_fwd_grad_enabled(forward),
        ):
            return redispatch(tensors)

    with enable_single_level_autograd_function():
        return list(Kx.apply(calculus, op, in_callers_modes, *tensors))
