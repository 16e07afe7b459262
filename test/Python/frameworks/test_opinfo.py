"""The samples and gradient checks that PyTorch tests its own functions with."""

import functools

import pytest
from torch_samples import devices, find_op_info, torch

import kx
from samples import assert_all_close

# For each OpInfo, Kx's function with its signature.
FUNCTIONS = {
    "linalg.qr": lambda a: kx.torch.qr(a),
    "linalg.qr:r": lambda a, mode: kx.torch.qr(a, mode).R,
    "geqrf": kx.geqrf,
    "linalg.householder_product": kx.orgqr,
    "ormqr": kx.ormqr,
    "linalg.solve_triangular": kx.solve_triangular,
    "linalg.lstsq": lambda a, b: kx.lstsq(a, b).solution,
    "matmul": kx.matmul,
    "baddbmm": lambda c, a, b, **scalars: kx.matmul(a, b, c, **scalars),
}
# Which of PyTorch's results those give, if not all.
COMPARED = {"linalg.qr:r": slice(1, 2), "linalg.lstsq": slice(1)}


dtypes = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


def list_samples(name, device, dtype):
    """The tensors and options of each, less those that differ only in their values."""
    torch.manual_seed(0)
    samples = {}
    for sample in find_op_info(name).sample_inputs(device, dtype):
        tensors = [sample.input, *sample.args]
        options = {key: x for key, x in sample.kwargs.items() if key != "driver"}
        options |= {"mode": "r"} if name.endswith(":r") else {}
        label = f"{[tuple(each.shape) for each in tensors]}, {options}"
        samples[label] = tensors, options
    assert samples
    return samples


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


@devices
@dtypes
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values(device, dtype, name):
    for label, (tensors, options) in list_samples(name, device, dtype).items():
        print(label)
        expected = find_op_info(name).op(*(x.cpu() for x in tensors), **options)
        expected = as_tuple(expected)[COMPARED.get(name, slice(None))]
        for given in tensors, [torch.stack([x, x], -1)[..., 0] for x in tensors]:
            results = as_tuple(FUNCTIONS[name](*given, **options))
            assert {each.device for each in results} == {tensors[0].device}
            assert_all_close(results, expected)


@devices
@dtypes
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients(device, dtype, name):
    samples = list(list_samples(name, device, dtype).items())
    # Every fifth of a long list, which cycles through its options in powers of two.
    for label, (tensors, options) in samples[:: 5 if len(samples) > 100 else 1]:
        print(label)
        function = functools.partial(FUNCTIONS[name], **options)
        inputs = [each.requires_grad_() for each in tensors]
        assert torch.autograd.gradcheck(
            function,
            inputs,
            check_forward_ad=True,
            check_batched_grad=True,
            check_batched_forward_grad=True,
            fast_mode=True,
        )
        assert torch.autograd.gradgradcheck(
            function,
            inputs,
            check_fwd_over_rev=True,
            check_batched_grad=True,
            fast_mode=True,
        )
