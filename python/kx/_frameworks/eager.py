"""Runs an operation at once, on arrays whose memory is there."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np

from kx import _native
from kx._frameworks.base import Array, Framework, check_devices
from kx._frameworks.log import log_call
from kx._frameworks.recent import Recent
from kx._programs.operation import ArrayType, Operation

# Calls beyond this many take turns on the same streams.
_MAX_SIDE_STREAMS = 4


class _Plan(NamedTuple):
    """All that follows from an operation and the layout of its operands."""

    # None if every result is empty.
    native: _native.Plan | None
    # For each operand, the view or copy that the program takes. None if it is itself.
    views: list[Callable[[Array], Array]] | None
    gpu: int
    allocators: tuple[Callable[[], Array], ...]


class EagerFramework(Framework):
    # Gives a DLPack capsule, and waits for no stream. None if arrays need none.
    export: Callable[[Array], Any] | None

    def __init__(self) -> None:
        self._plans = Recent[_Plan]()

    @abstractmethod
    def gpu_of(self, device: Any) -> int:
        """The ordinal, or `_native.CPU`. Raises for a device of another kind."""

    @abstractmethod
    def allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        """Makes packed arrays, for use on the current stream."""

    def strides(self, array: Array) -> Sequence[int]:
        """In elements."""
        return [stride // array.itemsize for stride in array.strides]

    def stream(self, gpu: int) -> int:
        return 0

    def side_streams(
        self, gpu: int, count: int
    ) -> AbstractContextManager[Sequence[int]]:
        """Streams that start after the current one, which then waits for them."""
        raise NotImplementedError

    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        return self.run(op, arrays)

    def run(
        self,
        op: Operation,
        arrays: Sequence[Array],
        outputs: list[Array] | None = None,
        by_columns: bool = False,
    ) -> list[Array]:
        """With `by_columns`, new matrices are column-major."""
        plan = self._find_plan(op, arrays, by_columns)
        if plan.native is None:
            return outputs or [allocate() for allocate in plan.allocators]
        if plan.views or self.export:
            arrays = self._lend(arrays, plan.views)
        return plan.native.run(tuple(arrays), op.scalars, outputs)

    def call_all(
        self, op: Operation, batches: Sequence[Sequence[Array]]
    ) -> Sequence[Sequence[Array]]:
        """All memory is taken on the current stream, and held until the calls join."""
        results: list[Sequence[Array]] = [()] * len(batches)
        pending: dict[int, list[_native.Call]] = {}
        # The longest chain of work starts first.
        for at, batch in sorted(
            enumerate(batches), key=lambda each: -math.prod(each[1][0].shape[-2:])
        ):
            plan = self._find_plan(op, batch)
            results[at] = outputs = [allocate() for allocate in plan.allocators]
            if plan.native:
                inputs = self._lend(batch, plan.views)
                call = _native.Call(plan.native, inputs, op.scalars, outputs)
                pending.setdefault(plan.gpu, []).append(call)
        for gpu, calls in pending.items():
            with self._spread(gpu, len(calls)) as streams:
                for call, stream in zip(calls, itertools.cycle(streams)):
                    call.launch(stream)
        return results

    def can_gather(self, arrays: Sequence[Array]) -> bool:
        return True

    def upload(self, table: np.ndarray, like: Array) -> Array:
        return table

    def slide(self, flat: Array, width: int) -> Array:
        shape = len(flat) - width + 1, width
        return self.xp.lib.stride_tricks.as_strided(flat, shape, flat.strides * 2)

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        """An `out` that is packed by rows or by columns is written in place, if it
        overlaps no operand or is C."""
        check_devices(op, [self.device(each) for each in (*arrays, out)])
        others = [
            array
            for array, (name, _) in zip(arrays, op.operands, strict=True)
            if name != "c" or array is not out
        ]
        target, *sources = self._lend([out, *others], None)
        is_apart = not any(_native.overlap(target, source) for source in sources)
        turned = out.swapaxes(-1, -2)
        if is_apart and self._is_packed(out):
            self.run(op, arrays, [out])
        elif is_apart and self._is_packed(turned):
            # The transpose of a product is that of the transposes, in the other order.
            a, b, *terms = (each.swapaxes(-1, -2) for each in arrays)
            self.run(op, [b, a, *terms], [turned])
        else:
            out[...] = self.run(op, arrays)[0]

    def _is_packed(self, array: Array) -> bool:
        return tuple(self.strides(array)) == pack_strides(array.shape)

    @contextmanager
    def _spread(self, gpu: int, calls: int) -> Iterator[Sequence[int]]:
        """The streams for calls that may overlap."""
        current = 0 if gpu == _native.CPU else self.stream(gpu)
        if gpu == _native.CPU or calls == 1:
            yield [current]
            return
        with self.side_streams(gpu, min(calls, _MAX_SIDE_STREAMS)) as sides:
            # Those of a framework may lie outside the current stream's green context.
            chip = _native.describe_chip(gpu, current)
            inside = [x for x in sides if _native.describe_chip(gpu, x) == chip]
            yield inside or [current]

    def _lend(
        self, arrays: Sequence[Array], views: list[Callable[[Array], Array]] | None
    ) -> tuple[Any, ...]:
        if views:
            arrays = [view(each) for view, each in zip(views, arrays, strict=True)]
        return tuple(map(self.export, arrays) if self.export else arrays)

    def _find_plan(
        self, op: Operation, arrays: Sequence[Array], by_columns: bool = False
    ) -> _Plan:
        key = op, self.describe(arrays), by_columns
        try:
            return self._plans[key]
        except KeyError:
            pass  # Outside the handler, an error in the operands stands alone.
        return self._plans.add(key, self._make_plan(op, arrays, by_columns))

    def column_allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        *batch, m, n = type.shape
        allocate = self.allocator(type._replace(shape=(*batch, n, m)), device)
        return lambda: allocate().swapaxes(-1, -2)

    def _make_plan(
        self, op: Operation, arrays: Sequence[Array], by_columns: bool
    ) -> _Plan:
        check_devices(op, [self.device(each) for each in arrays])
        device = self.device(arrays[0])
        gpu, inputs = self.gpu_of(device), self.types(arrays)
        results = op.results(inputs)
        log_call(
            f"kx.{op.name}", inputs, "cpu" if device is None else device, "Kx runs it"
        )
        allocators = tuple(
            self.column_allocator(each, device)
            if by_columns and len(spec.sizes) == 2
            else self.allocator(each, device)
            for each, spec in zip(results, op.outputs, strict=True)
        )
        if not any(math.prod(each.shape) for each in results):
            return _Plan(None, None, gpu, allocators)

        flips = [False] * len(arrays)
        for at in range(op.transposable):
            row_stride, column_stride = self.strides(arrays[at])[-2:]
            flips[at] = row_stride == 1 != column_stride
        batches, cores = op.split([each.shape for each in inputs])
        shapes = [
            (*([math.prod(batch)] if batch else []), *(core[::-1] if flip else core))
            for batch, core, flip in zip(batches, cores, flips, strict=True)
        ]
        views = None
        if any(flips) or any(len(batch) > 1 for batch in batches):
            views = list(map(_make_view, flips, shapes))
        if any(flips):
            op = op.transposed(flips[: op.transposable])
        inputs = [
            each._replace(shape=x) for each, x in zip(inputs, shapes, strict=True)
        ]

        native = _native.Plan(
            op.source(inputs),
            gpu,
            allocators,
            lambda size: self.allocator(ArrayType((size,), "uint8"), device),
            self.export,
            self.stream,
        )
        return _Plan(native, views, gpu, allocators)


def pack_strides(shape: Sequence[int]) -> tuple[int, ...]:
    sizes = [max(size, 1) for size in shape]
    return tuple(math.prod(sizes[at + 1 :]) for at in range(len(sizes)))


def _make_view(flip: bool, shape: tuple[int, ...]) -> Callable[[Array], Array]:
    """Only a batch whose strides do not merge into one is copied."""

    def view(array: Array) -> Array:
        array = array.swapaxes(-1, -2) if flip else array
        return array if array.ndim == len(shape) else array.reshape(shape)

    return view
