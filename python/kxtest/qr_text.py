"""The MLIR text of programs that factor matrices, and use the factors.

Each takes the shapes of its inputs. `schedules` is a list of #kx.qr_schedule, with
commas.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from kxtest.text import Shape, tensor


@dataclass(frozen=True)
class _Size:
    name: str
    known: int | None


@dataclass(frozen=True)
class _Tensor:
    name: str
    sizes: Sequence[_Size]
    element: str

    @property
    def type(self) -> str:
        return tensor([size.known for size in self.sizes], self.element)


def _operands(tensors: Sequence[_Tensor]) -> str:
    names = ", ".join(each.name for each in tensors)
    return f"{names} : {', '.join(each.type for each in tensors)}"


def _compute_type(element: str) -> str:
    return "f64" if element == "f64" else "f32"


class _Function:
    """Writes @main, op by op."""

    def __init__(self) -> None:
        self._arguments: list[str] = []
        self._lines: list[str] = []

    def define(self, op: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"  {name} = {op}\n")
        return name

    def argument(self, shape: Shape, element: str) -> _Tensor:
        name, full = f"%input{len(self._arguments)}", tensor(shape, element)
        self._arguments.append(f"{name}: {full}")
        sizes = []
        for dimension, known in enumerate(shape):
            at = self.define(f"arith.constant {dimension} : index")
            sizes.append(_Size(self.define(f"tensor.dim {name}, {at} : {full}"), known))
        return _Tensor(name, sizes, element)

    def smaller(self, m: _Size, n: _Size) -> _Size:
        known = None if m.known is None or n.known is None else min(m.known, n.known)
        return _Size(self.define(f"arith.minsi {m.name}, {n.name} : index"), known)

    def empty(self, sizes: Sequence[_Size], element: str) -> _Tensor:
        dynamic = ", ".join(size.name for size in sizes if size.known is None)
        full = _Tensor("", sizes, element).type
        return _Tensor(self.define(f"tensor.empty({dynamic}) : {full}"), sizes, element)

    def call(
        self,
        op: str,
        ins: Sequence[_Tensor],
        outs: Sequence[_Tensor],
        scalars: str = "",
        schedules: str | None = None,
        **flags: bool,
    ) -> list[_Tensor]:
        attributes = [name for name, is_set in flags.items() if is_set]
        if schedules:
            attributes.append(f"schedules = [{schedules}]")
        name = f"%v{len(self._lines)}"
        self._lines.append(
            f"  {name}:{len(outs)} = kx.{op} ins({_operands(ins)})\n"
            f"      outs({_operands(outs)}) {scalars} {{{', '.join(attributes)}}}\n"
            f"      -> {', '.join(each.type for each in outs)}\n"
        )
        return [
            _Tensor(f"{name}#{at}", each.sizes, each.element)
            for at, each in enumerate(outs)
        ]

    def factor(self, a: _Tensor, schedules: str | None) -> list[_Tensor]:
        *batch, m, n = a.sizes
        element = _compute_type(a.element)
        h = self.empty(a.sizes, element)
        tau = self.empty([*batch, self.smaller(m, n)], element)
        return self.call("qr", [a], [h, tau], schedules=schedules)

    def reflectors(
        self, shape: Shape, element: str, given: bool, schedules: str | None
    ) -> list[_Tensor]:
        """H and tau, which are arguments if they are `given`."""
        if not given:
            return self.factor(self.argument(shape, element), schedules)
        h = self.argument(shape, _compute_type(element))
        count = self.smaller(*h.sizes[-2:]).known
        return [h, self.argument([*shape[:-2], count], h.element)]

    def text(self, results: Sequence[_Tensor]) -> str:
        types = ", ".join(each.type for each in results)
        return (
            f"func.func @main({', '.join(self._arguments)}) -> ({types}) {{\n"
            f"{''.join(self._lines)}  return {_operands(results)}\n}}\n"
        )


def qr_text(shape: Shape, element: str, schedules: str | None = None) -> str:
    """@main(A) -> (H, tau)."""
    main = _Function()
    return main.text(main.factor(main.argument(shape, element), schedules))


def factors_text(
    shape: Shape,
    element: str,
    mode: str = "reduced",
    *,
    positive: bool = False,
    given: bool = False,
    schedules: str | None = None,
) -> str:
    """@main(A) -> (Q, R), or in the mode "r" R. With `given`, @main(H, tau)."""
    main = _Function()
    h, tau = main.reflectors(shape, element, given, schedules)
    *batch, m, n = h.sizes
    complete = mode == "complete"
    inner = m if complete else main.smaller(m, n)
    results = []
    if mode != "r":
        q = main.empty([*batch, m, inner], element)
        own = schedules if given or complete else None
        results += main.call(
            "form_q", [h, tau], [q], "", own, complete=complete, positive=positive
        )
    r = main.empty([*batch, inner, n], element)
    results += main.call("extract_r", [h], [r], complete=complete, positive=positive)
    return main.text(results)


def apply_q_text(
    shape: Shape,
    c_shape: Shape,
    element: str,
    *,
    right: bool = False,
    transpose: bool = False,
    given: bool = False,
    schedules: str | None = None,
) -> str:
    """@main(A, C) -> D. With `given`, @main(H, tau, C)."""
    main = _Function()
    ins = main.reflectors(shape, element, given, schedules)
    ins.append(main.argument(c_shape, element))
    d = main.empty(ins[-1].sizes, element)
    own = schedules if given or right else None
    return main.text(
        main.call("apply_q", ins, [d], "", own, right=right, transpose=transpose)
    )


def solve_text(a_shape: Shape, b_shape: Shape, element: str, *flags: str) -> str:
    """@main(A, B) -> X. `flags` are attributes of kx.solve_triangular."""
    main = _Function()
    a, b = main.argument(a_shape, element), main.argument(b_shape, element)
    x = main.empty(b.sizes, element)
    chosen = dict.fromkeys(flags, True)
    return main.text(main.call("solve_triangular", [a, b], [x], "", None, **chosen))


def lstsq_text(
    a_shape: Shape, b_shape: Shape, element: str, rcond: float | None = None
) -> str:
    """@main(A, B) -> (X, info)."""
    main = _Function()
    a, b = main.argument(a_shape, element), main.argument(b_shape, element)
    *batch, _, n = a.sizes
    outs = [main.empty([*batch, n, b.sizes[-1]], element), main.empty(batch, "i32")]
    scalars = ""
    if rcond is not None:
        scalars = f"rcond({main.define(f'arith.constant {rcond:.17e} : f64')})"
    return main.text(main.call("lstsq", [a, b], outs, scalars))
