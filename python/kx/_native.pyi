"""The extension: compiled programs, and calls of them.

An exported array is a DLPack capsule, or an object whose type has DLPack's C exchange
interface.
"""

from collections.abc import Callable
from typing import Any

VERSION: str
CPU: int  # In the place of a GPU's ordinal.

class Plan:
    """A program, with the means to allocate its results and its workspace.

    It serves inputs of one layout. The program is compiled once for each text and chip,
    with the GIL released.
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
    """`Plan.run` in two steps, for a stream of the caller's choice."""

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
def count_programs() -> tuple[int, int]: ...
def add_cublaslt_folder(folder: str, /) -> None: ...
def xla_handlers() -> dict[str, Any]: ...
