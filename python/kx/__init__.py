"""Batched QR, least squares, eigh, SVD and matmul for PyTorch, JAX, CuPy and NumPy.

    q, r = kx.qr(a)

A result is the same kind of array as the input, on its device and on the
framework's current stream. Leading dimensions are the batch.
"""

import importlib
from types import ModuleType

from kx import _native
from kx._errors import ArgumentError, ArrayTypeError, ShapeError
from kx._functions.least_squares import lstsq
from kx._functions.linalg import (
    geqrf,
    orgqr,
    ormqr,
    qr,
    solve_triangular,
)
from kx._functions.product import matmul
from kx._functions.spectral import eigh, eigvalsh, svd, svdvals
from kx._programs.cache import CacheInfo, cache_info
from kx._programs.results import (
    EighResult,
    GeqrfResult,
    LstsqResult,
    PivotedGeqrfResult,
    PivotedQRResult,
    QRResult,
    SVDResult,
)
from kx._wheels import cublaslt_folders as _cublaslt_folders

__version__ = _native.VERSION
__all__ = [
    "ArgumentError",
    "ArrayTypeError",
    "CacheInfo",
    "EighResult",
    "GeqrfResult",
    "LstsqResult",
    "PivotedGeqrfResult",
    "PivotedQRResult",
    "QRResult",
    "SVDResult",
    "ShapeError",
    "cache_info",
    "eigh",
    "eigvalsh",
    "geqrf",
    "lstsq",
    "matmul",
    "orgqr",
    "ormqr",
    "qr",
    "solve_triangular",
    "svd",
    "svdvals",
]

for _folder in _cublaslt_folders():
    _native.add_cublaslt_folder(_folder)


def __getattr__(name: str) -> ModuleType:
    """kx.torch and kx.jax import their framework, so they load on first use."""
    if name in ("torch", "jax"):
        return importlib.import_module(f"kx.{name}")
    raise AttributeError(f"module 'kx' has no attribute {name!r}")
