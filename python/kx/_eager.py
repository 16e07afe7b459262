"""Runs an operation at once, on arrays whose memory is there."""

import functools
import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from kx import _native
from kx._framework import Array, Framework, check_devices
from kx._operation import ArrayType, Operation
from kx._programs import choose_source

# Calls beyond this many take turns on the same streams.
_MAX_SIDE_STREAMS = 4


class _Plan(NamedTuple):
    """All that follows from the options, and the operands' shapes, types and device."""

    # None if every result is empty.
    program: _native.Program | None
    gpu: int
    device: Any
    allocators: list[Callable[[], Array]]
    # Whether each of the first inputs is passed as its transpose.
    flips: tuple[bool, ...] = ()
    # Set if a batch has several dimensions: the shape of each input with one.
    flattened: list[tuple[int, ...]] | None = None


class EagerFramework(Framework):
    @abstractmethod
    def gpu_of(self, device: Any) -> int:
        """The ordinal, or `_native.CPU`. Raises for a device of another kind."""

    @abstractmethod
    def allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        """Makes packed arrays, for use on the current stream."""

    @abstractmethod
    def export(self, arrays: Sequence[Array]) -> Sequence[Any]:
        """As `_native` takes them, without a wait for any stream."""

    @abstractmethod
    def strides(self, array: Array) -> Sequence[int]:
        """In elements."""

    def stream(self, gpu: int) -> int:
        return 0

    def side_streams(
        self, gpu: int, count: int
    ) -> AbstractContextManager[Sequence[int]]:
        """Streams that start after the current one, which then waits for them."""
        raise NotImplementedError

    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        return self.run(op, arrays)

    def _plan(self, op: Operation, arrays: Sequence[Array]) -> _Plan:
        device = self.device
        operands = [(each.shape, each.dtype, device(each)) for each in arrays]
        if not op.transposable:
            return _make_plan(self, op, (), *operands)
        strides = [self.strides(each)[-2:] for each in arrays[: op.transposable]]
        flips = [len(each) == 2 and each[0] == 1 != each[1] for each in strides]
        return _make_plan(self, op, tuple(flips) if any(flips) else (), *operands)

    def _bind(
        self, plan: _Plan, op: Operation, arrays: Sequence[Array], outputs: list[Array]
    ) -> tuple[_native.Call, Any]:
        """The call, and its workspace."""
        assert plan.program
        if plan.flips:
            pairs = itertools.zip_longest(arrays, plan.flips)
            arrays = [x.swapaxes(-1, -2) if flip else x for x, flip in pairs]
        if plan.flattened:
            arrays = [x.reshape(s) for x, s in zip(arrays, plan.flattened, strict=True)]
        operands = *self.export(arrays), *op.scalars, *self.export(outputs)
        call = _native.Call(plan.program, operands)
        if not (size := call.workspace_bytes):
            return call, None
        workspace = self.allocator(ArrayType((size,), "uint8"), plan.device)()
        return call, self.export([workspace])[0]

    def run(
        self, op: Operation, arrays: Sequence[Array], outputs: list[Array] | None = None
    ) -> list[Array]:
        plan = self._plan(op, arrays)
        if outputs is None:
            outputs = [allocate() for allocate in plan.allocators]
        if plan.program:
            call, workspace = self._bind(plan, op, arrays, outputs)
            call.launch(self.stream(plan.gpu), workspace)
        return outputs

    def call_all(
        self, op: Operation, batches: Sequence[Array]
    ) -> Sequence[Sequence[Array]]:
        """All memory is taken on the current stream, and held until the calls join."""
        results = []
        pending: dict[int, list[tuple[_native.Call, Any]]] = {}
        for batch in batches:
            plan = self._plan(op, [batch])
            results.append([allocate() for allocate in plan.allocators])
            if plan.program:
                bound = self._bind(plan, op, [batch], results[-1])
                pending.setdefault(plan.gpu, []).append(bound)
        for gpu, calls in pending.items():
            with (
                self.side_streams(gpu, min(len(calls), _MAX_SIDE_STREAMS))
                if gpu != _native.CPU and len(calls) > 1
                else nullcontext([self.stream(gpu)])
            ) as streams:
                for at, (call, workspace) in enumerate(calls):
                    call.launch(streams[at % len(streams)], workspace)
        return results

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        """A packed `out` is written in place, unless an operand other than it as C
        shares its memory."""
        self._plan(op, arrays)
        check_devices(op, [self.device(each) for each in (*arrays, out)])
        packed = [math.prod(out.shape[at + 1 :]) for at in range(out.ndim)]
        others = [
            array
            for array, (name, _) in zip(arrays, op.operands, strict=True)
            if name != "c" or array is not out
        ]
        target, *sources = self.export([out, *others])
        if list(self.strides(out)) == packed and not any(
            _native.overlap(target, source) for source in sources
        ):
            self.run(op, arrays, [out])
        else:
            out[...] = self.run(op, arrays)[0]


@functools.lru_cache(maxsize=4096)
def _make_plan(
    framework: EagerFramework,
    op: Operation,
    flips: tuple[bool, ...],
    *operands: tuple[Any, Any, Hashable],
) -> _Plan:
    """An operand is its shape, dtype and device."""
    check_devices(op, [device for _, _, device in operands])
    device = operands[0][2]
    gpu = framework.gpu_of(device)
    inputs = [
        ArrayType(tuple(shape), framework.element_name(dtype))
        for shape, dtype, _ in operands
    ]
    results = op.results(inputs)
    allocators = [framework.allocator(each, device) for each in results]
    if not any(math.prod(each.shape) for each in results):
        return _Plan(None, gpu, device, allocators)

    if flips:
        op = op.transposed(flips)
        for at in itertools.compress(itertools.count(), flips):
            (*batch, rows, columns), element = inputs[at]
            inputs[at] = ArrayType((*batch, columns, rows), element)
    batches, cores = op.split([each.shape for each in inputs])
    flattened = None
    if any(len(batch) > 1 for batch in batches):
        flattened = [
            (math.prod(batch), *core) if batch else tuple(core)
            for batch, core in zip(batches, cores, strict=True)
        ]
    program = _native.Program(choose_source(op, inputs, gpu != _native.CPU), gpu)
    return _Plan(program, gpu, device, allocators, flips, flattened)
