"""The derivatives of the operations, in any framework that has a `Calculus`.

A rule's tangents are linear in the framework's own ops, so that JAX can transpose
them. PyTorch takes the cotangents.
"""

from collections.abc import Callable

from kx._frameworks.derivatives.composed import PivotedRule, factoring_rule
from kx._frameworks.derivatives.matmul import MatmulRule
from kx._frameworks.derivatives.reflectors import OrgqrRule, OrmqrRule
from kx._frameworks.derivatives.rule import Calculus, Rule
from kx._frameworks.derivatives.solves import LstsqRule, SolveTriangularRule
from kx._frameworks.derivatives.spectral import EighRule, SvdRule, ValuesRule
from kx._programs.matmul import Matmul
from kx._programs.operation import Operation
from kx._programs.solvers import (
    Eigh,
    Eigvalsh,
    Geqrf,
    Lstsq,
    Orgqr,
    Ormqr,
    PivotedGeqrf,
    PivotedQr,
    PivotedQrR,
    Qr,
    QrR,
    SolveTriangular,
    Svd,
    Svdvals,
)

__all__ = ["Calculus", "Rule", "find_rule"]

_RULES: dict[type, Callable[..., Rule]] = {
    Geqrf: factoring_rule,
    Qr: factoring_rule,
    QrR: factoring_rule,
    PivotedGeqrf: PivotedRule,
    PivotedQr: PivotedRule,
    PivotedQrR: PivotedRule,
    Orgqr: OrgqrRule,
    Ormqr: OrmqrRule,
    SolveTriangular: SolveTriangularRule,
    Lstsq: LstsqRule,
    Eigh: EighRule,
    Eigvalsh: ValuesRule,
    Svd: SvdRule,
    Svdvals: ValuesRule,
    Matmul: MatmulRule,
}


def find_rule(op: Operation) -> Callable[..., Rule]:
    return _RULES[type(op)]
