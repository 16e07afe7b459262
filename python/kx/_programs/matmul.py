"""The operation that multiplies matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kx import _native
from kx._errors import ArgumentError, ArrayTypeError, check_choice
from kx._programs.operation import (
    BYTES,
    COMPLEX,
    COMPUTED,
    FLOATS,
    ArrayType,
    Attributes,
    Operation,
    Size,
    Spec,
)
from kx._programs.solvers import PRECISIONS

ACTIVATIONS = (None, "relu", "gelu", "gelu_tanh", "silu")
_ELEMENT_NAMES = {name: row[0] for name, row in _native.ELEMENTS.items()}


def _list_results(sums: str) -> tuple[str, ...]:
    """Real sums may be rounded to any narrower type."""
    return (sums,) if sums in COMPLEX else FLOATS[: FLOATS.index(sums) + 1]


@dataclass(unsafe_hash=True, slots=True)
class Matmul(Operation):
    """activation((alpha A B + beta C) * scale ... + addend ...).

    The operands are in that order. The last two dimensions of a scale or an addend
    are those of the result, or 1.
    """

    out_element: str = "float32"
    has_c: bool = False
    scales: int = 0
    addends: int = 0
    activation: str | None = None
    precision: str = "full"
    gemm: str = "auto"
    autotune: bool = False
    alpha: float = field(default=1.0, compare=False)
    beta: float = field(default=0.0, compare=False)
    alpha_imag: float = field(default=0.0, compare=False)
    beta_imag: float = field(default=0.0, compare=False)
    # How A and B are stored, which is no option of the caller's.
    transposes: tuple[bool, ...] = field(default=(False, False), kw_only=True)
    conjugates: tuple[bool, ...] = field(default=(False, False), kw_only=True)

    name = ops = "matmul"
    transposable = 2

    @property
    def attributes(self) -> Attributes:
        steps = ["mulf"] * self.scales + ["addf"] * self.addends
        return {
            "transpose_a": self.transposes[0],
            "transpose_b": self.transposes[1],
            "conjugate_a": self.conjugates[0],
            "conjugate_b": self.conjugates[1],
            "precision": self.precision,
            "backend": self.gemm != "auto" and self.gemm,
            "autotune": self.autotune,
            "type": _ELEMENT_NAMES[self.out_element],
            "epilogue": ",".join(
                [*steps, self.activation] if self.activation else steps
            ),
        }

    @property
    def specs(self) -> Sequence[Spec]:
        a, b, c = self.inputs
        names = ["c"] * self.has_c
        names += ["a scale"] * self.scales + ["c or bias"] * self.addends
        return [a, b, *[Spec(name, c.sizes, c.element) for name in names]]

    @property
    def scalars(self) -> tuple[float, ...]:
        if self.out_element in COMPLEX:
            parts = self.alpha, self.alpha_imag, self.beta, self.beta_imag
            return parts if self.has_c else parts[:2]
        return (self.alpha, self.beta) if self.has_c else (self.alpha,)

    @property
    def first_extra(self) -> int:
        return 2 + self.has_c

    def transposed(self, flips: Sequence[bool]) -> Operation:
        return replace(self, transposes=tuple(flips))

    def is_repeated(self, operand: int, size: Size) -> bool:
        return operand >= self.first_extra and size == 1

    def check_elements(self, inputs: Sequence[ArrayType]) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("precision", self.precision, PRECISIONS)
        check_choice("gemm", self.gemm, ("auto", "cublaslt", "generated"))
        a = inputs[0]
        self.require_element(inputs, 0, BYTES + FLOATS)
        self.require_element(inputs, 1, BYTES if a.element in BYTES else (a.element,))
        results = _list_results(COMPUTED[a.element])
        if a.element in COMPLEX and self.activation:
            raise ArgumentError(f"kx.matmul: {self.activation} is not for {a.element}")
        if a.element not in COMPLEX and (self.alpha_imag or self.beta_imag):
            raise ArrayTypeError(
                "kx.matmul: alpha, beta or a scale is complex, but a has the dtype "
                f"{a.element}"
            )
        if self.out_element not in results:
            raise ArrayTypeError(
                f"kx.matmul: a product of {a.element} has the dtype "
                f"{' or '.join(results)}, and not {self.out_element}"
            )
        for at in range(2, len(inputs)):
            is_c = at < self.first_extra
            self.require_element(inputs, at, (self.out_element,) if is_c else results)

    def result_elements(self, last: str) -> list[str]:
        return [self.out_element]

    def scalar_element(self, first: str) -> str:
        return COMPUTED[first]
