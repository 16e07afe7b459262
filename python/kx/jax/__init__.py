"""Kx with JAX's own signature. `kx.qr` and the others take JAX's arrays too."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

import kx
from kx._errors import check_choice

__all__ = ["qr"]


@functools.cache
def _result_type() -> Any:
    return type(jax.eval_shape(jnp.linalg.qr, jax.ShapeDtypeStruct((1, 1), "float32")))


def qr(a: jax.typing.ArrayLike, mode: Any = "reduced") -> Any:
    """`jax.numpy.linalg.qr`: the named tuple (Q, R), or in the mode "r" R alone.

    The mode "raw" gives the transpose of H, and tau.
    """
    check_choice("mode", mode, ("reduced", "complete", "r", "raw", "full"))
    array = jnp.asarray(a)
    if mode == "raw":
        h, tau = kx.geqrf(array)
        return _result_type()(h.mT, tau)
    q, r = kx.qr(array, "reduced" if mode == "full" else mode)
    return r if mode == "r" else _result_type()(q, r)
