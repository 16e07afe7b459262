"""The derivatives of the operations, in any framework that has a `Calculus`.

A rule's tangents are linear in the framework's own ops, so that JAX can transpose
them. PyTorch takes the cotangents.
"""

from kx._derivatives.matmul import MatmulRule
from kx._derivatives.qr import QrRRule, QrRule
from kx._derivatives.reflectors import OrgqrRule, OrmqrRule
from kx._derivatives.rule import Calculus, Rule
from kx._derivatives.solves import LstsqRule, SolveTriangularRule
from kx._matmul import Matmul
from kx._operation import Operation
from kx._solvers import Lstsq, Orgqr, Ormqr, Qr, QrR, SolveTriangular

__all__ = ["Calculus", "Rule", "find_rule"]

_RULES: dict[type, type[Rule]] = {
    Qr: QrRule,
    QrR: QrRRule,
    Orgqr: OrgqrRule,
    Ormqr: OrmqrRule,
    SolveTriangular: SolveTriangularRule,
    Lstsq: LstsqRule,
    Matmul: MatmulRule,
}


def find_rule(op: Operation) -> type[Rule]:
    if type(op) not in _RULES:
        raise NotImplementedError(f"kx.{op.name} has no derivative; kx.qr has one")
    return _RULES[type(op)]
