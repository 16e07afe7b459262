"""eigh and svd in PyTorch: OpInfo's samples, derivatives, and install()."""

import contextlib

import pytest
from torch_samples import devices, find_op_info, tensor, torch

import kx
from samples import assert_all_close, assert_close

NAMES = "eigh", "eigvalsh", "svd", "svdvals"
names = pytest.mark.parametrize("name", NAMES)
dtypes = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


@contextlib.contextmanager
def installed():
    kx.torch.install(cpu=True)
    try:
        yield
    finally:
        kx.torch.uninstall()


def list_samples(name, device, dtype):
    """OpInfo's matrix and options, for each shape and option."""
    torch.manual_seed(0)
    samples = find_op_info(f"linalg.{name}").sample_inputs(device, dtype)
    return list(
        {f"{x.input.shape} {x.kwargs}": (x.input, x.kwargs) for x in samples}.values()
    )


def find_invariants(linalg, name, a, **options):
    """What does not depend on the vectors' phases."""
    results = getattr(linalg, name)(a + a.mH if "eig" in name else a, **options)
    if name == "eigh":
        w, v = results
        return w, v[..., None, :] * v.conj()[..., None, :, :]
    if name == "svd":
        (u, s, vh), count = results, min(a.shape[-2:])
        return s, u[..., None, :count] * vh.mT[..., None, :, :count]
    return (results,)


def describe(results):
    results = results if isinstance(results, tuple) else [results]
    return [
        (x.dtype, x.shape, x.squeeze().stride() if x.numel() else None) for x in results
    ]


@devices
@dtypes
@names
def test_values(device, dtype, name):
    for a, options in list_samples(name, device, dtype):
        expected = find_invariants(torch.linalg, name, a.cpu(), **options)
        assert_all_close(find_invariants(kx, name, a, **options), expected, units=1024)


@devices
@dtypes
@names
def test_gradients(device, dtype, name):
    samples = [x for x in list_samples(name, device, dtype) if x[0].numel()]
    for a, options in samples[:: len(samples) // 7 + 1]:

        def function(a, options=options):
            return find_invariants(kx, name, a, **options)

        inputs = [a.requires_grad_()]
        assert torch.autograd.gradcheck(
            function,
            inputs,
            check_forward_ad=True,
            check_batched_grad=True,
            # PyTorch itself fails that check for the conjugate in a + a^H.
            check_batched_forward_grad=not (dtype.is_complex and "eig" in name),
            fast_mode=True,
        )
        assert torch.autograd.gradgradcheck(
            function, inputs, check_fwd_over_rev=True, fast_mode=True
        )


@devices
@names
def test_a_gradient_is_pytorchs(device, name):
    a = tensor(2, 4, 4 if "eig" in name else 6, device=device, dtype=torch.complex128)

    def find_gradient(linalg):
        def loss(a):
            results = getattr(linalg, name)(a)
            results = results if isinstance(results, tuple) else [results]
            return sum((x[:, :4].abs() ** 3).sum() for x in results)

        return torch.func.grad(loss)(a)

    assert_close(find_gradient(kx), find_gradient(torch.linalg), units=4096)


@devices
def test_only_what_a_loss_uses_needs_a_derivative(device):
    values = [[1, 1, 3], [0, 2, 3], [1, 2, torch.nan]]
    a = torch.diag_embed(torch.tensor(values, device=device)).requires_grad_()
    (w, v), (u, s, _) = kx.eigh(a), kx.svd(a)

    def has_gradient(loss):
        (gradient,) = torch.autograd.grad(loss, a, retain_graph=True)
        return gradient.isfinite().all(-1).all(-1).tolist()

    assert has_gradient(w[:2].sum() + s[:2].sum()) == [True, True, True]
    assert has_gradient(v[0, :, 2].sum() + u[1, :, :2].sum()) == [True, True, True]
    assert has_gradient(v[:2].sum()) == [False, True, True]
    assert has_gradient(kx.svd(a[:, :, 1:]).U[0, :, 2].sum()) == [False, True, True]
    assert has_gradient(u[1].sum() + w.sum()) == [True, False, False]


@devices
def test_compiled_and_mapped(device):
    def model(a):
        w, v = kx.eigh(a.mT @ a)
        return kx.svd(a, False).U @ v * (w + kx.svdvals(a))[..., None, :]

    a = tensor(2, 5, 3, device=device)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    for transformed in torch.vmap(model), compiled:
        assert_close(transformed(a), model(a), units=1024)


@dtypes
@names
def test_installed_values_and_layouts(dtype, name, monkeypatch):
    ran, run = [], kx.torch.TORCH.run
    monkeypatch.setattr(
        kx.torch.TORCH, "run", lambda *x, **y: ran.append(x[0].name) or run(*x, **y)
    )

    def call(a, options):
        function = getattr(torch.linalg, name)
        results = function(a, **options)
        is_tuple = isinstance(results, tuple)
        outs = [x.new_empty(0) for x in (results if is_tuple else [results])]
        written = function(a, **options, out=tuple(outs) if is_tuple else outs[0])
        # An older PyTorch keeps the `out=` forms, and so its own choice of vectors.
        if hasattr(torch.library, "get_kernel"):
            assert_all_close(outs, results if is_tuple else [results], units=1024)
        invariants = find_invariants(torch.linalg, name, a, **options)
        return describe(results) + describe(written), invariants

    for a, options in list_samples(name, "cpu", dtype):
        layouts, expected = call(a, options)
        with installed():
            own, invariants = call(a, options)
        assert own == layouts
        assert_all_close(invariants, expected, units=1024)
    assert set(ran) == {name}


def test_installed_errors_are_pytorchs():
    a, linalg = tensor(2, 3, 3), torch.linalg
    mistakes = [
        lambda: linalg.eigh(a[:, :2]),
        lambda: linalg.eigh(a, "X"),
        lambda: linalg.eigvalsh(a.long()),
        lambda: linalg.eigh(a * torch.nan),
        lambda: linalg.svd(a[0, 0]),
        lambda: linalg.svd(a, driver="gesvd"),
        lambda: linalg.svdvals(a * torch.nan),
    ]

    def find_error(call):
        with pytest.raises((RuntimeError, NotImplementedError)) as caught:
            call()
        return caught.type, str(caught.value).splitlines()[0]

    originals = list(map(find_error, mistakes))
    with installed():
        assert list(map(find_error, mistakes)) == originals


def test_installed_functions_that_are_built_on_these():
    a, linalg = tensor(2, 6, 4, grad=True), torch.linalg

    def model():
        loss = linalg.matrix_norm(a, "nuc") + linalg.eigvalsh(a.mT @ a).log().sum()
        gradient = torch.autograd.grad(loss.sum(), a)
        return *gradient, linalg.pinv(a), linalg.cond(a), linalg.matrix_rank(a)

    expected = model()
    with installed():
        assert_all_close(model(), expected, units=1024)
