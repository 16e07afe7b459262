"""Chooses the program that serves a call's shapes.

The batch is never compiled in. The sizes of the matrices are, on a GPU, for the
first few that an operation meets; all later ones share one general program. So the
number of programs in memory has a bound, however long the process runs.
"""

import os
import threading
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from kx import _native
from kx._errors import ArgumentError
from kx._operation import ArrayType, Operation

# Over all operations, types and options.
_MAX_SPECIALIZED = 256

_lock = threading.Lock()
_specialized: dict[str, set[Hashable]] = {}


def _read_limit() -> int:
    text = os.environ.get("KX_SPECIALIZE") or "8"
    if not text.isdecimal():
        raise ArgumentError(f"KX_SPECIALIZE is {text!r}, but must be 0 or more")
    return int(text)


def _admit(general: str, sizes: Hashable) -> bool:
    with _lock:
        known = _specialized.setdefault(general, set())
        total = sum(map(len, _specialized.values()))
        if len(known) < _read_limit() and total < _MAX_SPECIALIZED:
            known.add(sizes)
        return sizes in known


def choose_source(op: Operation, inputs: Sequence[ArrayType], on_gpu: bool) -> str:
    """The text of a program with one batch dimension, for inputs that are checked."""
    batches, cores = op.split([each.shape for each in inputs])

    def write(is_general: bool) -> str:
        types = []
        for at, each in enumerate(inputs):
            batch = [None] if batches[at] or not op.shares_operands else []
            core = [
                None if is_general and not op.is_repeated(at, size) else size
                for size in cores[at]
            ]
            types.append(ArrayType([*batch, *core], each.element))
        return op.source(types)

    general = write(is_general=True)
    is_plain = all(type(size) is int and size > 0 for core in cores for size in core)
    if on_gpu and is_plain and _admit(general, tuple(cores)):
        return write(is_general=False)
    return general


class CacheInfo(NamedTuple):
    """The programs in this process's memory, by where they came from."""

    compiled: int
    loaded: int


def cache_info() -> CacheInfo:
    """Counts the programs that this process has compiled, and has read from disk."""
    return CacheInfo(*_native.count_programs())
