"""Kx with PyTorch's own signature, and in the place of PyTorch's own kernels.

`kx.qr` and the others take tensors too. Importing this module registers the ops
`torch.ops.kx.*`.
"""

from typing import Any

import torch

from kx._frameworks.torch.framework import TORCH
from kx._frameworks.torch.install import override
from kx._functions import linalg

__all__ = ["install", "qr", "uninstall"]

_libraries: list[torch.library.Library] = []


def qr(
    A: torch.Tensor,
    mode: Any = "reduced",
    *,
    out: tuple[torch.Tensor, torch.Tensor] | None = None,
) -> Any:
    """`torch.linalg.qr`: the named tuple (Q, R), where Q is empty in the mode "r"."""
    a: object = TORCH.accept(A, "A")
    q, r = linalg.qr(a, mode)
    results = r.new_empty(0) if q is None else q, r
    if out is not None:
        for target, result in zip(out, results, strict=True):
            TORCH.check_out(TORCH.accept(target, "out"), result)
        for target, result in zip(out, results, strict=True):
            target.resize_(result.shape).copy_(result)
        results = out
    return torch.return_types.linalg_qr(results)


def install(cpu: bool = False) -> None:
    """Routes PyTorch's own functions on CUDA tensors to Kx, for the whole process.

    These are `linalg.qr`, `geqrf`, `linalg.householder_product`, `ormqr`,
    `linalg.solve_triangular` and `linalg.lstsq`. Libraries that call them gain too.
    Results, layouts and errors stay PyTorch's, except that floats of 16 bits work.
    With KX_LOG=1, a line says who runs each new kind of call.

    Args:
        cpu: Whether CPU tensors go to Kx too. PyTorch's own LAPACK is faster for
            large ones. For them, `linalg.eigh` and `linalg.svd` are routed as well.
    """
    uninstall()
    _libraries.append(override(("CUDA", "CPU") if cpu else ("CUDA",)))


def uninstall() -> None:
    """Undoes `install`."""
    while _libraries:
        _libraries.pop()._destroy()
