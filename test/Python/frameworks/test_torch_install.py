"""After kx.torch.install(), PyTorch's functions differ only in who runs them."""

import contextlib
import functools

import pytest
from torch_samples import devices, find_op_info, tensor, torch

import kx
from samples import assert_all_close, assert_close

ROUTED = [
    "linalg.qr",
    "geqrf",
    "linalg.householder_product",
    "ormqr",
    "linalg.solve_triangular",
    "linalg.lstsq",
]
routed = pytest.mark.parametrize("name", ROUTED)
HAS_OUT_FORMS = hasattr(torch.library, "get_kernel")


@pytest.fixture
def installed(device, monkeypatch):
    """A context, which gives the list of the operations that Kx runs in it."""
    calls, run = [], kx.torch.TORCH.run

    def count(op, *arguments, **options):
        calls.append(op.name)
        return run(op, *arguments, **options)

    @contextlib.contextmanager
    def context():
        calls.clear()
        kx.torch.install(cpu=device == "cpu")
        try:
            yield calls
        finally:
            kx.torch.uninstall()

    monkeypatch.setattr(kx.torch.TORCH, "run", count)
    return context


def list_calls(name, device, dtype):
    """Of OpInfo's samples, one for each shape and option."""
    torch.manual_seed(0)
    info, calls = find_op_info(name), {}
    for each in info.sample_inputs(device, dtype):
        tensors = [each.input, *each.args]
        key = f"{[x.shape for x in tensors]} {each.kwargs}"
        calls[key] = functools.partial(info.op, *tensors, **each.kwargs)
    return list(calls.values())


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


def describe(results):
    """A stride counts only where there is a step to take."""
    return [
        (x.dtype, x.shape, x.squeeze().stride() if x.numel() else None)
        for x in as_list(results)
    ]


@devices
@routed
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_values_and_layouts(device, installed, name, dtype):
    calls = list_calls(name, device, dtype)
    originals = [call() for call in calls]
    with installed() as ran:
        for call, original in zip(calls, originals, strict=True):
            results = call()
            assert type(results) is type(original)
            assert describe(results) == describe(original), call
            assert_all_close(as_list(results), as_list(original), units=1024)
    assert ran


@devices
@routed
@pytest.mark.parametrize("fill", ["empty", "strided"])
def test_out(device, installed, name, fill):
    def call_into(call, like):
        outs = [
            x.new_empty(0) if fill == "empty" else x.new_empty(*x.shape, 2)[..., 0]
            for x in as_list(like)
        ]
        returned = as_list(call(out=tuple(outs) if len(outs) > 1 else outs[0]))
        assert all(x is y for x, y in zip(returned, outs, strict=True))
        return tuple(outs)

    calls = list_calls(name, device, torch.float64)
    originals = [call_into(call, call()) for call in calls]
    with installed() as ran:
        for call, original in zip(calls, originals, strict=True):
            outs = call_into(call, original)
            assert_all_close(outs, original, units=1024)
            assert describe(outs) == describe(original) or name == "linalg.lstsq", call
    assert bool(ran) == HAS_OUT_FORMS


@devices
@pytest.mark.parametrize("name", [each for each in ROUTED if each != "geqrf"])
def test_gradients(device, installed, name):
    calls = [x for x in list_calls(name, device, torch.float64) if x.args[0].numel()]
    calls = [x for x in calls if x.keywords.get("driver", "gels") == "gels"]
    with installed() as ran:
        for call in calls[:: len(calls) // 6 + 1]:

            def function(*tensors, call=call):
                results = as_list(call.func(*tensors, **call.keywords))
                return tuple(results[: 2 if name == "linalg.qr" else 1])

            inputs = [each.requires_grad_() for each in call.args]
            assert torch.autograd.gradcheck(
                function,
                inputs,
                check_forward_ad=find_op_info(name).supports_forward_ad,
                check_batched_grad=True,
                fast_mode=True,
            )
            assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)
    assert ("qr_gradient" in ran) == (name == "linalg.qr" and HAS_OUT_FORMS)


def list_mistakes(device):
    a, linalg = tensor(2, 5, 3, device=device), torch.linalg
    h, tau = torch.geqrf(a)
    solve = functools.partial(linalg.solve_triangular, upper=True)
    return [
        lambda: linalg.qr(a[0, 0]),
        lambda: linalg.qr(a, "raw"),
        lambda: linalg.qr(a.long()),
        lambda: linalg.qr(a.to_sparse()),
        lambda: linalg.qr(torch.nested.as_nested_tensor(a)),
        lambda: linalg.qr(a, out=(a.float(), a.float())),
        lambda: linalg.qr(a.clone().requires_grad_(), "r").R.sum().backward(),
        lambda: linalg.qr(a.clone().requires_grad_(), "complete").R.sum().backward(),
        lambda: torch.geqrf(a[0, 0]),
        lambda: linalg.householder_product(h.mT, tau),
        lambda: linalg.householder_product(h, tau[0]),
        lambda: linalg.householder_product(h, tau.float()),
        lambda: torch.ormqr(h, tau, a.mT),
        lambda: torch.ormqr(h, tau, a[0]),
        lambda: solve(a, a),
        lambda: solve(a[:, :3], a[0, 0]),
        lambda: solve(a[:, :3], tensor(3, 3, 1, device=device)),
        lambda: linalg.lstsq(a, a.mT, driver="gels"),
        lambda: linalg.lstsq(a, a, driver="other"),
        lambda: linalg.lstsq(a * a.new_tensor([1, 0, 1]), a, driver="gels"),
    ]


