"""Autograd, torch.func and the checks of torch.library."""

import pytest
from torch_samples import devices, tensor, torch

import kx
from samples import (
    COLUMN_SCALES,
    F32,
    LEFT_OUT,
    SHAPES,
    SINGULAR_KINDS,
    assert_all_close,
    assert_close,
    normal,
    singular,
    with_unsound_matrices,
)


def reflectors(a):
    return [each.requires_grad_() for each in kx.geqrf(a.detach())]


def epilogue(activation):
    def call(a, b, c, scale):
        d = kx.matmul(a, b, c, 2, 3, bias=c[0, 0], activation=activation)
        return d + kx.matmul(a, b, c, 2, 3, scales=(scale, scale[0, :, :1]))

    return call


def operands(name, m, n, device, dtype=torch.float64):
    def make(*shape, seed=1):
        return tensor(*shape, seed=seed, device=device, dtype=dtype, grad=True)

    a = make(2, m, n, seed=0)
    if name.startswith("orgqr"):
        return reflectors(a)
    if name.startswith("ormqr"):
        return [*reflectors(a), make(m, m)]
    if name.startswith("solve"):
        return make(m, m), make(2, n, m) if "right" in name else a
    if name.startswith("matmul"):
        return a, make(n, 3), make(2, m, 3, seed=2), make(2, m, 3, seed=3)
    return (a, make(2, m, 2)) if name.startswith("lstsq") else (a,)


FUNCTIONS = {
    "qr": lambda a: tuple(kx.qr(a)),
    "qr-positive": lambda a: tuple(kx.qr(a, positive=True)),
    "geqrf": lambda a: tuple(kx.geqrf(a)),
    "geqrf-pivoted": lambda a: kx.geqrf(a, pivoting=True)[:2],
    "complete": lambda a: tuple(kx.qr(a, "complete", positive=True)),
    "r": lambda a: kx.qr(a, "r").R,
    "pivoted": lambda a: kx.qr(a, positive=True, pivoting=True)[:2],
    "pivoted-r": lambda a: kx.qr(a, "r", pivoting=True).R,
    "orgqr": kx.orgqr,
    "orgqr-complete": lambda h, tau: kx.orgqr(h, tau, "complete"),
    "ormqr": lambda *given: kx.ormqr(*given, transpose=True),
    "ormqr-right": lambda *given: kx.ormqr(*given, left=False, transpose=True),
    "solve": kx.solve_triangular,
    "solve-right": lambda a, b: kx.solve_triangular(a, b, False, False, True),
    "lstsq": lambda a, b: kx.lstsq(a, b).flatten()[::3],
    "lstsq-deficient": lambda a, b: kx.lstsq(a[..., :2] @ a[:, :2], b).flatten()[::3],
    **{f"matmul-{x}": epilogue(x) for x in (None, "relu", "gelu", "gelu_tanh", "silu")},
}
COMPLEX_FUNCTIONS = {
    **{name: each for name, each in FUNCTIONS.items() if "matmul" not in name},
    "matmul": epilogue(None),
    "matmul-scalars": lambda a, b, c, _: kx.matmul(a, b, c, 2 - 1j, 3j),
}


@devices
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradcheck(device, shape, name):
    inputs = operands(name, *shape, device)
    assert torch.autograd.gradcheck(
        FUNCTIONS[name], inputs, check_forward_ad=True, check_batched_grad=True
    )
    assert torch.autograd.gradgradcheck(FUNCTIONS[name], inputs, fast_mode=True)


@devices
@pytest.mark.parametrize("shape", [(4, 3), (3, 4)], ids=str)
@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_complex_gradcheck(device, shape, name):
    function = COMPLEX_FUNCTIONS[name]
    inputs = operands(name, *shape, device, torch.complex128)
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)


@devices
def test_conjugated_views(device):
    a, b = (tensor(5, 5, seed=x, device=device, dtype=torch.complex128) for x in (0, 1))
    kx.qr(a)
    for view in a.conj(), a.mH:
        assert_all_close(kx.qr(view), torch.linalg.qr(view))
        assert_close(kx.lstsq(view, b.conj())[0], torch.linalg.solve(view, b.conj()))
        for other in b, b.conj(), b.mH:
            assert_close(kx.matmul(view, other), view @ other)
            assert_close(kx.matmul(other, b, view, beta=1), other @ b + view)
        out = torch.empty_like(a).conj()
        assert_close(kx.matmul(view, b, out=out), view @ b)


