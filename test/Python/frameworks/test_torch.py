"""Tensors: values, errors, torch.compile, and the routing of torch.linalg.qr."""

import pytest
from torch_samples import TRACES_LSTSQ, devices, tensor, torch

import kx
from samples import F32, SHAPES, assert_all_close, assert_close, normal


@devices
@pytest.mark.parametrize("shape", [*SHAPES.values(), (300, 200), (3, 0)], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
def test_qr_copies_pytorch(device, shape, mode):
    for dtype, eps in (torch.float32, F32), (torch.float64, 2.0**-52):
        a = tensor(2, 2, *shape, device=device, dtype=dtype)
        result, expected = kx.torch.qr(a, mode), torch.linalg.qr(a.double(), mode)
        assert type(result) is type(expected)
        assert {(x.dtype, x.device) for x in result} == {(dtype, a.device)}
        assert_all_close(result, expected, eps)


@devices
def test_views_and_out(device):
    a = tensor(3, 2, 6, 6, device=device)
    for view in (
        a.mT,
        a.transpose(0, 1),
        a[:1].expand(a.shape),
        a[..., 1:, ::2],
        a._neg_view(),
    ):
        assert_all_close(kx.qr(view), torch.linalg.qr(view))
    out = a.new_empty(0), a.new_empty(0)
    assert kx.torch.qr(a, out=out).Q is out[0]
    assert_all_close(out, torch.linalg.qr(a))
    c = a.clone()
    kx.matmul(a, a.mT, c, beta=2, out=c)
    assert_close(c, a @ a.mT + 2 * a)
    assert c._version > 0


@devices
def test_the_results_of_a_list_are_independent(device):
    sizes = [(9, 4), (70, 3), (5, 8), (9, 4), (20, 20)]
    matrices = [tensor(*size, device=device, seed=at) for at, size in enumerate(sizes)]
    matrices[2] = torch.nn.Parameter(matrices[2], requires_grad=False)
    found = kx.qr(matrices)
    for a, result in zip(matrices, found, strict=True):
        assert_all_close(result, torch.linalg.qr(a))
    # The results share memory, but autograd takes each as a tensor of its own.
    weight = found[0].R.new_ones((), requires_grad=True)
    loss = (found[0].R * weight).sum()
    found[3].R.zero_()
    assert_close(torch.autograd.grad(loss, weight)[0], found[0].R.sum())
    with pytest.raises(TypeError, match=r"a\[1\] has the layout"):
        kx.qr([matrices[0], matrices[1].to_sparse()])


@devices
def test_narrow_types(device):
    a = tensor(2, 32, 16, device=device, dtype=torch.bfloat16)
    results = kx.qr(a)
    assert [x.dtype for x in results] == [a.dtype] * 2
    assert_all_close(results, torch.linalg.qr(a.double()), 2.0**-7, 1)
    x, y = a[0].to(torch.float8_e4m3fn), a[1].to(torch.float8_e5m2)
    scales = [torch.tensor(each, device=device) for each in (0.5, 3.0)]
    d = kx.matmul(x, y.mT, scales=scales)
    assert d.dtype == torch.float32
    assert_close(d, 1.5 * x.double() @ y.double().mT, 2.0**-10, 1)


@devices
def test_autocast(device):
    a = tensor(8, 8, device=device, dtype=torch.float32)
    narrow, wide = a.bfloat16(), a.double()
    compiled = torch.compile(kx.matmul, fullgraph=True, backend="aot_eager")
    assert kx.matmul(a, a).dtype == torch.float32
    with torch.autocast(device, torch.bfloat16):
        for x, y in (narrow, a), (a, a), (a.half(), narrow), (wide, wide):
            assert kx.matmul(x, y).dtype == (x @ y).dtype
            assert_close(kx.matmul(x, y), x @ y, 2.0**-7, 1)
        assert compiled(narrow, a).dtype == torch.bfloat16
        assert kx.matmul(a, a, out=torch.empty_like(a)).dtype == torch.float32
        assert_close(kx.lstsq(narrow, narrow.float()).solution, torch.eye(8), F32)
        tangents = torch.func.jvp(kx.qr, (a,), (a.mT,))[1]
    assert_all_close(
        tangents, torch.func.jvp(torch.linalg.qr, (wide,), (wide.mT,))[1], F32
    )
    assert kx.matmul(a, a).dtype == torch.float32


@devices
@pytest.mark.parametrize(("shape", "count"), [((4, 3), 100_000), ((2000, 100), 300)])
def test_many_sides_of_one_matrix(device, shape, count):
    a = tensor(*shape, device=device, dtype=torch.float32)
    x = torch.tensor(normal(count, shape[1]), device=device)
    b = (x @ a.double().mT).float()
    b[7, 0] = torch.nan
    solution, info = kx.lstsq(a.expand(count, *shape), b)
    assert info.nonzero().tolist() == [[7]]
    assert_close(solution[info == 0], x[info == 0], F32)


@devices
def test_a_list(device):
    sizes = [(40, 40), (300, 300), (40, 40), (9, 3), (300, 300), (5, 8), (6, 6), (7, 7)]
    matrices = [
        tensor(*size, seed=at, device=device, dtype=torch.float32)
        for at, size in enumerate(sizes)
    ]
    matrices.append(matrices[0].cpu())
    for a, result in zip(matrices, kx.qr(matrices), strict=True):
        assert result.Q.device == a.device
        assert_all_close(result, torch.linalg.qr(a.double()), F32)


@devices
@pytest.mark.parametrize("grad", [False, True])
def test_a_list_of_mixed_sizes(device, grad):
    matrices = [tensor(2 * n, n, device=device, grad=grad) for n in range(2, 50, 5)]
    sides = [tensor(len(a), 2, seed=1, device=device) for a in matrices]
    results = zip(
        matrices, sides, kx.qr(matrices), kx.lstsq(matrices, sides), strict=True
    )
    for a, b, factors, fit in results:
        assert_all_close(factors, torch.linalg.qr(a))
        assert_close(fit.solution, torch.linalg.pinv(a) @ b)
        assert fit.solution.requires_grad == factors.R.requires_grad == grad


def test_errors_are_runtime_errors():
    a = tensor(4, 3)
    cases = {
        "rank 1": lambda: kx.qr(a[0]),
        "dtype int64": lambda: kx.qr(a.long()),
        "relu is not for complex128": lambda: kx.matmul(
            1j * a.T, 1j * a, activation="relu"
        ),
        "mode is 'raw'": lambda: kx.torch.qr(a, "raw"),
        "b has the dtype float32": lambda: kx.lstsq(a, a.float()),
        "b is a numpy.ndarray": lambda: kx.lstsq(a, a.numpy()),
        "b is on the device meta": lambda: kx.lstsq(a, a.to("meta")),
        "layout torch.sparse_coo": lambda: kx.qr(a.to_sparse()),
        "requires grad": lambda: kx.matmul(a, a.mT, out=tensor(4, 4, grad=True)),
    }
    for message, call in cases.items():
        with pytest.raises(RuntimeError, match=message):
            call()
    with pytest.raises(torch.linalg.LinAlgError, match="column 1"):
        kx.lstsq(0 * a, a, check=True)
    assert kx.qr(a.to("meta")).R.shape == (3, 3)


def model(a, b):
    q, r = kx.qr(a)
    x = kx.solve_triangular(r, kx.matmul(q.mT, b, alpha=2, bias=b[0, 0]))
    return x + kx.lstsq(a, b).solution + kx.torch.qr(a, "r").R[..., :1]


@devices
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile(device, backend):
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=TRACES_LSTSQ, backend=backend)
    # The second size makes the shapes dynamic.
    for m in 6, 9:
        a, b = (tensor(2, m, n, seed=n, device=device, grad=True) for n in (4, 2))
        results = [f(a, b) for f in (compiled, model)]
        assert_close(*results)
        assert_all_close(*(torch.autograd.grad(x.sum(), (a, b)) for x in results))


