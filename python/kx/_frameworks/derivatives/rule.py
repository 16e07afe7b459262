"""What a rule may ask of a framework, and what the framework asks of a rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from kx._frameworks.base import Array, Framework
from kx._frameworks.broadcast import Call, call_broadcast
from kx._programs.operation import Operation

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
    def diagonal(self, triangle: Array) -> Array:
        """Of matrices with no more rows than columns."""

    @abstractmethod
    def take_columns(self, matrices: Array, order: Array) -> Array:
        """Each matrix has its own `order`."""

    @abstractmethod
    def erf(self, x: Array) -> Array: ...

    def spoil(self, tangent: Array, is_lost: Array) -> Array:
        """NaN where `is_lost`. The transpose of this is `spoil_cotangent`."""
        return self.xp.where(is_lost, math.nan, tangent)

    def spoil_cotangent(self, cotangent: Array, is_lost: Array) -> Array:
        """NaN where `is_lost`, unless the loss leaves that entry out."""
        kept = self.xp.where(is_lost, 0, cotangent)
        return self.xp.where(is_lost & (cotangent != 0), math.nan, kept)

    def call_mapped(
        self, op: Operation, arrays: Arrays, axes: Sequence[int | None], call: Call
    ) -> Arrays:
        """For vmap: the mapped axes become the first dimension of the batch."""
        ranks = [
            array.ndim - rank - (axis is not None)
            for array, axis, (_, rank) in zip(arrays, axes, op.operands, strict=True)
        ]
        moved = []
        for array, axis, rank in zip(arrays, axes, ranks, strict=True):
            if axis is not None:
                array = self.move_to_front(array, axis)
                for _ in range(max(ranks) - rank):
                    array = array[:, None]
            moved.append(array)
        return call_broadcast(self, op, moved, call)

    @abstractmethod
    def move_to_front(self, array: Array, axis: int) -> Array: ...


def adjoint(matrices: Array) -> Array:
    """The conjugate transpose."""
    return matrices.conj().mT


def leading_columns(array: Array, count: int) -> Array:
    """The vmap of autograd's batched gradients has no rule for a whole slice."""
    return array if count == array.shape[-1] else array[..., :count]


class Rule(ABC):
    """The derivative at one point. Floats narrower than 32 bits are widened.

    A singular or infinite matrix has no derivative, but a loss that leaves it out has
    one, and zero times NaN would lose it. So a rule computes with a harmless matrix in
    its place, and marks the entries of the results that depend on it in `is_lost`.
    """

    is_lost: Array | None = None

    def __init__(self, calculus: Calculus, op: Any, ins: Arrays, outs: Arrays) -> None:
        self.calculus, self.xp, self.op = calculus, calculus.xp, op
        self._given = ins, outs
        self._floats = [at for at, x in enumerate(outs) if not calculus.is_integer(x)]
        self.ins, self.outs = self.widen(ins), self.widen(outs)

    def widen(self, arrays: Arrays) -> Arrays:
        cast = self.calculus.cast
        return [cast(x, "float32") if x.dtype.itemsize < 4 else x for x in arrays]

    def narrow(self, arrays: Arrays, like: Arrays) -> list[Array]:
        types = self.calculus.types(like)
        return [
            None if x is None else self.calculus.cast(x, type.element)
            for x, type in zip(arrays, types, strict=True)
        ]

    def find_lost(self) -> Arrays:
        """`is_lost` for each result of floats. None if nothing can be."""
        return [self.is_lost] * len(self._floats)

    def forward(self, tangents: Arrays) -> list[Array]:
        """A result of integers has None."""
        changes = self.tangents(*self.widen(tangents))
        results = [None] * len(self.outs)
        for at, x, is_lost in zip(self._floats, changes, self.find_lost(), strict=True):
            results[at] = x if is_lost is None else self.calculus.spoil(x, is_lost)
        return self.narrow(results, self._given[1])

    def backward(self, cotangents: Arrays, needed: Sequence[bool]) -> list[Array]:
        """A cotangent may still have to be summed to its operand's shape."""
        widened = self.widen([cotangents[at] for at in self._floats])
        spoiled = [
            x if is_lost is None else self.calculus.spoil_cotangent(x, is_lost)
            for x, is_lost in zip(widened, self.find_lost(), strict=True)
        ]
        return self.narrow(self.cotangents(needed, *spoiled), self._given[0])

    def extend(self, array: Array, like: Array) -> Array:
        """With zeros to its right, until it is as wide as `like`."""
        if array.shape[-1] == like.shape[-1]:
            return array
        zeros = self.xp.zeros_like(like)
        zeros = leading_columns(zeros, like.shape[-1] - array.shape[-1])
        return self.calculus.join([array, zeros])

    def is_finite(self, matrices: Array) -> Array:
        """For each matrix, as (..., 1, 1)."""
        return self.xp.all(self.xp.isfinite(matrices), (-2, -1))[..., None, None]

    def is_regular(self, triangle: Array) -> Array:
        """Whether each is finite, and so are the reciprocals of its diagonal."""
        xp = self.xp
        sizes = xp.abs(self.calculus.diagonal(triangle))
        divides = xp.all(sizes >= xp.finfo(triangle.dtype).tiny, -1)
        return divides[..., None, None] & self.is_finite(triangle)

    def or_identity(self, keep: Array, matrices: Array) -> Array:
        m, n = matrices.shape[-2:]
        return self.xp.where(keep, matrices, self.calculus.eye(m, n, matrices))

    @abstractmethod
    def tangents(self, *of_ins: Array) -> Arrays: ...

    @abstractmethod
    def cotangents(self, needed: Sequence[bool], *of_outs: Array) -> Arrays:
        """None will do for an operand that is not `needed`."""
