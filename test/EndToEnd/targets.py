"""Where a test runs: a device, with the options that change the code for it."""

import functools
import os
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest

from kxtest.program import Program


@dataclass(frozen=True)
class Target:
    device: str
    chip: str | None = None
    gemm: str = "auto"

    def __str__(self):
        return "-".join(filter(None, (self.device, self.chip, self.gemm)))

    def compile(self, text, **options):
        return _compile(text, self.device, chip=self.chip, gemm=self.gemm, **options)

    @property
    def flags(self):
        chip = ["--chip", self.chip] if self.chip else []
        return ["--device", self.device, "--gemm", self.gemm, *chip]


_compile = functools.lru_cache(maxsize=16)(Program)

CPU = Target("cpu")
# The reference loops, under the schedules that a GPU would get.
CPU_AS_HOPPER = Target("cpu", "sm_90a")
EMULATED_HOPPER = Target("emulate", "sm_90a", "generated")
EMULATED_AMPERE = Target("emulate", "sm_80", "generated")
CUDA = Target("cuda")
CUDA_GENERATED = Target("cuda", gemm="generated")
CUDA_CUBLASLT = Target("cuda", gemm="cublaslt")
CUDA_AS_AMPERE = Target("cuda", "sm_80", "generated")

DEVICES = (CPU, EMULATED_HOPPER, CUDA)
GPU_BACK_ENDS = (CUDA_GENERATED, CUDA_CUBLASLT)


def _name(value):
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)


def case(target, *values):
    """The parameters of one test, marked if it needs a GPU."""
    marks = [pytest.mark.gpu] if target.device == "cuda" else []
    name = "-".join(map(_name, (target, *values)))
    return pytest.param(target, *values, marks=marks, id=name)


def on(*targets):
    return pytest.mark.parametrize("target", [case(target) for target in targets])


def assert_same_bits(first, second):
    for x, y in zip(first, second, strict=True):
        bits = f"V{x.itemsize}" if x.dtype.kind == "c" else f"u{x.itemsize}"
        np.testing.assert_array_equal(x.view(bits), y.view(bits), strict=True)


def run(program, *inputs):
    """Runs twice, the emulator once in each thread order, and returns the results.

    They must be the same bits, and the inputs must be left as they were.
    """
    originals = [each.copy() for each in inputs]
    results = []
    for order in ("forward", "reverse"):
        with mock.patch.dict(os.environ, KX_EMULATE_ORDER=order):
            results.append(program(*inputs))
        assert_same_bits(inputs, originals)
    assert_same_bits(*results)
    return results[0]


def padded(array):
    """A blank with odd strides, whose first element is aligned only to itself."""
    *batch, rows, columns = array.shape
    shape = (*batch, (rows + 2) | 1, (columns + 2) | 1)
    return np.full(shape, np.nan, array.dtype)[..., 1 : rows + 1, 2 : columns + 2]


def _stepped(array):
    shape = [2 * size for size in array.shape]
    return np.full(shape, np.nan, array.dtype)[(slice(None, None, 2),) * array.ndim]


def _transposed(array):
    return np.full(array.mT.shape, np.nan, array.dtype).mT


def strided_copies(array):
    """Views that equal `array`, of buffers that are NaN everywhere else."""
    for make in (padded, _stepped, _transposed):
        view = make(array)
        view[...] = array
        yield view


def assert_surroundings_untouched(view):
    assert np.isnan(view.base).sum() == view.base.size - view.size
