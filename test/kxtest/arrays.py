"""Lets one piece of code serve NumPy arrays and PyTorch tensors.

The inputs and the measures keep to the calls that both libraries spell alike, so
that a large problem is made and checked on the GPU.
"""

import sys
from typing import Any

import numpy as np

from kxtest.ir import COMPLEX, ELEMENTS, PARTS

Array = Any

EPSILON = {"f16": 2.0**-10, "bf16": 2.0**-7, "f32": 2.0**-23, "f64": 2.0**-52}
EPSILON |= {name: EPSILON[PARTS[name]] for name in COMPLEX}
LIBRARY_NAMES = {own: name for name, own in ELEMENTS.items()}


def library_of(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def type_of(array: Array) -> str:
    """The element type, as Kx spells it."""
    return ELEMENTS[str(array.dtype).removeprefix("torch.")]


def numpy_type(element: str) -> Any:
    if element.startswith(("bf", "f8")):
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, LIBRARY_NAMES[element]))
    return np.dtype(LIBRARY_NAMES[element])


def cast(array: Array, element: str) -> Array:
    xp = library_of(array)
    if xp is np:
        return array.astype(numpy_type(element), copy=False)
    return array.to(getattr(xp, LIBRARY_NAMES[element]))


def widen(array: Array) -> Array:
    return cast(array, "c128" if type_of(array) in COMPLEX else "f64")


def adjoint(matrices: Array) -> Array:
    return matrices.conj().mT


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def beside(like: Array, values: Array) -> Array:
    """`values` in the library and on the device of `like`."""
    return library_of(like).asarray(values, device=like.device)


def identity(like: Array, rows: int, columns: int) -> Array:
    return library_of(like).eye(rows, columns, dtype=like.dtype, device=like.device)
