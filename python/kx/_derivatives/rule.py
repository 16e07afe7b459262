"""What a rule may ask of a framework, and what the framework asks of a rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from kx._framework import Array, Framework
from kx._operation import Operation

Arrays = Sequence[Array]


class Calculus(Framework):
    """A framework that differentiates. All of this is in its own ops."""

    @abstractmethod
    def solve(
        self, a: Array, b: Array, upper: bool, left: bool, unit: bool = False
    ) -> Array:
        """A triangular solve."""

    @abstractmethod
    def eye(self, rows: int, columns: int, like: Array) -> Array: ...

    @abstractmethod
    def erf(self, x: Array) -> Array: ...

    def add_batch(
        self, op: Operation, arrays: Arrays, axes: Sequence[int | None]
    ) -> Arrays:
        """For vmap: makes the mapped axes the first dimension of the batch."""
        ranks = [
            array.ndim - rank - (axis is not None)
            for array, axis, (_, rank) in zip(arrays, axes, op.operands, strict=True)
        ]
        moved = []
        for array, axis, rank in zip(arrays, axes, ranks, strict=True):
            if axis is not None:
                missing = (None,) * (max(ranks) - rank)
                array = self.xp.moveaxis(array, axis, 0)[(slice(None), *missing)]
            moved.append(array)
        return self.align(op, moved)

    def transpose(
        self, linear: Callable[..., Array], like: Arrays, cotangent: Array
    ) -> Arrays:
        """Applies the transpose of a linear function of arrays such as `like`."""
        raise NotImplementedError


class Rule(ABC):
    """The derivative at one point. Floats narrower than 32 bits are widened."""

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        self.calculus, self.xp, self.op = calculus, calculus.xp, op
        self._given = ins, outs
        self.ins, self.outs = self.widen(ins), self.widen(outs)

    def widen(self, arrays: Arrays) -> Arrays:
        cast = self.calculus.cast
        return [cast(x, "float32") if x.dtype.itemsize < 4 else x for x in arrays]

    def narrow(self, arrays: Arrays, like: Arrays) -> list[Array]:
        """Stops with `arrays`, which have nothing for a result of integers."""
        types = self.calculus.types(like)
        return [
            None if x is None else self.calculus.cast(x, type.element)
            for x, type in zip(arrays, types, strict=False)
        ]

    def forward(self, tangents: Arrays) -> list[Array]:
        return self.narrow(self.tangents(*self.widen(tangents)), self._given[1])

    def backward(self, cotangents: Arrays, needed: Sequence[bool]) -> list[Array]:
        """A cotangent may still have to be summed to its operand's shape."""
        results = self.cotangents(needed, *self.widen(cotangents))
        return self.narrow(results, self._given[0])

    @abstractmethod
    def tangents(self, *of_ins: Array) -> Arrays: ...

    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        """None will do for an operand that is not `needed`."""
        return self.calculus.transpose(
            lambda *of_ins: self.tangents(*of_ins)[0], self.ins, of_outs[0]
        )
