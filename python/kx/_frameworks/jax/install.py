"""Puts Kx in the place of the rules that lower JAX's own primitives.

Every transform has been applied by then, so each stays JAX's own.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

# JAX can register a rule, but has no public way to find or to remove one.
from jax._src.interpreters.mlir import _lowerings, _platform_specific_lowerings
from jax._src.lax import linalg
from jax.interpreters import mlir

from kx._frameworks.base import Array
from kx._frameworks.crossovers import VENDOR_IS_FASTER, vendor_wins_eigh
from kx._frameworks.jax.framework import JAX
from kx._frameworks.jax.sharding import count_shards
from kx._frameworks.jax.tsqr import suits_tsqr
from kx._frameworks.log import log_call
from kx._programs.operation import FLOATS
from kx._programs.solvers import (
    Eigh,
    Geqrf,
    Orgqr,
    Ormqr,
    PivotedQr,
    Qr,
    SolveTriangular,
    Svd,
    Svdvals,
)

Undo = Callable[[], None]


def _qr(a: Array, *, pivoting: bool, full_matrices: bool, **_: Any) -> Sequence[Array]:
    mode = "complete" if full_matrices else "reduced"
    return JAX.call((PivotedQr if pivoting else Qr)(mode), [a])


def _geqrf(a: Array) -> Sequence[Array]:
    return [each.astype(a.dtype) for each in JAX.call(Geqrf(), [a])]


def _pad_reflectors(h: Array, tau: Array) -> list[Array]:
    """In the type that they are computed in. Those that tau lacks are identities."""
    count, wide = tau.shape[-1], jnp.promote_types(h.dtype, jnp.float32)
    missing = 0, min(h.shape[-2:]) - count
    parts = h[..., :count].astype(wide), tau.astype(wide)
    return [jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [missing]) for x in parts]


def _householder_product(h: Array, tau: Array) -> Sequence[Array]:
    return [JAX.call(Orgqr(), _pad_reflectors(h, tau))[0].astype(h.dtype)]


def _ormqr(h: Array, tau: Array, c: Array, *, left: bool, transpose: bool) -> Any:
    return JAX.call(Ormqr(left, transpose), [*_pad_reflectors(h, tau), c])


def _triangular_solve(
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Sequence[Array]:
    a = a.conj() if conjugate_a else a
    op = SolveTriangular(lower == transpose_a, left_side, unit_diagonal)
    return JAX.call(op, [a.mT if transpose_a else a, b])


def _eigh(a: Array, *, lower: bool, **_: Any) -> Sequence[Array]:
    w, v = JAX.call(Eigh(not lower), [a])
    return v, w.astype(a.real.dtype)


def _svd(
    a: Array, *, full_matrices: bool, compute_uv: bool, **_: Any
) -> Sequence[Array]:
    results = list(JAX.call(Svd(full_matrices) if compute_uv else Svdvals(), [a]))
    return [results.pop(compute_uv).astype(a.real.dtype), *results]


_ROUTES: dict[str, Callable[..., Sequence[Array]]] = {
    "qr": _qr,
    "geqrf": _geqrf,
    "householder_product": _householder_product,
    "ormqr": _ormqr,
    "triangular_solve": _triangular_solve,
    "eigh": _eigh,
    "svd": _svd,
}


def _find_obstacle(
    name: str, platform: str, types: Sequence[Any], parameters: dict[str, Any]
) -> str | None:
    """Why JAX keeps a call."""
    sizes = [size for each in types for size in each.shape]
    if not all(isinstance(size, int) for size in sizes):
        return "a size is symbolic"
    if not all(sizes):
        return "an array is empty"
    if JAX.element_name(types[0].dtype) not in FLOATS:
        return "Kx lacks the dtype"
    if name == "ormqr" and types[1].shape[-1] > min(types[0].shape[-2:]):
        return "tau has more entries than there are reflectors"
    if name in ("eigh", "svd"):
        if parameters.get("subset_by_index") not in (None, (0, min(sizes[-2:]))):
            return "it asks for some of the values"
        if getattr(parameters.get("algorithm"), "name", "DEFAULT") != "DEFAULT":
            return "it names an algorithm"
    is_on_gpu, element_bytes = platform != "cpu", types[0].dtype.itemsize
    if name == "eigh" and is_on_gpu and vendor_wins_eigh(sizes[-1], element_bytes):
        return VENDOR_IS_FASTER
    return None


def _lower(
    name: str, platform: str, original: Any, ctx: Any, *values: Any, **parameters: Any
) -> Any:
    obstacle = _find_obstacle(name, platform, ctx.avals_in, parameters)
    who = (
        f"JAX runs it, as {obstacle}" if obstacle else "Kx takes it, as install() asks"
    )
    log_call(f"lax.linalg.{name}", JAX.types(ctx.avals_in), platform, who)
    if obstacle or (name == "qr" and _stays_in_two_steps(ctx, **parameters)):
        return original(ctx, *values, **parameters)
    return mlir.lower_fun(_ROUTES[name])(ctx, *values, **parameters)


def _stays_in_two_steps(
    ctx: Any, pivoting: bool, full_matrices: bool, **_: Any
) -> bool:
    """JAX's own rule calls geqrf and householder_product, which come here too. XLA can
    then drop the second, where only R is used."""
    shards = count_shards(ctx.module_context.axis_context)
    takes_tsqr = not full_matrices and suits_tsqr(ctx.avals_in[0].shape, shards)
    return not (pivoting or takes_tsqr)


def override(platform: str) -> Undo:
    rules = _platform_specific_lowerings[platform]
    before = {}
    # An older JAX has no ormqr.
    for name in (each for each in _ROUTES if hasattr(linalg, f"{each}_p")):
        primitive = getattr(linalg, f"{name}_p")
        before[primitive] = rules.get(primitive)
        original = before[primitive] or _lowerings[primitive]
        rule = getattr(original, "rule", original)
        lower = functools.partial(_lower, name, platform, rule)
        mlir.register_lowering(primitive, lower, platform)
    jax.clear_caches()

    def undo() -> None:
        for primitive, entry in before.items():
            del rules[primitive]
            rules.update({primitive: entry} if entry else {})
        jax.clear_caches()

    return undo