def test_compile_keeps_the_rank_and_the_pivots():
    def fit(a, b):
        result = kx.lstsq(a, b)
        return result.rank, result.residuals, kx.qr(a, pivoting=True).P

    a, b = tensor(2, 6, 4), tensor(2, 6, 2, seed=1)
    compiled = torch.compile(fit, fullgraph=TRACES_LSTSQ, backend="aot_eager")
    assert_all_close(compiled(a, b), fit(a, b))


def test_compile_takes_a_list_of_dynamic_sizes():
    factor = torch.compile(
        lambda each: [x.R for x in kx.qr(each)],
        fullgraph=True,
        dynamic=True,
        backend="eager",
    )
    for sizes in [(5, 3), (7, 2), (5, 3)], [(9, 4), (6, 5), (8, 4)]:
        matrices = [tensor(*size, seed=at) for at, size in enumerate(sizes)]
        assert_all_close(factor(matrices), [torch.linalg.qr(a).R for a in matrices])


def test_compile_may_be_the_first_use(python):
    script = """
    import torch
    torch._dynamo.config.error_on_recompile = True
    f = torch.compile(lambda a: kx.qr([a, a])[1].R, fullgraph=True, backend="eager")
    print(f(torch.eye(2).double()).tolist() == f(torch.eye(2).double()).tolist())
    """
    assert python(script) == "True"


@devices
def test_a_pytorch_without_dlpacks_exchange_interface(python, device):
    script = f"""
    import torch
    if hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        del torch.Tensor.__dlpack_c_exchange_api__
    a = torch.eye(3, 2, dtype=torch.float64, device="{device}").requires_grad_()
    with torch.no_grad():
        print(kx.qr([a, 2 * a.mT])[1].R.tolist(), kx.matmul(a.mT, a).tolist())
    """
    assert (
        python(script) == "[[2.0, 0.0, 0.0], [0.0, 2.0, 0.0]] [[1.0, 0.0], [0.0, 1.0]]"
    )
