"""The extension: compiled programs, and calls of them.

An array is a DLPack capsule, or an object whose type has DLPack's C exchange
interface.
"""

from typing import Any

VERSION: str
CPU: int  # In the place of a GPU's ordinal.

class Program:
    """Compiled once for each text and chip, with the GIL released."""

    def __init__(self, source: str, gpu: int, /) -> None: ...
    @property
    def explanation(self) -> str: ...

class Call:
    """The operands are the input arrays, the floats, and the output arrays."""

    def __init__(self, program: Program, operands: tuple[Any, ...], /) -> None: ...
    @property
    def workspace_bytes(self) -> int: ...
    def launch(self, stream: int, workspace: Any | None) -> None: ...

def overlap(first: Any, second: Any, /) -> bool: ...
def count_programs() -> tuple[int, int]: ...
def add_cublaslt_folder(folder: str, /) -> None: ...
def xla_handlers() -> dict[str, Any]: ...