@devices
def test_errors_are_pytorchs(device, installed):
    def find_outcome(call):
        try:
            return describe(call())
        except RuntimeError as error:
            # The later lines may list the kernels that are registered.
            return type(error), str(error).splitlines()[0]

    mistakes = list_mistakes(device)
    originals = list(map(find_outcome, mistakes))
    assert sum(isinstance(each, tuple) for each in originals) >= len(mistakes) - 1
    with installed():
        assert list(map(find_outcome, mistakes)) == originals


@devices
def test_gels_truncates_no_rank(device, installed):
    a = torch.tensor([[1, 1], [0, 1e-18], [0, 0]], dtype=torch.float64, device=device)
    with installed() as ran:
        x = torch.linalg.lstsq(a, a.new_tensor([0, 1, 0]), 0.5, driver="gels").solution
    assert_close(x, [-1e18, 1e18])
    assert ran == ["lstsq"]


@devices
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_floats_of_16_bits(device, installed, dtype):
    def model(a, b):
        h, tau = torch.geqrf(a)
        return [
            *torch.linalg.qr(a),
            torch.linalg.householder_product(h, tau),
            torch.ormqr(h, tau, b),
            torch.linalg.solve_triangular(a[:3], b[:3], upper=True),
            torch.linalg.lstsq(a, b, driver="gels").solution,
            torch.linalg.qr(a[:0]).R,
        ]

    a, b = (tensor(6, 3, seed=x, device=device, dtype=dtype) for x in (0, 1))
    expected = model(a.double(), b.double())
    with installed():
        results = model(a, b)
    assert {each.dtype for each in results} == {dtype}
    assert_all_close(results, expected, eps=torch.finfo(dtype).eps, units=4)


@devices
def test_views_transforms_and_libraries(device, installed):
    def solve(a, b):
        return torch.linalg.solve_triangular(a, b, upper=False)

    def model(a, b):
        q, r = torch.linalg.qr(a)
        return solve(r.mH, q.mH @ b).abs().sum()

    a, b = (
        tensor(2, 5, 5, seed=x, device=device, dtype=torch.complex128) for x in (0, 1)
    )
    programs = [
        lambda: solve(a.mH, b.conj()),
        lambda: solve(a[0].conj().imag + 3 * a[0].real, b.conj().imag),
        lambda: torch.vmap(torch.func.grad(model))(a, b),
        lambda: torch.compile(model, backend="aot_eager", fullgraph=True)(a, b),
        lambda: torch.svd_lowrank(a[0].real, q=5)[1],
    ]
    for program in programs:
        original = program()
        with installed() as ran:
            assert_close(program(), original, units=1024)
        assert ran
        ran.clear()
        assert_close(program(), original, units=1024)
        assert not ran


@devices
def test_results_may_be_changed_in_place(device, installed):
    a = tensor(5, 3, device=device, grad=True)
    with installed():
        with torch.no_grad():
            plain = torch.linalg.qr(a).Q
        results = [plain, *torch.linalg.qr(a), *kx.qr(a)]
    for each in results:
        assert not each._is_view()
        assert each.mul_(a[0]).requires_grad


@devices
def test_eigh_and_svd_have_pytorchs_layouts(device, installed):
    a = tensor(2, 40, 30).to(device)

    def solve():
        return [torch.linalg.eigh(a.mT @ a), torch.linalg.svd(a, full_matrices=False)]

    expected = solve()
    with installed() as calls:
        results = solve()
    assert calls == ["eigh", "svd"]
    assert [*map(describe, results)] == [*map(describe, expected)]
    assert_close(results[0].eigenvalues, expected[0].eigenvalues)
    assert_close(results[1].U * results[1].S[:, None] @ results[1].Vh, a)


def test_the_cpu_is_left_to_pytorch(monkeypatch):
    monkeypatch.setattr(kx.torch.TORCH, "run", lambda *_: pytest.fail("Kx ran"))
    a = tensor(9, 5)
    kx.torch.install()
    try:
        assert_close(torch.matmul(*torch.linalg.qr(a)), a)
    finally:
        kx.torch.uninstall()


def test_the_log_tells_of_each_new_kind_of_call_once(python):
    script = """
    import os, torch
    os.dup2(1, 2)
    kx.torch.install(cpu=True)
    a = torch.eye(3, 2)
    for _ in range(2):
        torch.geqrf(a), torch.linalg.lstsq(a, a)
    """
    assert python(script, KX_LOG=1, KX_CACHE_MIB=0).splitlines() == [
        "kx: torch.geqrf(float32[3, 2]) on cpu: Kx takes it, as install() asks",
        "kx: kx.geqrf(float32[3, 2]) on cpu: Kx runs it",
        "kx: compiling kx.qr for cpu",
        "kx: torch.linalg.lstsq(float32[3, 2], float32[3, 2]) on cpu: PyTorch runs it, "
        "as its driver is not gels",
    ]
    assert python(script, KX_LOG=0, KX_CACHE_MIB=0) == ""
