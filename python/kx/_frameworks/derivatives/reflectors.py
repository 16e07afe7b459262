"""The derivatives of products of reflectors, from the form Q = I - V T V^H."""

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


class _Reflectors(Rule):
    """With D = diag(tau) and S the strict upper part of V^H V, T = (I + D S)^-1 D,
    which holds where a tau is 0 too."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        h, tau = self.ins[:2]
        m, k = h.shape[-2], tau.shape[-1]
        self.eye, self.tau = calculus.eye(k, k, h), tau[..., None]
        self.v = self.below(h) + calculus.eye(m, k, h)
        self.s = self.xp.triu(adjoint(self.v) @ self.v, 1)
        self.t = self.unravel(self.tau * self.eye)

    def below(self, h: Array) -> Array:
        return self.xp.tril(leading_columns(h, self.eye.shape[0]), -1)

    def unravel(self, x: Array) -> Array:
        """(I + D S)^-1 x."""
        return self.calculus.solve(self.tau * self.s, x, True, True, unit=True)

    def vary(self, dh: Array, dtau: Array) -> tuple[Array, Array]:
        """dV and dT."""
        dv = self.below(dh)
        half = adjoint(dv) @ self.v
        ds = self.xp.triu(half + adjoint(half), 1)
        direct = dtau[..., None] * (self.eye - self.s @ self.t)
        return dv, self.unravel(direct - self.tau * (ds @ self.t))

    def vary_product(self, dv: Array, t: Array, dt: Array, c: Array) -> Array:
        """The change of (I - V t V^H) c, for a fixed c."""
        inner = adjoint(self.v) @ c
        return -dv @ (t @ inner) - self.v @ (dt @ inner + t @ (adjoint(dv) @ c))

    def pull_back(self, c: Array, g: Array, flipped: bool) -> tuple[Array, Array]:
        """The cotangents of H and tau, from that of Q c, or if `flipped` of Q^H c."""
        xp, v, t = self.xp, self.v, adjoint(self.t) if flipped else self.t
        inner, outer = adjoint(v) @ c, adjoint(v) @ g
        gt = -(inner @ adjoint(outer) if flipped else outer @ adjoint(inner))
        p = self.calculus.solve(adjoint(self.tau * self.s), gt, False, True, unit=True)
        gs = -xp.triu((self.tau.conj() * p) @ adjoint(self.t), 1)
        gv = v @ (gs + adjoint(gs)) - g @ adjoint(t @ inner) - c @ (adjoint(outer) @ t)
        unread = xp.zeros_like(self.ins[0][..., v.shape[-1] :])
        gh = self.calculus.join([xp.tril(gv, -1), unread])
        return gh, (p * (self.eye - self.s @ self.t).conj()).sum(-1)


class OrgqrRule(_Reflectors):
    def columns(self) -> Array:
        (q,) = self.outs
        return self.calculus.eye(q.shape[-2], q.shape[-1], q)

    def tangents(self, *of_ins: Array) -> Arrays:
        dv, dt = self.vary(*of_ins)
        return [self.vary_product(dv, self.t, dt, self.columns())]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        return self.pull_back(self.columns(), of_outs[0], flipped=False)


class OrmqrRule(_Reflectors):
    def tangents(self, *of_ins: Array) -> Arrays:
        (dv, dt), t = self.vary(*of_ins[:2]), self.t
        c, dc = self.ins[2], of_ins[2]
        if not self.op.left:
            c, dc = adjoint(c), adjoint(dc)
        if self.op.transpose == self.op.left:
            t, dt = adjoint(t), adjoint(dt)
        change = (
            dc - self.v @ (t @ (adjoint(self.v) @ dc)) + self.vary_product(dv, t, dt, c)
        )
        return [change if self.op.left else adjoint(change)]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        c, g, flipped = self.ins[2], of_outs[0], self.op.transpose == self.op.left
        if not self.op.left:
            c, g = adjoint(c), adjoint(g)
        gc = g - self.v @ (
            (self.t if flipped else adjoint(self.t)) @ (adjoint(self.v) @ g)
        )
        return *self.pull_back(c, g, flipped), gc if self.op.left else adjoint(gc)
