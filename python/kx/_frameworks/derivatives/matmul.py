"""The derivatives of a matmul with its epilogue."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kx._frameworks.base import Array
from kx._frameworks.derivatives.rule import Arrays, Calculus, Rule, adjoint
from kx._programs.operation import COMPLEX, COMPUTED


class MatmulRule(Rule):
    """Products are in the operands' own type, as the framework's would be."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        super().__init__(calculus, op, ins, outs)
        self.a, self.b = self.ins[:2]
        self.operand_element = calculus.element_name(self.a.dtype)
        self.sum_element = COMPUTED[self.operand_element]
        self.alpha, self.beta = op.alpha, op.beta
        if self.sum_element in COMPLEX:
            self.alpha = complex(op.alpha, op.alpha_imag)
            self.beta = complex(op.beta, op.beta_imag)
        self.scales = self.ins[op.first_extra :][: op.scales]

    def widen(self, arrays: Arrays) -> Arrays:
        cast = self.calculus.cast
        return [cast(x, "bfloat16") if x.dtype.itemsize == 1 else x for x in arrays]

    def recompute(self, count: int, **changes: Any) -> Array:
        """The result without its activation, from the first `count` operands."""
        op = replace(self.op, activation=None, **changes)
        result = self.calculus.call(op, self._given[0][:count])[0]
        return self.calculus.cast(result, self.sum_element)

    def by_slope(self, y: Array) -> Array:
        xp, name = self.xp, self.op.activation
        if name is None:
            return y
        if name == "relu":
            return xp.where(self.outs[0] > 0, y, 0)
        x = self.recompute(len(self.ins))
        if name == "gelu":
            density = xp.exp(-x * x / 2) / math.sqrt(2 * math.pi)
            return y * ((1 + self.calculus.erf(x / math.sqrt(2))) / 2 + x * density)
        # Both others are x (1 + tanh u) / 2.
        u, du = x / 2, 1 / 2
        if name == "gelu_tanh":
            u = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
            du = math.sqrt(2 / math.pi) * (1 + 3 * 0.044715 * x * x)
        tanh = xp.tanh(u)
        return y * (1 + tanh) * (1 + x * (1 - tanh) * du) / 2

    def scaled(self, y: Array, without: int | None = None) -> Array:
        for at, scale in enumerate(self.scales):
            y = y if at == without else y * scale
        return y

    @functools.cached_property
    def sums(self) -> Array:
        return self.recompute(
            self.op.first_extra, scales=0, addends=0, out_element=self.sum_element
        )

    def tangents(self, *of_ins: Array) -> Arrays:
        op, (da, db) = self.op, of_ins[:2]
        change = self.alpha * (da @ self.b + self.a @ db)
        change = self.scaled(change + self.beta * of_ins[2] if op.has_c else change)
        for at, extra in enumerate(of_ins[op.first_extra :]):
            is_scale = at < op.scales
            change = change + (
                self.scaled(self.sums, at) * extra if is_scale else extra
            )
        return [self.by_slope(change)]

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        op, g = self.op, self.by_slope(of_outs[0])
        of_sums = self.scaled(g.conj()).conj()
        alpha, beta = self.alpha.conjugate(), self.beta.conjugate()
        of_product = self.calculus.cast(alpha * of_sums, self.operand_element)
        return [
            of_product @ adjoint(self.b) if needed[0] else None,
            adjoint(self.a) @ of_product if needed[1] else None,
            *([beta * of_sums] if op.has_c else []),
            *(
                g * self.scaled(self.sums, at).conj()
                if needed[op.first_extra + at]
                else None
                for at in range(op.scales)
            ),
            *[g] * op.addends,
        ]
