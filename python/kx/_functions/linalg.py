"""The public functions that factor, and that use the factors."""

from collections.abc import Sequence
from typing import Any, Literal, overload

from kx._errors import check_choice
from kx._frameworks.base import Array, Framework
from kx._frameworks.broadcast import call_broadcast
from kx._functions.dispatch import call_anew, call_on_list, framework_of, lists_problems
from kx._programs.operation import Operation
from kx._programs.results import (
    GeqrfResult,
    PivotedGeqrfResult,
    PivotedQRResult,
    QRResult,
)
from kx._programs.solvers import (
    Geqrf,
    Orgqr,
    Ormqr,
    PivotedGeqrf,
    PivotedQr,
    PivotedQrR,
    Qr,
    QrR,
    SolveTriangular,
)

Precision = Literal["full", "fast"]
Mode = Literal["reduced", "complete", "r"]
# A named tuple's own constructor is a Python function, and slow. But it is the only one
# that an older torch.compile can trace.
_name_quickly = tuple.__new__


@overload
def geqrf(
    a: Array, precision: Precision = ..., *, pivoting: Literal[False] = ...
) -> GeqrfResult: ...
@overload
def geqrf(
    a: Array, precision: Precision = ..., *, pivoting: Literal[True]
) -> PivotedGeqrfResult: ...
def geqrf(
    a: Array, precision: Precision = "full", *, pivoting: bool = False
) -> GeqrfResult | PivotedGeqrfResult:
    """Factors `a` (..., m, n) into H and tau, as LAPACK's geqrf does.

    H holds R on and above its diagonal, and the reflectors below it. Both are in
    float32 for an `a` of 16 bits. With `pivoting`, as in `qr`, the order of the
    columns is a third result.
    """
    framework, options = framework_of(a), ("geqrf", precision, pivoting)
    repeated = framework.repeat(options, (a,))
    if repeated and not pivoting:
        return _name_quickly(GeqrfResult, repeated)
    results = repeated or call_anew(
        framework, options, (PivotedGeqrf if pivoting else Geqrf)(precision), a
    )
    return PivotedGeqrfResult(*results) if pivoting else GeqrfResult(*results)


@overload
def qr(  # type: ignore[overload-overlap]
    a: list[Array] | tuple[Array, ...],
    mode: Mode = ...,
    positive: bool = ...,
    precision: Precision = ...,
    *,
    pivoting: Literal[False] = ...,
) -> list[QRResult]: ...
@overload
def qr(  # type: ignore[overload-overlap]
    a: list[Array] | tuple[Array, ...],
    mode: Mode = ...,
    positive: bool = ...,
    precision: Precision = ...,
    *,
    pivoting: Literal[True],
) -> list[PivotedQRResult]: ...
@overload
def qr(
    a: object,
    mode: Mode = ...,
    positive: bool = ...,
    precision: Precision = ...,
    *,
    pivoting: Literal[False] = ...,
) -> QRResult: ...
@overload
def qr(
    a: object,
    mode: Mode = ...,
    positive: bool = ...,
    precision: Precision = ...,
    *,
    pivoting: Literal[True],
) -> PivotedQRResult: ...
def qr(
    a: Array,
    mode: Mode = "reduced",
    positive: bool = False,
    precision: Precision = "full",
    *,
    pivoting: bool = False,
) -> Sequence[Any]:
    """Factors `a` (..., m, n) as Q R, with the signs of LAPACK.

    Args:
        a: An array, or what `numpy.asarray` takes, or a list of arrays of any shapes.
            Those of a list that have one shape, or are small and have nearly one, are
            factored as one batch.
        mode: With k = min(m, n), "reduced" gives Q (m, k) and R (k, n), "complete"
            gives Q (m, m) and R (m, n), and "r" gives None and R (k, n).
        positive: Whether R's diagonal is made non-negative.
        precision: "fast" gives up digits of large float32 matrices for speed.
        pivoting: Whether each step takes the column of which most is left, as
            LAPACK's geqp3 does. Column j of Q R is then column P[..., j] of `a`, and
            the magnitudes on R's diagonal fall. The precision is always full.

    Returns:
        The named tuple (Q, R), or with `pivoting` (Q, R, P), where P (..., n) is int32.
        For a list, a list of them.
    """
    if lists_problems(a):
        op = _choose_qr(mode, positive, precision, pivoting)
        found = call_on_list(op, a)
        if mode != "r" and not pivoting:
            return [QRResult(q, r) for q, r in found]
        return [_name_factors(each, pivoting) for each in found]
    framework = framework_of(a)
    options = "qr", mode, positive, precision, pivoting
    repeated = framework.repeat(options, (a,))
    if repeated and mode != "r" and not pivoting:
        return _name_quickly(QRResult, repeated)
    results = repeated or call_anew(
        framework, options, _choose_qr(mode, positive, precision, pivoting), a
    )
    return _name_factors(results, pivoting)


