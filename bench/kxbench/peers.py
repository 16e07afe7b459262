"""The vendor's calls, each out of place with its copies included."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_int, c_void_p
from pathlib import Path
from typing import Any

import torch
from torch.cuda import jiterator

from kxbench.timing import Entry
from kxtest import native
from kxtest.arrays import type_of
from kxtest.epilogues import ACTIVATIONS

CUSOLVER_STREAMS = 8
CUBLASLT_SCRATCH_BYTES = 32 * 2**20
_CUDA_STEPS = {
    **dict.fromkeys(("bias", "residual"), "x + {}"),
    **dict.fromkeys(("scale", "rowscale"), "x * {}"),
    "relu": "x < 0 ? 0 : x",
    "gelu": "x * (1 + ::erf(x * T(0.7071067811865476))) / 2",
    "gelu_tanh": "x * (1 + ::tanh(x * (T(0.79788456) + T(0.03567741) * x * x))) / 2",
    "silu": "x / (1 + ::exp(-x))",
}


@functools.cache
def _library(name: str) -> ctypes.CDLL:
    """The copy that came with PyTorch, else the system's."""
    packages = Path(torch.__file__).parents[1]
    found = sorted(packages.glob(f"nvidia/*/lib/lib{name}.so.*"))
    try:
        return ctypes.CDLL(str(found[-1]) if found else f"lib{name}.so")
    except OSError as error:
        raise RuntimeError(str(error)) from error


def _call(library: str, function: str, *arguments: object) -> None:
    if status := getattr(_library(library), function)(*arguments):
        raise RuntimeError(f"{function} returned status {status}")


