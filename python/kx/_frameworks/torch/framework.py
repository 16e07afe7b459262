"""PyTorch's tensors. A call skips the dispatcher unless something there wants it."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.utils._pytree import register_pytree_node
from torch.utils.dlpack import to_dlpack

from kx import _native
from kx._errors import ArgumentError, ArrayTypeError
from kx._frameworks.base import Array, refuse
from kx._frameworks.broadcast import call_broadcast
from kx._frameworks.derivatives import Calculus
from kx._frameworks.derivatives.qr import has_fused_gradient
from kx._frameworks.eager import EagerFramework, pack_strides
from kx._frameworks.recent import Recent
from kx._frameworks.torch.autograd import record, without_autocast
from kx._frameworks.torch.ops import Library
from kx._programs.matmul import Matmul
from kx._programs.operation import COMPLEX, ArrayType, Operation, Shape
from kx._programs.results import LstsqResult
from kx._programs.solvers import Qr, QrGradient, SolveTriangular

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_LENDS_TENSORS = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")


# What Inductor's code allocates with: a third of the time of torch.empty, but only on
# the current device.
_allocate_here = getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None)
_is_compiling = torch.compiler.is_dynamo_compiling
_is_functional = torch._C._are_functorch_transforms_active
_count_modes = torch._C._len_torch_dispatch_stack
_is_tracing = torch._C._is_tracing
# The vmap of autograd's batched gradients wraps tensors in ones that have none.
_has_storage = torch._C._has_storage
_describe = _native.describe
_repeatable = Recent[tuple[Callable[..., list[Array]], tuple[float, ...]]]()


def is_plain(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether they are ordinary tensors, and nothing traces or transforms the call."""
    if (
        _is_compiling()
        or forward_ad._current_level >= 0
        or _is_functional()
        or _count_modes()
        or _is_tracing()
    ):
        return False
    for each in tensors:
        if (
            type(each) not in _PLAIN_TYPES
            or not _has_storage(each)
            or each.is_meta
            or each.is_neg()
            or each.is_conj()
        ):
            return False
    return True


def _is_direct(tensors: Sequence[torch.Tensor]) -> bool:
    """Whether only the values of a call matter."""
    if not is_plain(tensors):
        return False
    for each in tensors:
        if each.requires_grad:
            return not torch.is_grad_enabled()
    return True


def _export(tensor: torch.Tensor) -> Any:
    """An older PyTorch exports no floats of 8 bits."""
    return to_dlpack(tensor.view(torch.uint8) if tensor.itemsize == 1 else tensor)


def _autocasts(tensor: torch.Tensor) -> bool:
    kind = tensor.device.type
    return (
        tensor.dtype in (torch.float16, torch.bfloat16, torch.float32)
        and kind in ("cpu", "cuda")
        and torch.is_autocast_enabled(kind)
    )


