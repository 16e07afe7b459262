"""Which framework an array belongs to, and calls of it with one operand."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any, TypeGuard

import numpy as np

from kx._frameworks.base import Array, Framework
from kx._frameworks.lists import call_on_each
from kx._frameworks.numpy import NUMPY
from kx._programs.operation import Operation


def framework_of(array: object) -> Framework:
    """Imports Kx's part for a framework when it first meets one of its arrays."""
    # torch.compile traces this, so it keeps no state, and asks for a tensor first.
    # In an older PyTorch it sees only a tensor's plainest attributes.
    if hasattr(array, "__torch_function__") or hasattr(array, "is_cuda"):
        import kx._frameworks.torch.framework as torch_part

        return torch_part.TORCH
    if isinstance(array, np.ndarray | np.generic):
        return NUMPY
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        from kx._frameworks.jax.framework import JAX

        return JAX
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        from kx._frameworks.cupy import CUPY

        return CUPY
    return NUMPY


def lists_problems(given: object) -> TypeGuard[Sequence[Any]]:
    """A list of rows is one array, and a list of matrices is a list of problems."""
    if not isinstance(given, (list, tuple)):
        return False
    return not given or getattr(given[0], "ndim", 0) >= 2


def call_anew(
    framework: Framework, options: Hashable, op: Operation, a: Array
) -> Sequence[Array]:
    """A call that the framework could not `repeat` for these `options`."""
    results = framework.call(op, framework.promote(framework.accept(a, "a")))
    framework.remember(options, (a,), op)
    return results


def call_on_list(op: Operation, given: Sequence[Array]) -> list[Sequence[Array]]:
    if not given:
        return []
    framework = framework_of(given[0])
    return call_on_each(framework, op, framework.accept_each(given, "a"))
