"""What all frameworks know of an operation: its operands, results and program.

An operation names ops of the dialect. Its shapes and types follow from their
signatures, and the compiler writes its program.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from kx import _native
from kx._errors import ArrayTypeError, ShapeError

# An int, or a framework's symbolic one.
Size = Any
Shape = Sequence[Size]
Smaller = Callable[[Size, Size], Size]
# True stands for a unit attribute, and False or None for none.
Attributes = dict[str, bool | str | None]

_FLOATS = {name: row for name, row in _native.ELEMENTS.items() if row[2]}
BYTES = tuple(name for name, row in _FLOATS.items() if row[1] == 1)
FLOATS = tuple(name for name in _FLOATS if name not in BYTES)
COMPUTED = {name: row[3] for name, row in _FLOATS.items()}
PARTS = {name: row[4] for name, row in _FLOATS.items()}
COMPLEX = tuple(name for name, part in PARTS.items() if part != name)


class Spec(NamedTuple):
    """An array of a signature. A size is a flag, and its name with and without it."""

    name: str
    sizes: tuple[tuple[str, str, str], ...]
    element: str

    def name_sizes(self, attributes: Attributes) -> list[str]:
        return [x if attributes.get(flag) else y for flag, x, y in self.sizes]


def _read_size(text: str) -> tuple[str, str, str]:
    flag, _, choices = text.rpartition("?")
    return flag, choices.partition(":")[0], choices.rpartition(":")[2]


class ArrayType(NamedTuple):
    shape: Shape
    element: str


def show(shape: Shape) -> str:
    return str(tuple(shape))


def find_leader(batches: Sequence[Shape]) -> int:
    """The first operand that has the whole batch."""
    return max(range(len(batches)), key=lambda at: len(batches[at]))


class Operation:
    """A subclass is a hashable dataclass of options, which `check` validates.

    Each operand is a batch of matrices or vectors, and all have the same batch.
    Where the operation `shares_operands`, one may instead have no batch at all.
    """

    __slots__ = ()
    name: ClassVar[str]
    # Those of a KxRecipe.
    ops: ClassVar[str] = ""
    # How many of the first operands the program can take as transposes.
    transposable: ClassVar[int] = 0
    # Whether zeros below and beside a matrix leave its results in their corners.
    takes_padding: ClassVar[bool] = False
    # These follow from `ops`.
    inputs: ClassVar[tuple[Spec, ...]]
    outputs: ClassVar[tuple[Spec, ...]]
    shares_operands: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        rows = _native.describe_recipe(cls.ops)
        specs = [
            Spec(name.lower(), tuple(map(_read_size, sizes.split())), element)
            for name, sizes, element, *_ in rows
        ]
        count = sum(not is_output for *_, is_output, _ in rows)
        cls.inputs, cls.outputs = tuple(specs[:count]), tuple(specs[count:])
        cls.shares_operands = any(is_shared for *_, is_shared in rows)

    @property
    def attributes(self) -> Attributes:
        """The options of the recipe."""
        return {}

    @property
    def specs(self) -> Sequence[Spec]:
        """Of the operands."""
        return self.inputs

    @property
    def operands(self) -> Sequence[tuple[str, int]]:
        """The name of each, and its rank beyond the batch."""
        return [(each.name, len(each.sizes)) for each in self.specs]

    @property
    def scalars(self) -> tuple[float, ...]:
        """The options that the program takes at run time, which `==` ignores.

        A complex one is listed as its two parts.
        """
        return ()

    def transposed(self, flips: Sequence[bool]) -> "Operation":
        """The same operation, on the transposes of the operands that are flagged."""
        raise NotImplementedError

    def is_repeated(self, operand: int, size: Size) -> bool:
        """Whether a dimension of this size is broadcast, and so part of the program."""
        return False

    def check(self, *inputs: ArrayType) -> None:
        """Raises unless the options, the types and the matrices' sizes are right."""
        self.check_elements(inputs)
        self._find_sizes([each.shape for each in inputs], min)

    def check_elements(self, inputs: Sequence[ArrayType]) -> None:
        """All are computed alike, and those that may be narrow have one type."""
        allowed = FLOATS
        for at, spec in enumerate(self.specs):
            if spec.element == "i32":
                self.require_element(inputs, at, ("int32",))
                continue
            is_wide = spec.element == "computed"
            fitting = [x for x in allowed if not is_wide or COMPUTED[x] == x]
            self.require_element(inputs, at, fitting)
            own = inputs[at].element
            allowed = tuple(
                x for x in allowed if x == own or (is_wide and COMPUTED[x] == own)
            )

    def _find_sizes(self, shapes: Sequence[Shape], smaller: Smaller) -> dict[str, Size]:
        """The sizes that the signature names. It raises if the shapes disagree."""
        sizes: dict[str, Size] = {}
        origins: dict[str, tuple[int, str]] = {}
        attributes = self.attributes
        for at, spec in enumerate(self.specs):
            names = spec.name_sizes(attributes)
            words = ("rows", "columns") if len(names) == 2 else ("entries",)
            for side, name in enumerate(names):
                size = shapes[at][side - len(names)]
                if name not in sizes:
                    sizes[name], origins[name] = size, (at, words[side])
                elif not self.is_repeated(at, size) and size != sizes[name]:
                    raise self._mismatch(shapes, origins[name], (at, words[side]))
            if at == 0 and self._uses_min():
                sizes["min"] = smaller(sizes["m"], sizes["n"])
                origins["min"] = 0, "rows or columns, whichever are fewer"
        return sizes

    def _uses_min(self) -> bool:
        specs = (*self.inputs, *self.outputs)
        return any("min" in each.name_sizes(self.attributes) for each in specs)

    def _mismatch(
        self, shapes: Sequence[Shape], first: tuple[int, str], second: tuple[int, str]
    ) -> ShapeError:
        (x, has), (y, needs) = first, second
        if x == y:
            return ShapeError(
                f"kx.{self.name}: {self._show(shapes, x)}, but must be square"
            )
        cause = f"the second needs as many {needs} as the first"
        cause += "" if has == needs else f" has {has}"
        return self._refuse(shapes, x, y, cause)

    def _show(self, shapes: Sequence[Shape], at: int) -> str:
        return f"{self.specs[at].name} has the shape {show(shapes[at])}"

    def _refuse(
        self, shapes: Sequence[Shape], x: int, y: int, cause: str
    ) -> ShapeError:
        first, second = self._show(shapes, x), self._show(shapes, y)
        return ShapeError(f"kx.{self.name}: {first} and {second}, but {cause}")

    def result_shapes(
        self, cores: Sequence[Shape], smaller: Smaller = min
    ) -> list[Shape]:
        """Both the inputs' and the results' shapes are those beyond the batch."""
        sizes, attributes = self._find_sizes(cores, smaller), self.attributes
        return [
            [sizes[name] for name in each.name_sizes(attributes)]
            for each in self.outputs
        ]

    def result_elements(self, last: str) -> list[str]:
        """From the type of the last operand of floats."""
        computed = COMPUTED[last]
        named = {"computed": computed, "real": PARTS[computed], "i32": "int32"}
        return [named.get(each.element, last) for each in self.outputs]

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

    def results(
        self, inputs: Sequence[ArrayType], smaller: Smaller = min
    ) -> list[ArrayType]:
        """Checks the inputs."""
        shapes = [each.shape for each in inputs]
        batches, cores = self.split(shapes)
        self.check(*inputs)
        leader = find_leader(batches)
        for at, batch in enumerate(batches):
            if (batch or not self.shares_operands) and batch != batches[leader]:
                raise self._refuse(shapes, leader, at, "their batches differ")
        whole = [(*batches[leader], *x) for x in self.result_shapes(cores, smaller)]
        last = next(x.element for x in reversed(inputs) if x.element in COMPUTED)
        return list(map(ArrayType, whole, self.result_elements(last)))

    def source(self, inputs: Sequence[ArrayType]) -> str:
        """The text of a program with one batch dimension, for inputs that are checked.

        It leaves the sizes open. For each call the compiler narrows it to a class of
        sizes, which follows from the call and the device alone.
        """
        batches, cores = self.split([each.shape for each in inputs])
        types = []
        for at, each in enumerate(inputs):
            batch = [_native.DYNAMIC] if batches[at] or not self.shares_operands else []
            core = [
                1 if self.is_repeated(at, x) else _native.DYNAMIC for x in cores[at]
            ]
            types.append(ArrayType([*batch, *core], each.element))
        return self.write(types)

    def write(self, inputs: Sequence[ArrayType]) -> str:
        """The program for exactly these types."""
        types: list[tuple[Shape | None, str]] = list(inputs)
        scalar = self.scalar_element(inputs[0].element)
        types += [(None, scalar)] * (len(self.scalars) // (1 + (scalar in COMPLEX)))
        words = [
            name if value is True else f"{name}={value}"
            for name, value in self.attributes.items()
            if value
        ]
        return _native.write(self.ops, " ".join(words), types)

    def scalar_element(self, first: str) -> str:
        """From the type of the first operand."""
        return "float64"

    def require_element(
        self, inputs: Sequence[ArrayType], at: int, allowed: Sequence[str]
    ) -> None:
        if inputs[at].element not in allowed:
            raise ArrayTypeError(
                f"kx.{self.name}: {self.operands[at][0]} has the dtype "
                f"{inputs[at].element}, but must have {' or '.join(allowed)}"
            )
