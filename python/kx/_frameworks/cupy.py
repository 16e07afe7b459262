"""CuPy's arrays."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cupy
import numpy as np

from kx._frameworks.base import Array, refuse
from kx._frameworks.eager import EagerFramework
from kx._programs.operation import ArrayType

# Asks the producer of a DLPack capsule to order no streams.
_NO_STREAM = -1


class _CuPy(EagerFramework):
    xp = cupy

    def accept(self, array: object, name: str) -> Array:
        if not isinstance(array, cupy.ndarray):
            raise refuse(array, name, "a CuPy array, like the first operand")
        return array

    def device(self, array: Array) -> int:
        return int(array.device.id)

    def gpu_of(self, device: Any) -> int:
        return int(device)

    def allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        def allocate() -> Array:
            with cupy.cuda.Device(device):
                return cupy.empty(type.shape, type.element)

        return allocate

    def export(self, array: Array) -> Any:
        return array.__dlpack__(stream=_NO_STREAM)

    def can_gather(self, arrays: Sequence[Array]) -> bool:
        """A graph cannot hold a copy from ordinary memory of the host."""
        here = cupy.cuda.Device()
        is_here = all(each.device == here for each in arrays)
        return is_here and not cupy.cuda.get_current_stream().is_capturing()

    def upload(self, table: np.ndarray, like: Array) -> Array:
        return cupy.asarray(table)

    def stream(self, gpu: int) -> int:
        return int(cupy.cuda.get_current_stream(gpu).ptr)

    @contextmanager
    def side_streams(self, gpu: int, count: int) -> Iterator[Sequence[int]]:
        with cupy.cuda.Device(gpu):
            current = cupy.cuda.get_current_stream()
            sides = [_side_stream(gpu, current.ptr, at) for at in range(count)]
            start = current.record()
            for side in sides:
                side.wait_event(start)
            try:
                yield [side.ptr for side in sides]
            finally:
                for side in sides:
                    current.wait_event(side.record())


@functools.lru_cache(maxsize=64)
def _side_stream(gpu: int, parent: int, number: int) -> Any:
    return cupy.cuda.Stream(non_blocking=True)


CUPY = _CuPy()
