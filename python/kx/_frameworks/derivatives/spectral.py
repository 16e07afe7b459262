"""The derivatives of eigenvalues, singular values and their vectors.

As in PyTorch and JAX, a Hermitian matrix changes by the Hermitian part of its tangent,
and complex vectors change without turning their phase. So the derivative is that of any
loss that does not depend on those phases. The vectors of a repeated value have none.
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
from kx._programs.solvers import Eigh, Eigvalsh, Svd


def _hermitian(x: Array) -> Array:
    return (x + adjoint(x)) / 2


def _skew(x: Array) -> Array:
    return (x - adjoint(x)) / 2


class _Spectral(Rule):
    """A matrix is `u` diag(`values`) `v`^H."""

    def take_factors(self, u: Array, values: Array, v: Array) -> None:
        xp, count = self.xp, values.shape[-1]
        is_finite = self.is_finite(values[..., None, :])
        self.u, self.v = (
            xp.where(is_finite, leading_columns(x, count), 0) for x in (u, v)
        )
        self.is_lost = ~is_finite[..., 0]
        self.values = xp.where(self.is_lost, 0, values)[..., None, :]

    def invert(self, x: Array) -> Array:
        """0 where there is no reciprocal."""
        vanishes = self.vanishes(x)
        return self.xp.where(vanishes, 0, 1 / self.xp.where(vanishes, 1, x))

    def vanishes(self, x: Array) -> Array:
        return self.xp.abs(x) < self.xp.finfo(x.dtype).tiny

    def find_gaps(self) -> tuple[Array, Array]:
        """1 / (value j - value i), and as a row the vectors that have no derivative."""
        gaps = self.values - self.values.mT
        repeats = self.vanishes(gaps).sum(-2) > 1
        return self.invert(gaps), (repeats | self.is_lost)[..., None, :]

    def diagonal(self, projected: Array) -> Array:
        return self.calculus.diagonal(projected).real

    def embed(self, values: Array) -> Array:
        count = values.shape[-1]
        return self.calculus.eye(count, count, self.u) * values[..., None, :]


class ValuesRule(_Spectral):
    """Of `eigvalsh` and `svdvals`. A value changes by the real part of u^H dA v."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        if isinstance(op, Eigvalsh):
            values, v = calculus.call(Eigh(op.upper), self.ins)
            self.take_factors(v, values, v)
        else:
            u, values, vh = calculus.call(Svd(), self.ins)
            self.take_factors(u, values, adjoint(vh))

    def tangents(self, *of_ins: Array) -> Arrays:
        return [(self.u.conj() * (of_ins[0] @ self.v)).real.sum(-2)]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        return [(self.u * of_outs[0][..., None, :]) @ adjoint(self.v)]


class EighRule(_Spectral):
    """With P = V^H dA V, the values change by P's diagonal, and V by V (P / gaps)."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        values, v = self.outs
        self.take_factors(v, values, v)
        self.inverse_gaps, self.repeats = self.find_gaps()

    def find_lost(self) -> Arrays:
        return self.is_lost, self.repeats

    def tangents(self, *of_ins: Array) -> Arrays:
        projected = _hermitian(adjoint(self.v) @ of_ins[0] @ self.v)
        return self.diagonal(projected), self.v @ (projected * self.inverse_gaps)

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        (gw, gv), v = of_outs, self.v
        inner = _hermitian((adjoint(v) @ gv) * self.inverse_gaps) + self.embed(gw)
        return [v @ inner @ adjoint(v)]


class SvdRule(_Spectral):
    """With P = U^H dA V, let X be its Hermitian part over the gaps, and Y its skew part
    over the sums of the values. U changes by U (X + Y), and V by V (X - Y). On its
    longer side, each also changes by what dA adds outside its span.

    The vectors of a value of 0 have no derivative, nor have those that complete U or V.
    """

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        u, values, vh = self.outs
        self.take_factors(u, values, adjoint(vh))
        self.inverse_gaps, repeats = self.find_gaps()
        self.is_unsound = repeats | self.vanishes(self.values)
        self.inverse_sums = self.invert(self.values + self.values.mT)
        self.inverse = self.invert(self.values)

    def find_lost(self) -> Arrays:
        def mark(whole: Array) -> Array:
            extra = self.xp.zeros_like(whole[..., :1, self.values.shape[-1] :]) == 0
            return self.calculus.join([self.is_unsound, extra])

        return mark(self.outs[0]), self.is_lost, mark(self.outs[2].mT).mT

    def find_outside(self, basis: Array, x: Array, projected: Array) -> Array:
        """The part of `x` outside the span of `basis`, over the values."""
        m, k = basis.shape[-2:]
        return (x - basis @ projected) * self.inverse if m > k else 0 * x

    def tie(self, target: Array, source: Array) -> Array:
        """Adds 0, through which a NaN of the completing vectors reaches the rest."""
        if target.shape == source.shape:
            return target
        return target + 0 * source.sum((-2, -1))[..., None, None]

    def tangents(self, *of_ins: Array) -> Arrays:
        (da,), u, v = of_ins, self.u, self.v
        right, left = da @ v, adjoint(da) @ u
        p = adjoint(u) @ right
        x, y = _hermitian(p) * self.inverse_gaps, _skew(p) * self.inverse_sums
        du = u @ (x + y) + self.find_outside(u, right, p)
        dv = v @ (x - y) + self.find_outside(v, left, adjoint(p))
        du = self.tie(self.extend(du, self.outs[0]), du)
        dv = self.tie(self.extend(dv, self.outs[2].mT), dv)
        return du, self.diagonal(p), adjoint(dv)

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        u, v, count = self.u, self.v, self.values.shape[-1]
        whole = of_outs[0], adjoint(of_outs[2])
        gu, gv = (self.tie(leading_columns(x, count), x) for x in whole)
        pu, pv = adjoint(u) @ gu, adjoint(v) @ gv
        inner = _hermitian((pu + pv) * self.inverse_gaps) + self.embed(of_outs[1])
        inner = inner + _skew((pu - pv) * self.inverse_sums)
        ga = (u @ inner + self.find_outside(u, gu, pu)) @ adjoint(v)
        if v.shape[-2] > count:
            ga = ga + u @ adjoint(self.find_outside(v, gv, pv))
        return [ga]
