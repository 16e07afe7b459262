"""With KX_LOG=1, a line on the standard error for each new kind of call."""

import os
import sys
from collections.abc import Sequence

from kx._programs.operation import ArrayType

_said: set[str] = set()


def log_call(name: str, types: Sequence[ArrayType], device: object, who: str) -> None:
    """`who` runs the call, and why."""
    if os.environ.get("KX_LOG", "") in ("", "0"):
        return
    operands = ", ".join(f"{each.element}{list(each.shape)}" for each in types)
    line = f"kx: {name}({operands}) on {device}: {who}"
    if line not in _said:
        _said.add(line)
        print(line, file=sys.stderr, flush=True)