@devices
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_opcheck(device, shape):
    ops = kx.torch and torch.ops.kx
    a, b = operands("lstsq", *shape, device)
    x, y, c, scale = operands("matmul", *shape, device)
    triangle = tensor(2, shape[0], shape[0], device=device, grad=True)
    for op, arguments in [
        (ops.qr, (a,)),
        (ops.qr_r, (a, True)),
        (ops.geqrf, (a,)),
        (ops.orgqr, reflectors(a)),
        (ops.ormqr, (*reflectors(a), b)),
        (ops.solve_triangular, (triangle, b, False)),
        (ops.lstsq, (a, b, True, 1e-9)),
        (ops.matmul, (x, y, [], "float64")),
        (ops.matmul, (x, y, [c, scale], "float64", False, 1, 1, "gelu")),
    ]:
        results = torch.library.opcheck(op, tuple(arguments))
        assert set(results.values()) == {"SUCCESS"}


@devices
def test_vmap_and_func(device):
    a, b = tensor(2, 3, 6, 4, device=device), tensor(3, 6, 2, seed=1, device=device)
    mapped = torch.vmap(kx.qr, in_dims=1)(a)
    assert_all_close(mapped, torch.linalg.qr(a.transpose(0, 1)))
    solve = torch.vmap(lambda a, b: kx.lstsq(a, b).solution, in_dims=(None, 0))
    assert_close(solve(a[:, 0], b), torch.linalg.pinv(a[:, 0]) @ b[:, None])
    multiply = torch.vmap(kx.matmul, in_dims=(0, None))
    assert_close(multiply(b.mT, a[:, 0]), b.mT[:, None] @ a[:, 0])

    def hessian(qr):
        loss = torch.func.hessian(lambda a: qr(a)[0].sin().sum() + qr(a)[1].cos().sum())
        return torch.vmap(loss)(a[0])

    assert_close(hessian(kx.qr), hessian(torch.linalg.qr))


@pytest.mark.parametrize("kind", SINGULAR_KINDS)
def test_a_singular_r_has_the_gradient_of_its_gram_matrix(kind):
    a, weights = torch.tensor(singular(kind), requires_grad=True), tensor(4, 4)
    r = kx.qr(a, "r").R
    losses = [(x.mT @ x * weights).sum() for x in (r, a)]
    assert_all_close(*(torch.autograd.grad(loss, a) for loss in losses))


@devices
def test_the_scale_of_a_column_plays_no_part_in_the_derivative_of_r(device):
    a = torch.tensor(normal(20, 3), device=device)
    for scales in torch.tensor(COLUMN_SCALES, device=device):
        scaled = (a * scales).float().requires_grad_()
        kx.qr(scaled, "r").R.diagonal().abs().log().sum().backward()
        assert_close(scaled.grad * scales, torch.linalg.pinv(a).mT, F32)


@devices
@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_matrix_that_the_loss_leaves_out(device, name):
    function, b = LEFT_OUT[name], tensor(3, 2, seed=1, device=device)
    a = torch.tensor(with_unsound_matrices(), device=device)

    def loss(shared, a, count):
        return function(a + shared[0], b + shared[1])[:count].sin().sum()

    shared, slope = a.new_zeros(2), torch.func.grad(loss)
    # A singular R has a first derivative, but no second one.
    curvatures = [torch.func.jacfwd(slope), torch.func.jacrev(slope)] * (name != "r")
    for derivative in slope, *curvatures:
        assert_close(derivative(shared, a, 2), derivative(shared, a[:2], 2))
    assert slope(shared, a, len(a))[0].isnan()


@devices
def test_a_shared_matrix_is_factored_once(device):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments=(), options=None):
            if op.namespace == "kx":
                counts.append(arguments[0].shape[:-2].numel())
            return op(*arguments, **options or {})

    def solve(a, b):
        return kx.lstsq(a, b).solution

    a, b = tensor(6, 3, device=device, grad=True), tensor(5, 4, 6, 2, device=device)
    expected = torch.linalg.pinv(a) @ b
    slope = torch.autograd.grad(expected.sin().sum(), a)
    mapped = torch.vmap(solve, (None, 0))
    for function in solve, mapped, torch.vmap(mapped, (None, 0)):
        counts = []
        with Record():
            x = function(a, b)
            assert_all_close(torch.autograd.grad(x.sin().sum(), a), slope)
        assert_close(x, expected)
        assert counts == [1, 1]


def test_gradients_of_16_bits_and_of_lists():
    a = tensor(6, 4, dtype=torch.bfloat16, grad=True)
    (gradient,) = torch.autograd.grad(kx.qr([a, a])[1].Q.sum(), a)
    exact = a.double()
    (expected,) = torch.autograd.grad(torch.linalg.qr(exact).Q.sum(), exact)
    assert gradient.dtype == a.dtype
    assert_close(gradient, expected, 2.0**-7, 2)
