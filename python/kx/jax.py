"""Kx with JAX's own signature, and in the place of JAX's own kernels.

`kx.qr` and the others take JAX's arrays too.
"""

from typing import Any

import jax
import numpy as np

from kx._errors import check_choice
from kx._frameworks.jax.framework import JAX, QRResult
from kx._frameworks.jax.install import Undo, override
from kx._functions import linalg

__all__ = ["install", "qr", "uninstall"]

_undos: list[Undo] = []


def qr(a: jax.typing.ArrayLike, mode: Any = "reduced") -> Any:
    """`jax.numpy.linalg.qr`: the named tuple (Q, R), or in the mode "r" R alone.

    The mode "raw" gives the transpose of H, and tau.
    """
    check_choice("mode", mode, ("reduced", "complete", "r", "raw", "full"))
    array = JAX.accept(a, "a") if isinstance(a, np.ndarray) else jax.numpy.asarray(a)
    if mode == "raw":
        h, tau = linalg.geqrf(array)
        return QRResult(h.mT, tau)
    q, r = linalg.qr(array, "reduced" if mode == "full" else mode)
    return r if mode == "r" else QRResult(q, r)


def install(cpu: bool = False) -> None:
    """Routes JAX's own primitives on CUDA to Kx, for the whole process.

    These are `qr`, `geqrf`, `householder_product`, `ormqr` and `triangular_solve` of
    `jax.lax.linalg`, on which `jnp.linalg`, `jax.scipy.linalg` and other libraries are
    built. Functions that JAX has compiled already are compiled again. With KX_LOG=1, a
    line says who runs each new kind of call.

    Args:
        cpu: Whether the CPU's arrays go to Kx too. JAX's own LAPACK is faster for
            large ones. For them, `eigh` and `svd` are routed as well.
    """
    uninstall()
    _undos.extend(map(override, ("cuda", "cpu") if cpu else ("cuda",)))


def uninstall() -> None:
    """Undoes `install`."""
    while _undos:
        _undos.pop()()
