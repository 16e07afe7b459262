"""What Kx needs of an array library."""

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from kx._errors import ArgumentError, ArrayTypeError, ShapeError
from kx._programs.operation import ArrayType, Operation, Shape, show

Array = Any


@functools.cache
def _name_numpy_type(dtype: Any) -> str:
    return str(np.dtype(dtype).name)


class Framework(ABC):
    # The module with broadcast_to, stack, triu and the like.
    xp: Any
    # What `lstsq` raises for a deficient rank.
    linalg_error: type[Exception] = np.linalg.LinAlgError

    @abstractmethod
    def accept(self, array: object, name: str) -> Array:
        """The operand `name` as one of the framework's arrays, with its own dtype."""

    def accept_each(self, arrays: Sequence[object], name: str) -> list[Sequence[Array]]:
        """The list `name`, as problems that each have one operand."""
        return [
            self.promote(self.accept(each, f"{name}[{at}]"))
            for at, each in enumerate(arrays)
        ]

    @abstractmethod
    def call(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        """Takes part in the framework's derivatives and tracing."""

    def repeat(
        self, options: Hashable, arrays: tuple[Array, ...]
    ) -> list[Array] | None:
        """The results, if `remember` has seen these options and such arrays.

        This spares a warm call the checks, which take as long as a small launch.
        """
        return None

    def remember(  # noqa: B027
        self, options: Hashable, arrays: tuple[Array, ...], op: Operation
    ) -> None:
        """A function's `options` came to a call of `op` on its own `arrays`."""

    def call_all(
        self, op: Operation, batches: Sequence[Sequence[Array]]
    ) -> Sequence[Sequence[Array]]:
        """Calls `op` on each list of operands. The calls may overlap."""
        return [self.call(op, each) for each in batches]

    def can_gather(self, arrays: Sequence[Array]) -> bool:
        """Whether only their values matter, and the methods for lists may run."""
        return False

    def describe(self, arrays: Sequence[Array]) -> Hashable:
        """Differs if any array's type, device, sizes or strides do."""
        return tuple((x.dtype, self.device(x), x.shape, x.strides) for x in arrays)

    def describe_each(self, problems: Sequence[Sequence[Array]]) -> Iterable[Hashable]:
        return map(self.describe, problems)

    def untracked(self) -> AbstractContextManager[Any]:
        """Within it, views are quick to make, and have no derivatives."""
        return nullcontext()

    def take_corners(
        self, batch: Array, members: range, shape: Shape
    ) -> Sequence[Array]:
        """Views of some `members` of a batch, each cut down to `shape`."""
        return self.unstack(
            batch[(slice(members.start, members.stop), *map(slice, shape))]
        )

    def upload(self, table: np.ndarray, like: Array) -> Array:
        """A table of integers, on the device of `like`."""
        raise NotImplementedError

    def slide(self, flat: Array, width: int) -> Array:
        """A view whose row i has the `width` entries from i on."""
        raise NotImplementedError

    @abstractmethod
    def call_into(self, op: Operation, arrays: Sequence[Array], out: Array) -> None:
        """Stores the only result in an array of its type."""

    def element_name(self, dtype: Any) -> str:
        return _name_numpy_type(dtype)

    def types(self, arrays: Sequence[Array]) -> list[ArrayType]:
        return [
            ArrayType(tuple(each.shape), self.element_name(each.dtype))
            for each in arrays
        ]

    def device(self, array: Array) -> Any:
        return None

    def cast(self, array: Array, element: str) -> Array:
        return array.astype(element)

    def is_integer(self, array: Array) -> bool:
        return array.dtype.kind in "biu"

    def float_for(self, integer: Any) -> Any:
        """The dtype in which the framework's own linear algebra takes such integers."""
        return np.dtype(np.float64)

    def promote(self, *arrays: Array) -> Sequence[Array]:
        """Gives the arrays one type, where the framework's own functions would.

        Integers go straight to that type, so that no narrower one rounds them.
        """
        first = arrays[0]
        if all(x.dtype == first.dtype for x in arrays) and not self.is_integer(first):
            return arrays
        common = self.xp.result_type(
            *(self.float_for(x.dtype) if self.is_integer(x) else x for x in arrays)
        )
        return [each.astype(common, copy=False) for each in arrays]

    def is_autocasting(self) -> bool:
        return False

    def autocast(self, factor: Array) -> Array:
        """An operand of a product, in the type that the caller's context asks for."""
        return factor

    def join(self, arrays: Sequence[Array]) -> Array:
        """Along the last dimension."""
        return self.xp.concatenate(arrays, -1)

    def flatten_all(self, arrays: Sequence[Array]) -> Array:
        """All their entries, row by row, in one vector."""
        return self.join([each.ravel() for each in arrays])

    def unstack(self, array: Array) -> Sequence[Array]:
        return list(array)

    def permute(self, array: Array, order: Sequence[int]) -> Array:
        """A packed array whose dimensions are those of `array` in this order."""
        return self.xp.ascontiguousarray(array.transpose(order))

    def repeated_dimensions(self, array: Array) -> Sequence[int]:
        """Those that are known to repeat one slice, as a broadcast view's do."""
        return [at for at, stride in enumerate(array.strides) if stride == 0]

    def count_shards(self, array: Array, size: int) -> int:
        """Into how many equal parts devices may divide a dimension of this size."""
        return 1

    def is_distributed(self, arrays: Sequence[Array]) -> bool:
        """Whether `call` runs on each device's own part, and broadcasts only there."""
        return False

    def common_batch(self, op: Operation, arrays: Sequence[Array]) -> Shape:
        """Checks the operands too, while they have the shapes that the caller gave."""
        batches, _ = op.split([each.shape for each in arrays])
        op.check(*self.types(arrays))
        try:
            return tuple(self.xp.broadcast_shapes(*batches))
        except (ValueError, RuntimeError):
            shapes = ", ".join(show(each.shape) for each in arrays)
            raise ShapeError(
                f"kx.{op.name}: the batches of the shapes {shapes} do not broadcast"
            ) from None

    def align(self, op: Operation, arrays: Sequence[Array]) -> Sequence[Array]:
        """Broadcasts the batches against each other."""
        if all(each.ndim == 2 for each in arrays) and op.shares_operands:
            return arrays
        batches, cores = op.split([each.shape for each in arrays])
        shares = op.shares_operands
        own = [batch for batch in batches if batch or not shares]
        if all(batch == own[0] for batch in own):
            return arrays
        common = self.common_batch(op, arrays)
        return [
            array.reshape(core)
            if shares and _is_shared(batch, common)
            else self.xp.broadcast_to(array, (*common, *core))
            for array, batch, core in zip(arrays, batches, cores, strict=True)
        ]


def _is_shared(batch: Shape, common: Shape) -> bool:
    """One matrix serves them all, and another operand has the whole batch."""
    return not batch or (
        all(size == 1 for size in batch) and any(size != 1 for size in common)
    )


def check_devices(op: Operation, devices: Sequence[Any]) -> None:
    """Those of the operands, and then perhaps that of `out`."""
    names = [*(name for name, _ in op.operands), "out"]
    for name, device in zip(names, devices, strict=False):
        if device != devices[0]:
            raise ArgumentError(
                f"kx.{op.name}: {name} is on the device {device}, but {names[0]} is on "
                f"{devices[0]}"
            )


def refuse(array: object, name: str, wanted: str) -> ArrayTypeError:
    kind = type(array)
    module = "" if kind.__module__ == "builtins" else f"{kind.__module__}."
    return ArrayTypeError(f"{name} is a {module}{kind.__name__}, but must be {wanted}")


def refuse_mask(array: object, name: str) -> None:
    # NumPy imports its masked arrays on first use.
    if "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray):
        raise ArrayTypeError(
            f"{name} is a masked array, but Kx cannot leave entries out: give them a "
            "value with numpy.ma.filled, or drop their rows"
        )
