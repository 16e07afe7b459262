"""The derivatives of Q and R.

With k = min(m, n), X = dA[:, :k] R[:, :k]^-1 and W = Q^H X, the skew matrix Omega
that agrees with W below its diagonal, and in the diagonal's imaginary part, is Q^H dQ.
So dR = Q^H dA - Omega R, and dQ = X - Q (W - Omega).
"""

from collections.abc import Sequence
from typing import Any

from kx._frameworks.base import Array
from kx._frameworks.derivatives.rule import (
    Arrays,
    Calculus,
    Rule,
    adjoint,
    leading_columns,
)
from kx._programs.operation import COMPLEX, Operation
from kx._programs.solvers import Qr


def has_fused_gradient(op: Operation, outs: Arrays) -> bool:
    """Whether `QrGradient` takes these results."""
    if type(op) is not Qr or outs[0].dtype.itemsize < 4:
        return False
    return bool(outs[1].shape[-2] == outs[1].shape[-1])


class _Factors(Rule):
    q: Array
    r: Array

    def lower(self, w: Array) -> Array:
        """With half of the diagonal, which in a real skew matrix would cancel."""
        below = self.xp.tril(w, -1)
        is_complex = self.calculus.element_name(w.dtype) in COMPLEX
        return (below + self.xp.tril(w)) / 2 if is_complex else below

    def skew(self, w: Array) -> Array:
        below = self.lower(w)
        return below - adjoint(below)

    def divide(self, x: Array, triangle: Array, transposed: bool = False) -> Array:
        """x triangle^-1, or x triangle^-H."""
        triangle = adjoint(triangle) if transposed else triangle
        return self.calculus.solve(triangle, x, upper=not transposed, left=False)

    def add_to_leading(self, whole: Array, leading: Array) -> Array:
        k = leading.shape[-1]
        if k == 0:
            return whole
        if k == whole.shape[-1]:
            return whole + leading
        return self.calculus.join([whole[..., :k] + leading, whole[..., k:]])


class QrRule(_Factors):
    is_lost: Array

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        q, r = self.outs
        is_regular = self.is_regular(r)
        self.q, self.r = (
            self.xp.where(is_regular, q, 0),
            self.or_identity(is_regular, r),
        )
        self.is_lost = ~is_regular

    def tangents(self, *of_ins: Array) -> Arrays:
        (da,), q, r, k = of_ins, self.q, self.r, self.r.shape[-2]
        x = self.divide(leading_columns(da, k), leading_columns(r, k))
        w = adjoint(q) @ x
        omega = self.skew(w)
        return x - q @ (w - omega), self.xp.triu(adjoint(q) @ da - omega @ r)

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        q, r, k = self.q, self.r, self.r.shape[-2]
        gq, gr = of_outs[0], self.xp.triu(of_outs[1])
        projected = adjoint(q) @ gq
        g_omega = projected - gr @ adjoint(r)
        gw = self.lower(g_omega - adjoint(g_omega)) - projected
        leading = self.divide(gq + q @ gw, leading_columns(r, k), transposed=True)
        return [self.add_to_leading(q @ gr, leading)]


class QrRRule(_Factors):
    """Any skew Omega gives a dR that is right for R^H R; its only task is to make dR
    triangular. It gives that up in the columns where R's diagonal vanishes, and so
    stays finite."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        xp = self.xp
        factor = Qr("reduced", op.positive, op.precision)
        q, r = calculus.call(factor, self.ins)
        self.is_lost = ~self.is_finite(r)
        self.q, self.r = xp.where(self.is_lost, 0, q), xp.where(self.is_lost, 0, r)
        k, n = self.r.shape[-2:]
        square, limits = leading_columns(self.r, k), xp.finfo(self.r.dtype)
        sizes = xp.abs(square)
        columns = xp.amax(sizes, -2)[..., None, :] if k else sizes
        diagonal = calculus.diagonal(sizes)[..., None, :]
        # Dividing by less would cost more than two thirds of the column's digits.
        least = float(limits.eps) ** (2 / 3) * columns
        self.is_sound = (diagonal > least) & (diagonal >= limits.tiny)
        self.triangle = self.or_identity(self.is_sound, square)
        self.is_zero = (xp.tril(xp.ones_like(sizes), -1) > 0) & self.is_sound
        if k < n:
            self.is_zero = calculus.join(
                [self.is_zero, xp.zeros_like(self.r[..., k:]) != 0]
            )

    def tangents(self, *of_ins: Array) -> Arrays:
        xp, k = self.xp, self.r.shape[-2]
        rotated = adjoint(self.q) @ of_ins[0]
        leading = xp.where(self.is_sound, leading_columns(rotated, k), 0)
        w = self.divide(leading, self.triangle)
        return [xp.where(self.is_zero, 0, rotated - self.skew(w) @ self.r)]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        xp = self.xp
        gr = xp.where(self.is_zero, 0, of_outs[0])
        g_omega = -gr @ adjoint(self.r)
        gw = self.lower(g_omega - adjoint(g_omega))
        leading = self.divide(gw, self.triangle, transposed=True)
        return [self.q @ self.add_to_leading(gr, xp.where(self.is_sound, leading, 0))]