def _choose_qr(mode: str, positive: bool, precision: str, pivoting: bool) -> Operation:
    check_choice("mode", mode, ("reduced", "complete", "r"))
    if mode == "r":
        return (PivotedQrR if pivoting else QrR)(bool(positive), precision)
    return (PivotedQr if pivoting else Qr)(mode, bool(positive), precision)


def _name_factors(results: Sequence[Array], pivoting: bool) -> tuple[Any, ...]:
    if pivoting:
        return PivotedQRResult(*(None, *results)[-3:])
    return QRResult(*(None, *results)[-2:])


def _accept_reflectors(h: Array, tau: Array) -> tuple[Framework, Array, Array]:
    """A reflector that `tau` lacks is the identity, whose tau is 0."""
    framework = framework_of(h)
    h, tau = framework.promote(framework.accept(h, "h"), framework.accept(tau, "tau"))
    if h.ndim >= 2 and tau.ndim >= 1 and tau.shape[-1] < min(h.shape[-2:]):
        xp, missing = framework.xp, min(h.shape[-2:]) - tau.shape[-1]
        zeros = xp.zeros_like(h[..., 0, :missing])
        if zeros.shape[:-1] == tau.shape[:-1]:
            tau = framework.join([tau, zeros])
    return framework, h, tau


def orgqr(
    h: Array, tau: Array, mode: Literal["reduced", "complete"] = "reduced"
) -> Array:
    """The Q of `geqrf`'s results: (..., m, min(m, n)), or if complete (..., m, m)."""
    framework, h, tau = _accept_reflectors(h, tau)
    op = Orgqr(mode)
    return call_broadcast(framework, op, (h, tau), framework.call)[0]


def ormqr(
    h: Array, tau: Array, c: Array, left: bool = True, transpose: bool = False
) -> Array:
    """Multiplies `c` by the complete Q of `geqrf`'s results, without forming it.

    Gives Q c, or c Q unless `left`. With `transpose`, the conjugate transpose of Q
    takes its place.
    """
    framework, h, tau = _accept_reflectors(h, tau)
    c = framework.accept(c, "c")
    if c.dtype.itemsize > 2 or framework.is_integer(c):
        h, tau, c = framework.promote(h, tau, c)
    op = Ormqr(bool(left), bool(transpose))
    return call_broadcast(framework, op, (h, tau, c), framework.call)[0]


def accept_system(a: Array, b: Array) -> tuple[Framework, Sequence[Array]]:
    framework = framework_of(a)
    return framework, framework.promote(
        framework.accept(a, "a"), framework.accept(b, "b")
    )


def has_vector_for_each(a: Array, b: Array) -> bool:
    return b.ndim > 0 and tuple(b.shape) == tuple(a.shape[:-1])


def solve_triangular(
    a: Array,
    b: Array,
    upper: bool = True,
    left: bool = True,
    unitriangular: bool = False,
) -> Array:
    """Solves a x = b, or x a = b unless `left`. Batches broadcast.

    Only the `upper` triangle of `a` is read, or else the lower one, and with
    `unitriangular` its diagonal counts as ones. A zero on the diagonal gives
    infinities or NaN, and no error.

    `b` may be one vector (n), or with `left` a vector (..., n) for each matrix. A
    shape that also fits as matrices, such as (n, n) for a batch of n, is read so.
    """
    framework, (a, b) = accept_system(a, b)
    is_vector = b.ndim == 1 or (
        left and has_vector_for_each(a, b) and b.shape[-2] != b.shape[-1]
    )
    if is_vector:
        b = b[..., None] if left else b[None, :]
    op = SolveTriangular(bool(upper), bool(left), bool(unitriangular))
    (x,) = call_broadcast(framework, op, (a, b), framework.call)
    return x.squeeze(-1 if left else -2) if is_vector else x
