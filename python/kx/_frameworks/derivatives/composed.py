"""Derivatives that follow from those of the reduced Q and R."""

from collections.abc import Sequence
from typing import Any

from kx._frameworks.base import Array
from kx._frameworks.derivatives.qr import QrRRule, QrRule
from kx._frameworks.derivatives.reflectors import OrgqrRule
from kx._frameworks.derivatives.rule import (
    Arrays,
    Calculus,
    Rule,
    adjoint,
    leading_columns,
)
from kx._programs.solvers import Geqrf, Orgqr, Qr, QrR


def _leading_rows(array: Array, count: int) -> Array:
    return leading_columns(array.mT, count).mT


class GeqrfRule(Rule):
    """With E the leading columns of the identity, E - Q = V U is an LU factorization:
    V has the reflectors, and the diagonal of U is tau."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        (h, tau), xp = self.outs, self.xp
        m, self.k = h.shape[-2], tau.shape[-1]
        r = xp.triu(_leading_rows(h, self.k))
        is_lost = self.is_lost = ~self.is_regular(r)
        h, tau = xp.where(is_lost, 0, h), xp.where(is_lost[..., 0], 0, tau)
        factors = *calculus.call(Orgqr(), [h, tau]), r
        self.plain = QrRule(calculus, op, self.ins, factors)
        self.eye, e = calculus.eye(self.k, self.k, h), calculus.eye(m, self.k, h)
        self.v = xp.tril(leading_columns(h, self.k), -1) + e
        self.top = _leading_rows(self.v, self.k)
        product = _leading_rows(e - self.plain.q, self.k)
        u = xp.triu(calculus.solve(self.top, product, False, True, unit=True), 1)
        # A reflector that is the identity has no entries that U would divide.
        self.tau = tau[..., None, :]
        self.u = u + self.eye * xp.where(self.tau == 0, 1, self.tau)

    def find_lost(self) -> Arrays:
        return self.is_lost, self.plain.is_lost[..., 0]

    def tangents(self, *of_ins: Array) -> Arrays:
        xp, solve, h = self.xp, self.calculus.solve, self.outs[0]
        dq, dr = self.plain.tangents(*of_ins)
        x = solve(self.u, -dq, True, False)
        g = xp.triu(solve(self.top, _leading_rows(x, self.k), False, True, unit=True))
        dh = self.extend(xp.tril(x - self.v @ g, -1), h) + self.extend(dr.mT, h.mT).mT
        return dh, self.calculus.diagonal(g * self.tau)

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        (gh, gtau), xp, solve = of_outs, self.xp, self.calculus.solve
        gv = xp.tril(leading_columns(gh, self.k), -1)
        gg = self.eye * (gtau[..., None, :] * self.tau.conj()) - adjoint(self.v) @ gv
        top = solve(adjoint(self.top), xp.triu(gg), True, True, unit=True)
        gq = -solve(adjoint(self.u), gv + self.extend(top.mT, gv.mT).mT, False, False)
        return self.plain.cotangents(needed, gq, _leading_rows(gh, self.k))


class CompleteQrRule(Rule):
    """Of a tall matrix. The last columns of Q are those that its reflectors give."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        h, tau = calculus.call(Geqrf(op.precision), self.ins)
        self.factors = GeqrfRule(calculus, op, self.ins, [h, tau])
        self.is_lost, xp = self.factors.is_lost, self.xp
        sound = self.factors.v, self.factors.tau[..., 0, :]
        self.product = OrgqrRule(calculus, Orgqr("complete"), sound, self.outs[:1])
        diagonal = calculus.diagonal(_leading_rows(h, h.shape[-1]).real)[..., None, :]
        flips = xp.where(diagonal < 0, 2 * op.positive, xp.zeros_like(diagonal))
        self.signs = 1 - self.extend(flips, self.outs[0][..., :1, :].real)

    def tangents(self, *of_ins: Array) -> Arrays:
        dh, dtau = self.factors.tangents(*of_ins)
        (dq,) = self.product.tangents(dh, dtau)
        return dq * self.signs, self.xp.triu(dh) * self.signs.mT

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        gh, gtau = self.product.cotangents(needed, of_outs[0] * self.signs)
        gr = self.xp.triu(of_outs[1]) * self.signs.mT
        return self.factors.cotangents(needed, gh + gr, gtau)


def factoring_rule(calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> Rule:
    """For any operation that factors, as if it did not pivot."""
    m, n = ins[0].shape[-2:]
    if isinstance(op, Qr):
        rule = CompleteQrRule if op.mode == "complete" and m > n else QrRule
        return rule(calculus, op, ins, outs)
    return (QrRRule if isinstance(op, QrR) else GeqrfRule)(calculus, op, ins, outs)


class PivotedRule(Rule):
    """The order of the columns stays as it is."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        *factors, self.order = self.outs
        permuted = calculus.take_columns(self.ins[0], self.order)
        self.plain = factoring_rule(calculus, op, [permuted], factors)

    def find_lost(self) -> Arrays:
        return self.plain.find_lost()

    def tangents(self, *of_ins: Array) -> Arrays:
        return self.plain.tangents(self.calculus.take_columns(of_ins[0], self.order))

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        (permuted,) = self.plain.cotangents(needed, *of_outs)
        return [self.calculus.take_columns(permuted, self.order.argsort(-1))]
