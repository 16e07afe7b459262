"""The operation that multiplies matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kx import _ir
from kx._errors import ArrayTypeError, check_choice
from kx._operation import FLOATS, ArrayType, Operation, Shape, Size
from kx._solvers import PRECISIONS, Smaller

BYTES = ("float8_e4m3fn", "float8_e5m2")
ACTIVATIONS = (None, "relu", "gelu", "gelu_tanh", "silu")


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
    # How A and B are stored, which is no option of the caller's.
    transposes: tuple[bool, ...] = field(default=(False, False), kw_only=True)

    name = "matmul"
    shares_operands = True
    transposable = 2

    @property
    def operands(self) -> Sequence[tuple[str, int]]:
        names = ["a", "b"] + ["c"] * self.has_c
        names += ["a scale"] * self.scales + ["c or bias"] * self.addends
        return [(name, 2) for name in names]

    @property
    def scalars(self) -> tuple[float, ...]:
        return (self.alpha, self.beta) if self.has_c else (self.alpha,)

    @property
    def first_extra(self) -> int:
        return 2 + self.has_c

    def transposed(self, flips: Sequence[bool]) -> Operation:
        return replace(self, transposes=tuple(flips))

    def is_repeated(self, operand: int, size: Size) -> bool:
        return operand >= self.first_extra and size == 1

    def check(self, *inputs: ArrayType) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("precision", self.precision, PRECISIONS)
        check_choice("gemm", self.gemm, ("auto", "cublaslt", "generated"))
        a, b = inputs[:2]
        self.require_element(inputs, 0, BYTES + FLOATS)
        self.require_element(inputs, 1, BYTES if a.element in BYTES else (a.element,))
        results = FLOATS if a.element == "float64" else FLOATS[:-1]
        if self.out_element not in results:
            raise ArrayTypeError(
                f"kx.matmul: a product of {a.element} has the dtype "
                f"{' or '.join(results)}, and not {self.out_element}"
            )
        self.require(
            a.shape[-1] == b.shape[-2], inputs, 0, 1, "their inner sizes differ"
        )

        sizes = a.shape[-2], b.shape[-1]
        for at in range(2, len(inputs)):
            is_c = at < self.first_extra
            self.require_element(inputs, at, (self.out_element,) if is_c else results)
            for side, size in enumerate(inputs[at].shape[-2:]):
                fits = size == sizes[side] or self.is_repeated(at, size)
                self.require(fits, inputs, side, at, "that does not fit the product")

    def result_shapes(self, smaller: Smaller, *inputs: Shape) -> list[Shape]:
        a, b = inputs[:2]
        return [[a[self.transposes[0]], b[not self.transposes[1]]]]

    def result_elements(self, *inputs: str) -> list[str]:
        return [self.out_element]

    def emit(
        self, main: _ir.Function, ins: list[_ir.Tensor], outs: list[_ir.Tensor]
    ) -> list[_ir.Tensor]:
        scalar = "f64" if ins[0].element == "f64" else "f32"
        clauses = [
            f"{name}({_ir.operands([main.scalar_argument(scalar)])})"
            for name in ("alpha", "beta")[: len(self.scalars)]
        ]
        if extras := ins[self.first_extra :]:
            clauses.append(f"extras({_ir.operands(extras)})")
        steps = ["mulf"] * self.scales + ["addf"] * self.addends
        if self.activation:
            steps.append(self.activation)
        return main.call(
            "matmul",
            ins[: self.first_extra],
            outs,
            " ".join(clauses),
            _ir.epilogue(steps, scalar),
            transpose_a=self.transposes[0],
            transpose_b=self.transposes[1],
            precision=f"#kx.precision<{self.precision}>",
            backend=self.gemm != "auto" and f"#kx.backend<{self.gemm}>",
            autotune=self.autotune,
        )
