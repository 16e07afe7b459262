"""What all frameworks know of an operation: its operands, results and program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from kx import _ir
from kx._errors import ArrayTypeError, ShapeError

# An int, a framework's symbolic one, or a size in the IR.
Size = Any
Shape = Sequence[Size]

FLOATS = ("float16", "bfloat16", "float32", "float64")


class ArrayType(NamedTuple):
    shape: Shape
    element: str


def show(shape: Shape) -> str:
    return str(tuple(shape))


def find_leader(batches: Sequence[Shape]) -> int:
    """The first operand that has the whole batch."""
    return max(range(len(batches)), key=lambda at: len(batches[at]))


class Operation(ABC):
    """A subclass is a hashable dataclass of options, which `check` validates.

    Each operand is a batch of matrices or vectors, and all have the same batch.
    Where the operation `shares_operands`, one may instead have no batch at all.
    """

    __slots__ = ()
    name: ClassVar[str]
    shares_operands: ClassVar[bool] = False
    # How many of the first operands the program can read column by column.
    transposable: ClassVar[int] = 0
    # The rank of each result, beyond the batch.
    result_ranks: ClassVar[tuple[int, ...]] = (2,)

    @property
    def operands(self) -> Sequence[tuple[str, int]]:
        """The name of each, and its rank beyond the batch."""
        return (("a", 2),)

    @property
    def scalars(self) -> tuple[float, ...]:
        """The options that the program takes at run time, which `==` ignores."""
        return ()

    def transposed(self, flips: Sequence[bool]) -> "Operation":
        """The same operation, on the transposes of the operands that are flagged."""
        raise NotImplementedError

    def is_repeated(self, operand: int, size: Size) -> bool:
        """Whether a dimension of this size is broadcast, and so part of the program."""
        return False

    @abstractmethod
    def check(self, *inputs: ArrayType) -> None:
        """Raises unless the options, the types and the matrices' sizes are right."""

    @abstractmethod
    def result_shapes(
        self, smaller: Callable[[Size, Size], Size], *inputs: Shape
    ) -> list[Shape]:
        """Both the inputs' and the results' shapes are those beyond the batch."""

    def result_elements(self, *inputs: str) -> list[str]:
        return [inputs[-1]] * len(self.result_ranks)

    @abstractmethod
    def emit(
        self, main: _ir.Function, ins: list[_ir.Tensor], outs: list[_ir.Tensor]
    ) -> list[_ir.Tensor]:
        """`outs` are empty tensors of the results' types."""

    def split(self, shapes: Sequence[Shape]) -> tuple[list[Shape], list[Shape]]:
        """The batch of each operand, and the rest of its shape."""
        batches: list[Shape] = []
        cores: list[Shape] = []
        for (name, rank), shape in zip(self.operands, shapes, strict=True):
            if len(shape) < rank:
                raise ShapeError(
                    f"kx.{self.name}: {name} has the shape {show(shape)}, of rank "
                    f"{len(shape)}, but must have at least {rank} dimensions"
                )
            batches.append(tuple(shape[: len(shape) - rank]))
            cores.append(tuple(shape[len(shape) - rank :]))
        return batches, cores

    def _shapes(
        self, smaller: Callable[[Size, Size], Size], inputs: Sequence[Shape]
    ) -> list[Shape]:
        batches, cores = self.split(inputs)
        batch = batches[find_leader(batches)]
        return [(*batch, *core) for core in self.result_shapes(smaller, *cores)]

    def results(
        self, inputs: Sequence[ArrayType], smaller: Callable[[Size, Size], Size] = min
    ) -> list[ArrayType]:
        """Checks the inputs."""
        shapes = [each.shape for each in inputs]
        batches, _ = self.split(shapes)
        self.check(*inputs)
        leader = find_leader(batches)
        for at, batch in enumerate(batches):
            if batch or not self.shares_operands:
                agree = batch == batches[leader]
                self.require(agree, inputs, leader, at, "their batches differ")
        elements = self.result_elements(*(each.element for each in inputs))
        return list(map(ArrayType, self._shapes(smaller, shapes), elements))

    def source(self, inputs: Sequence[ArrayType]) -> str:
        """The program, for shapes in which None is any size."""
        main = _ir.Function()
        ins = [main.argument(shape, _ir.ELEMENTS[element]) for shape, element in inputs]
        shapes = self._shapes(main.smaller, [each.shape for each in ins])
        elements = self.result_elements(*(each.element for each in inputs))
        outs = [
            main.empty(shape, _ir.ELEMENTS[element])
            for shape, element in zip(shapes, elements, strict=True)
        ]
        return main.text(self.emit(main, ins, outs))

    def require(
        self, agree: bool, inputs: Sequence[ArrayType], x: int, y: int, cause: str
    ) -> None:
        if not agree:
            first, second = (
                f"{self.operands[at][0]} has the shape {show(inputs[at].shape)}"
                for at in (x, y)
            )
            raise ShapeError(f"kx.{self.name}: {first} and {second}, but {cause}")

    def require_element(
        self, inputs: Sequence[ArrayType], at: int, allowed: Sequence[str]
    ) -> None:
        if inputs[at].element not in allowed:
            raise ArrayTypeError(
                f"kx.{self.name}: {self.operands[at][0]} has the dtype "
                f"{inputs[at].element}, but must have {' or '.join(allowed)}"
            )
