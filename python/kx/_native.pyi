"""The extension: compiled programs, and calls of them.

An exported array is a DLPack capsule, or an object whose type has DLPack's C exchange
interface.
"""

from collections.abc import Callable, Sequence
from typing import Any

VERSION: str
CPU: int  # In the place of a GPU's ordinal.
DYNAMIC: int  # In the place of a size.
# By NumPy's name: Kx's, the bytes, whether it is a float, the type computed in, and the
# type of a complex number's parts.
ELEMENTS: dict[str, tuple[str, int, bool, str, str]]

class Plan:
    """A program, with the means to allocate its results and its workspace.

    It serves inputs of one layout. A call narrows the source to their class of sizes,
    for the chip that its stream sees, and compiles that with the GIL released unless it
    is loaded.
    """

    def __init__(
        self,
        source: str,
        gpu: int,
        allocators: tuple[Callable[[], Any], ...],
        byte_allocator: Callable[[int], Callable[[], Any]],
        export: Callable[[Any], Any] | None,
        stream: Callable[[int], int],
    ) -> None: ...
    def run(
        self,
        inputs: tuple[Any, ...],
        scalars: tuple[float, ...],
        outputs: list[Any] | None,
    ) -> list[Any]:
        """The inputs are exported, and the outputs are not."""

class Call:
    """`Plan.run` in two steps, for any stream with the current one's chip."""

    def __init__(
        self,
        plan: Plan,
        inputs: tuple[Any, ...],
        scalars: tuple[float, ...],
        outputs: list[Any] | None,
    ) -> None: ...
    def launch(self, stream: int, /) -> None: ...

def describe(exported: tuple[Any, ...], /) -> bytes:
    """Differs if any array's type, device, sizes or strides do."""

def overlap(first: Any, second: Any, /) -> bool: ...
def describe_chip(gpu: int, stream: int, /) -> str:
    """With the limits that hold in the stream's context."""

def describe_recipe(ops: str, /) -> list[tuple[str, str, str, bool, bool]]:
    """The fields of each KxArraySpec."""

def write(
    ops: str, options: str, inputs: Sequence[tuple[Sequence[int] | None, str]], /
) -> str:
    """The program of a KxRecipe. A scalar has no shape."""

def narrow(source: str, sizes: Sequence[tuple[int, int]], chip: str, /) -> str:
    """The text that a call compiles, given the last two sizes of each input."""

def compile(source: str, chip: str) -> None: ...
def set_program_capacity(count: int, /) -> None:
    """Beyond so many programs, the least recently used are unloaded."""

def count_programs() -> tuple[int, int]: ...
def add_cublaslt_folder(folder: str, /) -> None: ...
def xla_handlers() -> dict[str, Any]: ...