def _address(tensor: torch.Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


def _member_addresses(tensor: torch.Tensor) -> list[int]:
    step = tensor.stride(0) * tensor.element_size()
    return [tensor.data_ptr() + index * step for index in range(len(tensor))]


def _column_major_results(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    batch, m, n = a.shape
    return a.new_empty((batch, n, m)).mT, a.new_empty((batch, min(m, n)))


def _letter(a: torch.Tensor) -> str:
    return {"f32": "S", "f64": "D", "c64": "C", "c128": "Z"}[type_of(a)]


def jax_call(
    function: Callable[..., Sequence[Any]], inputs: Sequence[torch.Tensor]
) -> Entry:
    """JAX has a stream of its own, so its time includes its dispatch and a wait."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled, arrays = jax.jit(function), [jax.dlpack.from_dlpack(x) for x in inputs]

    def run() -> Sequence[torch.Tensor]:
        torch.cuda.synchronize()
        return [torch.from_dlpack(x) for x in jax.block_until_ready(compiled(*arrays))]

    return Entry(run)


def jax_pivoted_qr(a: torch.Tensor, results: slice) -> Entry:
    """Computes only the chosen `results`, of Q, R and P."""

    def factor(x: Any) -> Sequence[Any]:
        import jax

        return tuple(jax.lax.linalg.qr(x, pivoting=True, full_matrices=False))[results]

    return jax_call(factor, [a])


def torch_geqrf(a: torch.Tensor) -> Entry:
    return Entry(lambda: torch.geqrf(a))


def torch_qr(a: torch.Tensor) -> Entry:
    return Entry(lambda: torch.linalg.qr(a))


def torch_solve(a: torch.Tensor, b: torch.Tensor) -> Entry:
    return Entry(lambda: [torch.linalg.solve_triangular(a, b, upper=True)])


def torch_lstsq(a: torch.Tensor, b: torch.Tensor) -> Entry:
    return Entry(lambda: [torch.linalg.lstsq(a, b).solution])


def torch_pinv(a: torch.Tensor, b: torch.Tensor) -> Entry:
    """On a GPU, PyTorch's `lstsq` takes only a full rank."""
    return Entry(lambda: [torch.linalg.pinv(a) @ b])


def call_spectral(linalg: Any, job: str, a: Any, **options: str) -> Sequence[Any]:
    """The function of the module `linalg`, for the reduced factors."""
    reduced = {"full_matrices": False} if job == "svd" else {}
    results = getattr(linalg, job)(a, **reduced, **options)
    return results if isinstance(results, tuple) else [results]


def list_spectral(job: str, a: torch.Tensor) -> list[tuple[str, Callable[[], Entry]]]:
    """JAX has cuSOLVER's batched eigensolver, and PyTorch reaches each of its SVDs."""

    def through_jax(x: Any) -> Sequence[Any]:
        import jax.numpy as jnp

        return call_spectral(jnp.linalg, job, x)

    def through_torch(**options: str) -> Entry:
        return Entry(lambda: call_spectral(torch.linalg, job, a, **options))

    calls: list[tuple[str, Callable[[], Entry]]] = [
        ("jax", functools.partial(jax_call, through_jax, [a]))
    ]
    if job.startswith("eig"):
        return [*calls, ("torch", through_torch)]
    return calls + [
        (f"torch {driver}", functools.partial(through_torch, driver=driver))
        for driver in ("gesvd", "gesvdj", "gesvda")
    ]


def cublas_geqrf(a: torch.Tensor) -> Entry:
    batch, m, n = a.shape
    h, tau = _column_major_results(a)
    hs, taus = (torch.tensor(_member_addresses(x), device="cuda") for x in (h, tau))
    handle, info = c_void_p(torch.cuda.current_blas_handle()), c_int()

    def run() -> Sequence[torch.Tensor]:
        h.copy_(a)
        arguments = handle, m, n, _address(hs), m, _address(taus), byref(info), batch
        _call("cublas", f"cublas{_letter(a)}geqrfBatched", *arguments)
        return h, tau

    return Entry(run)


@functools.cache
def _cusolver_lanes() -> list[tuple[torch.cuda.Stream, c_void_p]]:
    lanes = [(torch.cuda.Stream(), c_void_p()) for _ in range(CUSOLVER_STREAMS)]
    for stream, handle in lanes:
        _call("cusolver", "cusolverDnCreate", byref(handle))
        _call("cusolver", "cusolverDnSetStream", handle, c_void_p(stream.cuda_stream))
    return lanes


def cusolver_geqrf(a: torch.Tensor) -> Entry:
    batch, m, n = a.shape
    h, tau = _column_major_results(a)
    lanes = _cusolver_lanes()[:batch]
    name, size = f"cusolverDn{_letter(a)}geqrf", c_int()
    _call(
        "cusolver", f"{name}_bufferSize", lanes[0][1], m, n, _address(h), m, byref(size)
    )
    scratch = [(a.new_empty(size.value), a.new_empty(1)) for _ in lanes]
    members = list(zip(_member_addresses(h), _member_addresses(tau), strict=True))

    def run() -> Sequence[torch.Tensor]:
        h.copy_(a)
        current = torch.cuda.current_stream()
        for stream, _ in lanes:
            stream.wait_stream(current)
        for index, (matrix, taus) in enumerate(members):
            lane = index % len(lanes)
            work, info = map(_address, scratch[lane])
            operands = c_void_p(matrix), m, c_void_p(taus), work, size, info
            _call("cusolver", name, lanes[lane][1], m, n, *operands)
        for stream, _ in lanes:
            current.wait_stream(stream)
        return h, tau

    return Entry(run)


def torch_mm(a: torch.Tensor, b: torch.Tensor) -> Entry:
    d = a.new_empty((*a.shape[:2], b.shape[2]))
    multiply = (
        functools.partial(torch.mm, a[0], b[0], out=d[0])
        if len(a) == 1
        else functools.partial(torch.bmm, a, b, out=d)
    )

    def run() -> Sequence[torch.Tensor]:
        multiply()
        return (d,)

    return Entry(run)


def torch_mm_then(
    a: torch.Tensor,
    b: torch.Tensor,
    steps: Sequence[str],
    extras: Sequence[torch.Tensor],
) -> Entry:
    """A graph of cuBLASLt with a leading bias, and one kernel for the rest."""
    multiply = functools.partial(torch.matmul, a, b)
    if steps[0] == "bias" and len(a) == 1:
        multiply = functools.partial(torch.addmm, extras[0], a[0], b[0])
        steps, extras = steps[1:], extras[1:]
    parameters = "".join(
        f", T e{at}" for at, step in enumerate(steps) if step not in ACTIVATIONS
    )
    body = "".join(
        f"x = {_CUDA_STEPS[step].format(f'e{at}')};" for at, step in enumerate(steps)
    )
    finish = jiterator._create_jit_fn(
        f"template <typename T> T finish(T x{parameters}) {{ {body} return x; }}"
    )
    shape = len(a), a.shape[1], b.shape[2]

    def compute() -> torch.Tensor:
        product: torch.Tensor = multiply().view(shape)
        return finish(product, *extras) if steps else product

    # The host takes longer to launch these than the card to run them.
    compute()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        d = compute()

    def run() -> Sequence[torch.Tensor]:
        graph.replay()
        return (d,)

    return Entry(run)


def _matrix(tensor: torch.Tensor) -> native.Matrix:
    transposed = not tensor.is_contiguous()
    batch_stride = tensor.shape[1] * tensor.shape[2]
    ld = tensor.shape[1 if transposed else 2]
    element = native.TYPES.index(type_of(tensor))
    return native.Matrix(tensor.data_ptr(), element, transposed, ld, batch_stride)


def cublaslt_candidates(
    a: torch.Tensor, b: torch.Tensor, d: torch.Tensor
) -> list[Callable[[], Entry]]:
    """The heuristic's answers in its own order, for packed or transposed A and B."""
    batch, m, k = a.shape
    scratch = torch.empty(CUBLASLT_SCRATCH_BYTES, dtype=torch.uint8, device="cuda")
    problem = native.Matmul(batch, m, b.shape[2], k, 1, 0, _matrix(a), _matrix(b))
    problem.d = _matrix(d)
    context, runtime = native.make_context("cuda"), native.runtime()
    context.stream = torch.cuda.current_stream().cuda_stream

    def run(candidate: int, _scratch: torch.Tensor = scratch) -> Sequence[torch.Tensor]:
        native.check(context, runtime.kxRunMatmulCandidate(context, problem, candidate))
        return (d,)

    problem.scratch, problem.scratch_bytes = scratch.data_ptr(), len(scratch)
    count, chosen = ctypes.c_int32(), ctypes.c_int32()
    native.check(
        context, runtime.kxListMatmulCandidates(context, problem, count, chosen)
    )
    return [
        functools.partial(Entry, functools.partial(run, candidate))
        for candidate in range(count.value)
    ]