class _Torch(EagerFramework, Calculus):
    xp = torch
    linalg_error = torch.linalg.LinAlgError
    export = None if _LENDS_TENSORS else staticmethod(_export)
    # A build of PyTorch for the CPU has no streams.
    stream: Any = staticmethod(getattr(torch._C, "_cuda_getCurrentRawStream", int))

    def accept(self, array: object, name: str) -> Array:
        if not isinstance(array, torch.Tensor):
            raise refuse(array, name, "a tensor")
        if array.layout is not torch.strided or array.is_nested:
            layout = "nested" if array.is_nested else array.layout
            raise ArrayTypeError(f"{name} has the layout {layout}, but must be dense")
        return array

    def accept_each(self, arrays: Sequence[Any], name: str) -> list[Sequence[Array]]:
        """One tensor is never promoted, and only one that is refused needs a name."""
        for each in arrays:
            if (
                type(each) is not torch.Tensor
                or each.layout is not torch.strided
                or each.is_nested
            ):
                return super().accept_each(arrays, name)
        return [(each,) for each in arrays]

    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        if _is_direct(arrays):
            return self.run(op, arrays)
        if isinstance(op, Matmul) and op.out_element in COMPLEX and not _is_compiling():
            # The dispatcher would copy a conjugated view.
            flags = arrays[0].is_conj(), arrays[1].is_conj()
            stored = [x.conj() if x.is_conj() else x for x in arrays[:2]]
            if _is_direct(operands := [*stored, *arrays[2:]]):
                return self.run(replace(op, conjugates=flags), operands)
        if type(op) is Qr and is_plain(arrays):
            # The dispatcher would take as long as a small factorization.
            return record(self, op, functools.partial(self.run, op), arrays)
        if self.is_distributed(arrays):
            import kx._frameworks.torch.distributed as distributed

            return distributed.call(self, op, arrays)
        if self.is_autocasting():
            # A tangent under `torch.func` is computed in the state that the op met.
            with without_autocast(arrays[0]):
                return _LIBRARY.call(op, arrays)
        return _LIBRARY.call(op, arrays)

    def repeat(
        self, options: Hashable, arrays: tuple[Array, ...]
    ) -> list[Array] | None:
        if not (_LENDS_TENSORS and _is_direct(arrays)):
            return None
        try:
            run, scalars = _repeatable[options, _describe(arrays)]
        except (BufferError, KeyError, RuntimeError, TypeError):
            return None
        return run(arrays, scalars, None)

    def remember(
        self, options: Hashable, arrays: tuple[Array, ...], op: Operation
    ) -> None:
        if not (_LENDS_TENSORS and _is_direct(arrays)):
            return
        plan = self._find_plan(op, arrays)
        run = (
            plan.native.run
            if plan.native and not plan.views
            else lambda arrays, *_: self.run(op, arrays)
        )
        _repeatable.add((options, _describe(arrays)), (run, op.scalars))

    def call_all(
        self, op: Operation, batches: Sequence[Sequence[Array]]
    ) -> Sequence[Sequence[Array]]:
        if all(map(_is_direct, batches)):
            return super().call_all(op, batches)
        return [self.call(op, each) for each in batches]

    def can_gather(self, arrays: Sequence[Array]) -> bool:
        """A graph cannot hold a copy from ordinary memory of the host."""
        return _is_direct(arrays) and not (
            any(each.is_cuda for each in arrays)
            and torch.cuda.is_current_stream_capturing()
        )

    def untracked(self) -> AbstractContextManager[Any]:
        guard: AbstractContextManager[Any] = (
            torch._C._AutoDispatchBelowADInplaceOrView()
        )
        return guard

    def take_corners(
        self, batch: Array, members: range, shape: Shape
    ) -> Sequence[Array]:
        """This takes a third of the time of slices."""
        strides = batch.stride()
        first = batch.storage_offset() + members.start * strides[0]
        return tuple(batch.as_strided((len(members), *shape), strides, first).unbind())

    def upload(self, table: np.ndarray, like: Array) -> Array:
        return torch.from_numpy(table).to(like.device, non_blocking=True)

    def slide(self, flat: Array, width: int) -> Array:
        return flat.unfold(0, width, 1)

    def check_out(self, out: torch.Tensor, *sources: torch.Tensor) -> None:
        if torch.is_grad_enabled() and any(x.requires_grad for x in (out, *sources)):
            raise ArgumentError("out= has no derivative, but a tensor requires grad")
        if out.device != sources[0].device:
            raise ArgumentError(
                f"out is on the device {out.device}, but the input is on "
                f"{sources[0].device}"
            )

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        self.check_out(out, *arrays)
        if _is_direct([*arrays, out]):
            super().call_into(op, arrays, out)
            torch.autograd.graph.increment_version(out)
        else:
            out.copy_(self.call(op, arrays)[0])

    def element_name(self, dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def device(self, array: Array) -> Any:
        return array.device

    def cast(self, array: Array, element: str) -> Array:
        return array.to(getattr(torch, element))

    def is_integer(self, array: Array) -> bool:
        return not (array.is_floating_point() or array.is_complex())

    def promote(self, *arrays: Array) -> Sequence[Array]:
        """PyTorch mixes types only under autocast, whose own products are narrow."""
        if len(arrays) == 1 or all(each.dtype == arrays[0].dtype for each in arrays):
            return arrays
        return [each.float() if _autocasts(each) else each for each in arrays]

    def is_autocasting(self) -> bool:
        return bool(torch._C._is_any_autocast_enabled())

    def autocast(self, factor: Array) -> Array:
        if not _autocasts(factor):
            return factor
        return factor.to(torch.get_autocast_dtype(factor.device.type))

    def join(self, arrays: Sequence[Array]) -> Array:
        """The vmap of autograd's batched gradients knows it only by this name."""
        return torch.cat(arrays, -1)

    def flatten_all(self, arrays: Sequence[Array]) -> Array:
        return torch._utils._flatten_dense_tensors(arrays)

    def unstack(self, array: Array) -> Sequence[Array]:
        return list(array.unbind())

    def move_to_front(self, array: Array, axis: int) -> Array:
        """A vmap around this one has no rule for `moveaxis`."""
        return array.movedim(axis, 0)

    def permute(self, array: Array, order: Sequence[int]) -> Array:
        return array.permute(order).contiguous()

    def repeated_dimensions(self, array: Array) -> Sequence[int]:
        """Where a derivative is wanted, each repeat has its own."""
        if not _is_direct([array]):
            return ()
        return [at for at, stride in enumerate(array.stride()) if stride == 0]

    def is_distributed(self, arrays: Sequence[Array]) -> bool:
        return any(hasattr(each, "device_mesh") for each in arrays)

    def gpu_of(self, device: Any) -> int:
        if device.type == "cpu":
            return _native.CPU
        if device.type != "cuda" or torch.version.hip:
            raise ArgumentError(
                f"a tensor is on the device {device}, but Kx runs on NVIDIA's GPUs "
                "and on the CPU"
            )
        return int(device.index)

    def allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        return self._strided_allocator(type, pack_strides(type.shape), device)

    def column_allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        """A view would not do, as autograd limits what may be done to one in place."""
        *batch, m, n = type.shape
        *outer, across, down = pack_strides((*batch, n, m))
        return self._strided_allocator(type, (*outer, down, across), device)

    def _strided_allocator(
        self, type: ArrayType, strides: tuple[int, ...], device: Any
    ) -> Callable[[], Array]:
        shape, dtype = tuple(type.shape), getattr(torch, type.element)
        plain = functools.partial(
            torch.empty_strided, shape, strides, dtype=dtype, device=device
        )
        if device.type != "cuda" or _allocate_here is None:
            return plain
        quick = functools.partial(_allocate_here, shape, strides, dtype)
        if torch.cuda.device_count() == 1:
            return quick
        return lambda: (
            quick if torch._C._cuda_getDevice() == device.index else plain
        )()

    def describe(self, arrays: Sequence[Array]) -> Hashable:
        if _LENDS_TENSORS:
            try:
                return _describe(tuple(arrays))
            except (BufferError, RuntimeError):
                pass  # Making the plan names what DLPack cannot describe.
        return tuple((x.dtype, x.device, x.shape, x.stride()) for x in arrays)

    def describe_each(self, problems: Sequence[Sequence[Array]]) -> Iterable[Hashable]:
        if _LENDS_TENSORS:
            with suppress(BufferError, RuntimeError):
                return list(map(_describe, map(tuple, problems)))
        return super().describe_each(problems)

    def strides(self, array: Array) -> Sequence[int]:
        return tuple(array.stride())

    @contextmanager
    def side_streams(self, gpu: int, count: int) -> Iterator[Sequence[int]]:
        current = torch.cuda.current_stream(gpu)
        sides = [_side_stream(gpu, current.cuda_stream, at) for at in range(count)]
        start = current.record_event()
        for side in sides:
            side.wait_event(start)
        try:
            yield [side.cuda_stream for side in sides]
        finally:
            for side in sides:
                current.wait_stream(side)

    def solve(
        self, a: Array, b: Array, upper: bool, left: bool, unit: bool = False
    ) -> Array:
        if _is_direct([a, b]):
            op = SolveTriangular(upper, left, unit)
            return call_broadcast(self, op, (a, b), self.run)[0]
        return torch.linalg.solve_triangular(
            a, b, upper=upper, left=left, unitriangular=unit
        )

    def fuse_backward(
        self, op: Operation, outs: Sequence[Array], cotangents: Sequence[Array]
    ) -> Sequence[Array] | None:
        """The gradients, if one program has them and they need no derivative."""
        if has_fused_gradient(op, outs) and _is_direct(given := [*outs, *cotangents]):
            return self.run(QrGradient(), given)
        return None

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return torch.eye(rows, columns, dtype=like.dtype, device=like.device)

    def diagonal(self, triangle: Array) -> Array:
        return triangle.diagonal(0, -2, -1)

    def take_columns(self, matrices: Array, order: Array) -> Array:
        return matrices.gather(-1, order.long().unsqueeze(-2).expand_as(matrices))

    def erf(self, x: Array) -> Array:
        return torch.erf(x)


@functools.lru_cache(maxsize=64)
def _side_stream(gpu: int, parent: int, number: int) -> Any:
    return torch.cuda.Stream(gpu)


register_pytree_node(
    LstsqResult,
    lambda x: (list(x.flatten()), None),
    lambda parts, _: LstsqResult(*parts),
    serialized_type_name="kx.LstsqResult",
)
TORCH = _Torch()
_LIBRARY = Library(TORCH, TORCH.run)
