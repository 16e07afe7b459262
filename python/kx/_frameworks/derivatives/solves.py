"""The derivatives of triangular solves and of least squares."""

from collections.abc import Sequence
from typing import Any

from kx._frameworks.base import Array
from kx._frameworks.derivatives.rule import Arrays, Calculus, Rule, adjoint


class _Solve(Rule):
    x: Array

    def keep_solved(self, is_regular: Array) -> None:
        x = self.outs[0]
        self.is_lost = ~(is_regular & self.xp.isfinite(x))
        self.x = self.xp.where(self.is_lost, 0, x)


class SolveTriangularRule(_Solve):
    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        a = self.read_part(self.ins[0])
        is_regular = self.is_finite(a) if op.unitriangular else self.is_regular(a)
        self.a = self.or_identity(is_regular, a)
        self.keep_solved(is_regular)

    def read_part(self, a: Array) -> Array:
        offset = int(self.op.unitriangular)
        return self.xp.triu(a, offset) if self.op.upper else self.xp.tril(a, -offset)

    def tangents(self, *of_ins: Array) -> Arrays:
        op, x, da = self.op, self.x, self.read_part(of_ins[0])
        change = of_ins[1] - (da @ x if op.left else x @ da)
        solve = self.calculus.solve
        return [solve(self.a, change, op.upper, op.left, op.unitriangular)]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        op, x, solve = self.op, self.x, self.calculus.solve
        gb = solve(adjoint(self.a), of_outs[0], not op.upper, op.left, op.unitriangular)
        if not needed[0]:
            return None, gb
        return -self.read_part(gb @ adjoint(x) if op.left else adjoint(x) @ gb), gb


class LstsqRule(_Solve):
    """x = P b, where P is A's pseudo-inverse, and the rank stays as it is. With the
    residual r = b - A x (Golub and Pereyra):

        dx = P (db - dA x) + P P^H dA^H r + (I - P A) dA^H P^H x
    """

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        (a, b), xp = self.ins, self.xp
        m, n = a.shape[-2:]
        # The identity has the order of the shorter side.
        wide, order = adjoint(a) if m > n else a, min(m, n)
        eye = calculus.eye(order, order, a)
        sides = xp.broadcast_to(eye, (*a.shape[:-2], order, order))
        p = calculus.call(op, [wide, sides])[0]
        is_regular = self.is_finite(p)
        self.p = xp.where(is_regular, adjoint(p) if m > n else p, 0)
        self.a = xp.where(is_regular, a, 0)
        self.keep_solved(is_regular)
        self.has_no_residual = ~(is_regular[..., 0] & xp.isfinite(self.outs[3]))

        # At a full rank, the terms that vanish would only bring rounding errors.
        rank = self.outs[2][..., None, None]
        residual = xp.where(xp.isfinite(b), b, 0) - self.a @ self.x
        self.r = xp.where(rank < m, residual, 0)
        self.y = adjoint(self.p) @ xp.where(rank < n, self.x, 0)

    def find_lost(self) -> Arrays:
        return self.is_lost, self.has_no_residual

    def keep_null(self, v: Array) -> Array:
        return v - self.p @ (self.a @ v)

    def tangents(self, *of_ins: Array) -> Arrays:
        (da, db), p = of_ins, self.p
        change = db - da @ self.x
        dx = p @ (change + adjoint(p) @ (adjoint(da) @ self.r)) + self.keep_null(
            adjoint(da) @ self.y
        )
        return dx, 2 * (self.r.conj() * change).real.sum(-2)

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        gx, gs = of_outs
        through_x = adjoint(self.p) @ gx
        gb = through_x + 2 * self.r * gs[..., None, :]
        if not needed[0]:
            return None, gb
        ga = self.r @ adjoint(self.p @ through_x) + self.y @ adjoint(self.keep_null(gx))
        return ga - gb @ adjoint(self.x), gb
