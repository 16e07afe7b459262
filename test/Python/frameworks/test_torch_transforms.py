"""Every function under every pair of PyTorch's transforms."""

import functools
import itertools

import pytest
import transform_samples as plain
from torch_samples import TRACES_LSTSQ, devices, torch
from transform_samples import DIRECTION, ERROR, POINT, SHIFTS

from samples import assert_close


def like(x, values):
    return torch.as_tensor(values, device=x.device)


def vmap(f):
    return lambda x: torch.vmap(f)(x + like(x, SHIFTS))


def jvp(f):
    return lambda x: torch.func.jvp(f, (x,), (like(x, DIRECTION),))[1]


def weigh(y):
    return (y.flatten() * torch.linspace(1, 2, y.numel(), dtype=y.dtype).to(y)).sum()


def grad(f):
    return torch.func.grad(lambda x: weigh(f(x)))


def backward(f):
    def gradient(x):
        x = x if x.requires_grad else x.clone().requires_grad_()
        return torch.autograd.grad(weigh(f(x)), x, create_graph=True)[0]

    return torch.enable_grad()(gradient)


def dual(f):
    def tangent(x):
        ad = torch.autograd.forward_ad
        with ad.dual_level():
            return ad.unpack_dual(f(ad.make_dual(x, like(x, DIRECTION)))).tangent

    return tangent


def vectorized(strategy, f):
    return lambda x: torch.autograd.functional.jacobian(
        f, x, strategy == "reverse-mode", vectorize=True, strategy=strategy
    )


def checkpoint(f):
    from torch.utils.checkpoint import checkpoint

    return lambda x: checkpoint(f, x, use_reentrant=False)


def compile(f):
    return torch.compile(f, backend="aot_eager", fullgraph=True)


TRANSFORMS = {
    "vmap": (vmap, plain.mapped),
    "jvp": (jvp, plain.pushed_forward),
    "grad": (grad, plain.pulled_back),
    "backward": (backward, plain.pulled_back),
    "dual": (dual, plain.pushed_forward),
    "rows": (functools.partial(vectorized, "reverse-mode"), plain.jacobian),
    "columns": (functools.partial(vectorized, "forward-mode"), plain.jacobian),
    "checkpoint": (checkpoint, plain.unchanged),
    "functionalize": (torch.func.functionalize, plain.unchanged),
    "compile": (compile, plain.unchanged),
}
_AUTOGRAD = {"backward", "dual", "rows", "columns", "checkpoint"}
_FORWARD = {"jvp", "dual", "columns"}
# For each transform, those that PyTorch cannot run inside it, even on its own ops.
UNSUPPORTED = {
    "vmap": {*_AUTOGRAD, "compile"},
    "jvp": {*_AUTOGRAD, "compile"},
    "grad": {"rows", "columns", "checkpoint", "compile"},
    "dual": {*_FORWARD, "rows", "checkpoint"},
    "columns": {*_FORWARD, "rows", "checkpoint"},
    "checkpoint": {"grad"},
    "functionalize": {*_AUTOGRAD, "functionalize", "compile"},
    "compile": {"backward", "rows", "columns", "functionalize"},
}
PAIRS = [
    (outer, inner)
    for outer, inner in itertools.product(TRANSFORMS, repeat=2)
    if inner not in UNSUPPORTED.get(outer, ())
]


@functools.cache
def make_function(device):
    """One for all tests, which then share what is compiled of it."""
    convert = functools.partial(torch.tensor, device=device)
    return plain.with_kx(torch, convert, torch.detach)


@devices
@pytest.mark.parametrize(("outer", "inner"), PAIRS)
def test_pair(device, outer, inner):
    if "compile" in (outer, inner) and not TRACES_LSTSQ:
        pytest.skip("this PyTorch cannot trace lstsq")
    if inner == "compile" and outer in _FORWARD and torch.__version__ >= "2.12":
        pytest.skip("a newer PyTorch compiles nothing for a dual tensor")
    function, reference = make_function(device), plain.with_numpy
    for transform, meaning in TRANSFORMS[inner], TRANSFORMS[outer]:
        function, reference = transform(function), meaning(reference)
    result = function(torch.tensor(POINT, device=device))
    assert_close(result, reference(POINT), ERROR, 1)
