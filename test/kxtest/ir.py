"""Writes a function of kx ops as MLIR text."""

from collections.abc import Sequence
from dataclasses import dataclass

from kx import _native

# None is a size that is known only at run time.
Shape = Sequence[int | None]

# From NumPy's and PyTorch's names to Kx's.
ELEMENTS = {name: row[0] for name, row in _native.ELEMENTS.items()}
# The type that each is computed in, and that of a complex number's parts.
COMPUTED = {row[0]: ELEMENTS[row[3]] for row in _native.ELEMENTS.values()}
PARTS = {row[0]: ELEMENTS[row[4]] for row in _native.ELEMENTS.values()}
COMPLEX = tuple(name for name, part in PARTS.items() if part != name)


def spell(element: str) -> str:
    """As MLIR does."""
    return f"complex<{PARTS[element]}>" if element in COMPLEX else element


def tensor_type(shape: Shape, element: str) -> str:
    sizes = "".join("?x" if size is None else f"{size}x" for size in shape)
    return f"tensor<{sizes}{spell(element)}>"


@dataclass(frozen=True)
class Size:
    name: str
    known: int | None


@dataclass(frozen=True)
class Scalar:
    name: str
    type: str


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Sequence[Size]
    element: str

    @property
    def type(self) -> str:
        return tensor_type([size.known for size in self.shape], self.element)


def operands(values: Sequence[Tensor | Scalar]) -> str:
    names = ", ".join(each.name for each in values)
    return f"{names} : {', '.join(each.type for each in values)}"


def epilogue(steps: Sequence[str], scalar: str) -> str:
    """A step is "addf" or "mulf", which take the next extra, or an activation."""
    arguments, lines = ["%x0"], []
    name = "complex.{:.3}" if scalar in COMPLEX else "arith.{}"
    scalar = spell(scalar)
    for at, step in enumerate(steps):
        operation = f"kx.activate {step} %x{at}"
        if step in ("addf", "mulf"):
            arguments.append(f"%e{at}")
            operation = f"{name.format(step)} %x{at}, %e{at}"
        lines.append(f"    %x{at + 1} = {operation} : {scalar}\n")
    header = ", ".join(f"{name}: {scalar}" for name in arguments)
    lines.append(f"    kx.yield %x{len(steps)} : {scalar}\n")
    return f"epilogue {{\n  ^bb0({header}):\n{''.join(lines)}  }}" if steps else ""


class Function:
    """@main, op by op."""

    def __init__(self) -> None:
        self._arguments: list[str] = []
        self._lines: list[str] = []

    def _define(self, op: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"  {name} = {op}\n")
        return name

    def scalar_argument(self, type: str) -> Scalar:
        name = f"%input{len(self._arguments)}"
        self._arguments.append(f"{name}: {type}")
        return Scalar(name, type)

    def argument(self, shape: Shape, element: str) -> Tensor:
        whole = self.scalar_argument(tensor_type(shape, element))
        sizes = []
        for dimension, known in enumerate(shape):
            at = self._define(f"arith.constant {dimension} : index")
            size = self._define(f"tensor.dim {whole.name}, {at} : {whole.type}")
            sizes.append(Size(size, known))
        return Tensor(whole.name, sizes, element)

    def constant(self, value: complex, type: str) -> Scalar:
        if type in COMPLEX:
            parts = (f"{x:.17e} : {PARTS[type]}" for x in (value.real, value.imag))
            op = f"complex.constant [{', '.join(parts)}] : {spell(type)}"
            return Scalar(self._define(op), spell(type))
        return Scalar(self._define(f"arith.constant {value:.17e} : {type}"), type)

    def smaller(self, m: Size, n: Size) -> Size:
        known = None if m.known is None or n.known is None else min(m.known, n.known)
        return Size(self._define(f"arith.minsi {m.name}, {n.name} : index"), known)

    def empty(self, shape: Sequence[Size], element: str) -> Tensor:
        dynamic = ", ".join(size.name for size in shape if size.known is None)
        type = Tensor("", shape, element).type
        return Tensor(self._define(f"tensor.empty({dynamic}) : {type}"), shape, element)

    def call(
        self,
        op: str,
        ins: Sequence[Tensor],
        outs: Sequence[Tensor],
        clauses: str = "",
        region: str = "",
        named: Sequence[tuple[str, Tensor]] = (),
        **attributes: bool | str | None,
    ) -> list[Tensor]:
        """An attribute is a unit one if it is true, or else has its text as value.

        The `named` outputs each have a clause of their own.
        """
        own = "".join(f"{name}({operands([each])}) " for name, each in named)
        clauses = f"outs({operands(outs)}) {own}{clauses}"
        outs = [*outs, *(each for _, each in named)]
        listed = ", ".join(
            f"{name} = {value}" if isinstance(value, str) else name
            for name, value in attributes.items()
            if value
        )
        name = f"%v{len(self._lines)}"
        self._lines.append(
            f"  {name}:{len(outs)} = kx.{op} ins({operands(ins)})\n"
            f"      {clauses} {{{listed}}} {region}\n"
            f"      -> {', '.join(each.type for each in outs)}\n"
        )
        return [
            Tensor(f"{name}#{at}", each.shape, each.element)
            for at, each in enumerate(outs)
        ]

    def factor(
        self, a: Tensor, op: str = "qr", **attributes: str | None
    ) -> list[Tensor]:
        """H and tau, and for "pivoted_qr" P."""
        *batch, m, n = a.shape
        element = COMPUTED[a.element]
        h = self.empty(a.shape, element)
        tau = self.empty([*batch, self.smaller(m, n)], element)
        order = [self.empty([*batch, n], "i32")] if op == "pivoted_qr" else []
        return self.call(op, [a], [h, tau, *order], "", "", (), **attributes)

    def text(self, results: Sequence[Tensor]) -> str:
        types = ", ".join(each.type for each in results)
        return (
            f"func.func @main({', '.join(self._arguments)}) -> ({types}) {{\n"
            f"{''.join(self._lines)}  return {operands(results)}\n}}\n"
        )
