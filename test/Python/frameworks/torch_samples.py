"""What the tests of PyTorch share."""

import pytest

from samples import conditioned

torch = pytest.importorskip("torch")

devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)


def tensor(*shape, seed=0, device="cpu", dtype=torch.float64, grad=False):
    values = conditioned(*shape, seed=seed)
    if dtype.is_complex:
        values = values + 0.3j * conditioned(*shape, seed=seed + 100)
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=grad)
