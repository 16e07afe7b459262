"""What the tests of PyTorch share."""

import functools
import importlib.util
import sys
import types
import unittest

import pytest

from samples import conditioned

torch = pytest.importorskip("torch")

# The oldest PyTorch cannot trace the class of the results of lstsq.
TRACES_LSTSQ = torch.__version__ >= "2.7"

devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)


def tensor(*shape, seed=0, device="cpu", dtype=torch.float64, grad=False):
    values = conditioned(*shape, seed=seed)
    if dtype.is_complex:
        values = values + 0.3j * conditioned(*shape, seed=seed + 100)
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=grad)


@functools.cache
def find_op_info(name):
    # PyTorch's test case derives from this package's. The samples use none of it.
    if "expecttest" not in sys.modules and not importlib.util.find_spec("expecttest"):
        sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)
    from torch.testing._internal.common_methods_invocations import op_db

    return next(each for each in op_db if each.name == name.partition(":")[0])
