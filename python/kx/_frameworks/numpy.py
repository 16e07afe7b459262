"""NumPy's arrays, which are factored on the CPU."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kx import _native
from kx._errors import ArgumentError, ShapeError
from kx._frameworks.base import Array, refuse, refuse_mask
from kx._frameworks.eager import EagerFramework
from kx._programs.operation import ArrayType, Operation

# Those of PyTorch, CuPy and JAX.
_FOREIGN_MARKS = "__torch_function__", "__cuda_array_interface__", "block_until_ready"


def _is_plain(array: Array) -> bool:
    """The strides of complex numbers may be multiples of only a part."""
    steps = array.strides if array.dtype.kind == "c" else ()
    is_aligned = array.flags.aligned and not any(x % array.itemsize for x in steps)
    return bool(array.dtype.isnative and is_aligned)


def _convert(given: object, name: str) -> Array:
    """Lists, DataFrames and the like. Another framework's array would lose its device
    and its derivative."""
    if any(hasattr(type(given), mark) for mark in _FOREIGN_MARKS):
        raise refuse(given, name, "a NumPy array, like the first operand")
    try:
        array = np.asarray(given)
        # A DataFrame gives objects if its columns differ in type, as dummies do.
        if array.dtype == object and array.ndim:
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise ShapeError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind in "OSU":
        raise refuse(given, name, "an array, or hold only numbers and no missing value")
    return array


class _NumPy(EagerFramework):
    xp = np

    def accept(self, array: object, name: str) -> Array:
        refuse_mask(array, name)
        is_array = isinstance(array, np.ndarray | np.generic)
        result = np.asarray(array) if is_array else _convert(array, name)
        if not _is_plain(result):
            return result.astype(result.dtype.newbyteorder("="))
        return result

    def gpu_of(self, device: Any) -> int:
        return _native.CPU

    def allocator(self, type: ArrayType, device: Any) -> Callable[[], Array]:
        return functools.partial(np.empty, type.shape, type.element)

    def export(self, array: Array) -> Any:
        # NumPy does not export the types of ml_dtypes.
        known = array if array.itemsize > 2 else array.view(f"u{array.itemsize}")
        return known.__dlpack__(max_version=(1, 0))

    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        if not out.flags.writeable:
            raise ArgumentError(f"kx.{op.name}: out is read-only")
        if _is_plain(out):
            super().call_into(op, arrays, out)
        else:
            out[...] = self.run(op, arrays)[0]


NUMPY = _NumPy()
