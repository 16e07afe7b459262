"""Makes a `torch.library` op of each operation, with its fake kernel, its derivative
and its rule for vmap.

An op is named after the operation's class. It takes the tensors, whose batches agree,
and then the operation's fields.
"""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from kx._frameworks.base import Array, check_devices
from kx._frameworks.derivatives import Calculus
from kx._frameworks.torch.autograd import record
from kx._programs.matmul import Matmul
from kx._programs.operation import Operation
from kx._programs.solvers import SOLVERS

Kernel = Callable[[Operation, Sequence[Array]], Sequence[Array]]

_SCHEMA_TYPES: dict[Any, str] = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    str | None: "str?",
}


class _Signature:
    """Between an operation with its operands, and the arguments of its op."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        self.fields = [each for each in dataclasses.fields(kind) if not each.kw_only]
        self.options = [each.name for each in self.fields]
        self.tensors = [name for name, _ in kind().operands]
        # Operands beyond those that it always has come as a list.
        self.has_list = kind.shares_operands

    def schema(self) -> str:
        arguments = [f"Tensor {name}" for name in self.tensors]
        arguments += ["Tensor[] others"] * self.has_list
        for each in self.fields:
            default = repr(each.default).replace("'", '"')
            arguments.append(f"{_SCHEMA_TYPES[each.type]} {each.name}={default}")
        results = ", ".join(["Tensor"] * len(self.kind.outputs))
        return f"({', '.join(arguments)}) -> ({results})"

    def group(self, items: Sequence[Any]) -> list[Any]:
        count = len(self.tensors)
        return [*items[:count], *[list(items[count:])] * self.has_list]

    def ungroup(self, arguments: Sequence[Any]) -> list[Any]:
        count = len(self.tensors)
        return [*arguments[:count], *(arguments[count] if self.has_list else ())]

    def pack(self, op: Operation, tensors: Sequence[Array]) -> list[Any]:
        return [*self.group(tensors), *[getattr(op, name) for name in self.options]]

    def unpack(self, arguments: Sequence[Any]) -> tuple[Operation, list[Array]]:
        options = arguments[len(self.tensors) + self.has_list :]
        return self.kind(*options), self.ungroup(arguments)


def as_returned(results: Sequence[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0]


def _as_sequence(returned: Any) -> Sequence[Array]:
    return returned if isinstance(returned, tuple) else (returned,)


class Library:
    def __init__(self, calculus: Calculus, kernel: Kernel) -> None:
        self._calculus, self._kernel = calculus, kernel
        self._library = torch.library.Library("kx", "FRAGMENT")
        kinds: tuple[type[Operation], ...] = (*SOLVERS, Matmul)
        self._ops = {kind: self._register(kind) for kind in kinds}

    def call(self, op: Operation, tensors: Sequence[Array]) -> Sequence[Array]:
        signature, overload = self._ops[type(op)]
        return _as_sequence(overload(*signature.pack(op, tensors)))

    def _register(self, kind: Any) -> tuple[_Signature, Any]:
        short = re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower()
        signature, name = _Signature(kind), f"kx::{short}"
        calculus = self._calculus

        def run(*arguments: Any) -> Any:
            return as_returned(self._kernel(*signature.unpack(arguments)))

        def fake(*arguments: Any) -> Any:
            op, tensors = signature.unpack(arguments)
            check_devices(op, [each.device for each in tensors])
            return as_returned(
                [
                    tensors[0].new_empty(shape, dtype=getattr(torch, element))
                    for shape, element in op.results(
                        calculus.types(tensors), torch.sym_min
                    )
                ]
            )

        def differentiate(keys: Any, *arguments: Any) -> Any:
            op, tensors = signature.unpack(arguments)

            def redispatch(tensors: Sequence[Array]) -> Sequence[Array]:
                below = keys & torch._C._after_autograd_keyset
                with torch._C._AutoDispatchBelowAutograd():
                    results = overload.redispatch(below, *signature.pack(op, tensors))
                return _as_sequence(results)

            return as_returned(record(calculus, op, redispatch, tensors))

        def vmap(info: Any, axes: Any, *arguments: Any) -> Any:
            op, tensors = signature.unpack(arguments)
            mapped = signature.ungroup(axes)
            results = calculus.call_mapped(op, tensors, mapped, self.call)
            return as_returned(results), as_returned([0] * len(results))

        torch.library.define(
            name, signature.schema(), tags=[torch.Tag.pt2_compliant_tag]
        )
        torch.library.impl(name, "default", run)
        torch.library.register_fake(name, fake)
        self._library.impl(name, differentiate, "Autograd", with_keyset=True)
        torch.library.register_vmap(name, vmap)
        overload = getattr(torch.ops.kx, short).default
        return signature, overload
