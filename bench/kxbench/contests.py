"""Sets up the inputs, the contenders and the checks of one case.

`others` names the peers that take part, "package" for calls of `import kx`, and
"by columns" for a QR whose matrices are all column-major.
"""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from functools import cache, partial
from typing import Any

import torch

import kx
from kx._functions.linalg import Precision
from kxbench import peers
from kxbench.cases import MatmulCase, QrCase, SolveCase, SpectralCase
from kxbench.timing import Contender, Entry
from kxtest.accuracy import (
    MatmulReference,
    Verdict,
    judge_lstsq,
    judge_pivoted,
    judge_qr,
)
from kxtest.arrays import EPSILON, LIBRARY_NAMES
from kxtest.epilogues import describe_extras
from kxtest.inputs import CONSTANT_KINDS, draw_like, make_matrices, torch_normal
from kxtest.program import Program, TorchCall
from kxtest.spectra import judge_spectra, make_spectra

Programs = dict[str, Future[Program]]
Contest = tuple[list[Contender], Callable[[int], None]]

# cuBLAS gives each matrix one block, and past this size is far behind cuSOLVER.
CUBLAS_MAX_FLOPS_PER_MATRIX = 2e8


def allocate(shape: Sequence[int], element: str) -> torch.Tensor:
    return torch.empty(
        shape, dtype=getattr(torch, LIBRARY_NAMES[element]), device="cuda"
    )


def kx_entry(
    compilation: Future[Program], *inputs: torch.Tensor, by_columns: bool = False
) -> Entry:
    program = compilation.result()
    call = TorchCall(program, inputs, by_columns)

    def run() -> Sequence[torch.Tensor]:
        call()
        return call.outputs

    facts = {
        "workspace_bytes": call.workspace_bytes,
        "compile_seconds": round(program.compile_seconds, 2),
        "explanation": program.explanation,
    }
    return Entry(run, facts)


def kx_contenders(
    programs: Programs,
    judge: Callable[[Sequence[torch.Tensor]], Verdict],
    *inputs: torch.Tensor,
) -> list[Contender]:
    return [
        Contender(name, False, partial(kx_entry, program, *inputs), judge)
        for name, program in programs.items()
    ]


def _through_package(
    names: Collection[str],
    call: Callable[[], Any],
    judge: Callable[[Sequence[torch.Tensor]], Verdict],
) -> list[Contender]:
    """Its call allocates the results and the workspace, as a user's does."""
    contender = Contender("import kx", False, partial(Entry, call), judge)
    return [contender] if "package" in names else []


def _fill(a: torch.Tensor, case: QrCase, seed: int) -> None:
    normal = torch_normal(seed)
    a.copy_(make_matrices(case.kind, case.shape, case.element, normal, case.grading))


def qr_contest(
    case: QrCase, programs: Programs, others: Collection[str], precision: Precision
) -> Contest:
    a = allocate(case.shape, case.element)

    def judge(gates: str, results: Sequence[torch.Tensor]) -> Verdict:
        first, second = results
        return judge_qr(a, first, second, gates, constant=case.kind in CONSTANT_KINDS)

    gates = precision if case.element == "f32" else "full"
    contenders = kx_contenders(programs, partial(judge, gates), a)
    turned = a.mT.contiguous().mT if "by columns" in others else a
    if "by columns" in others:
        entry = partial(
            kx_entry, next(iter(programs.values())), turned, by_columns=True
        )
        contenders.append(Contender("by columns", False, entry, partial(judge, gates)))
    function = partial(kx.qr if case.job == "qr" else kx.geqrf, a, precision=precision)
    contenders += _through_package(others, function, partial(judge, gates))
    calls = {"torch": peers.torch_geqrf, "cusolver": peers.cusolver_geqrf}
    if case.flops / case.batch <= CUBLAS_MAX_FLOPS_PER_MATRIX:
        calls["cublas"] = peers.cublas_geqrf
    if case.job == "qr":
        calls = {"torch": peers.torch_qr}
    # A peer's time counts if it meets the looser gates.
    contenders += [
        Contender(name, True, partial(call, a), partial(judge, "fast"))
        for name, call in calls.items()
        if name in others
    ]

    def refill(seed: int) -> None:
        _fill(a, case, seed)
        turned.copy_(a)

    return contenders, refill


def pivoted_contest(
    case: QrCase, programs: Programs, others: Collection[str]
) -> Contest:
    a = allocate(case.shape, case.element)

    def judge(results: Sequence[torch.Tensor]) -> Verdict:
        h, tau, p = results
        return judge_pivoted(a, h, tau, p, case.kind in CONSTANT_KINDS)

    contenders = kx_contenders(programs, judge, a)
    contenders += _through_package(others, partial(kx.geqrf, a, pivoting=True), judge)
    if "jax" in others:
        # JAX returns no H. So R and P are timed, and Q is formed only to judge them.
        q = cache(partial(peers.jax_pivoted_qr, a, slice(1)))
        r_and_p = partial(peers.jax_pivoted_qr, a, slice(1, None))
        contenders.append(
            Contender("jax", True, r_and_p, lambda rest: judge([*q().run(), *rest]))
        )
    return contenders, partial(_fill, a, case)


def lstsq_contest(case: QrCase, programs: Programs, others: Collection[str]) -> Contest:
    a = allocate(case.shape, case.element)
    b = allocate((case.batch, case.m, 1), case.element)
    is_deficient = case.kind in ("rankdef", "twin", "ones", "zeros", "statistic")

    def refill(seed: int) -> None:
        _fill(a, case, 2 * seed)
        b.copy_(torch_normal(2 * seed + 1)(b.shape))

    def judge(results: Sequence[torch.Tensor]) -> Verdict:
        return judge_lstsq(a, b, results[0], is_deficient)

    contenders = kx_contenders(programs, judge, a, b)
    contenders += _through_package(others, partial(kx.lstsq, a, b), judge)
    if "torch" in others:
        peer = peers.torch_pinv if is_deficient else peers.torch_lstsq
        contenders.append(Contender("torch", True, partial(peer, a, b), judge))
    return contenders, refill


def spectral_contest(
    case: SpectralCase, programs: Programs, others: Collection[str]
) -> Contest:
    a = allocate(case.shape, case.element)

    def refill(seed: int) -> None:
        normal = torch_normal(seed)
        a.copy_(make_spectra(case.kind, case.job, case.shape, case.element, normal))

    # With vectors, the other measures bound the error of every value.
    compared = 8 if case.job in ("eigh", "svd") else None
    judge = partial(judge_spectra, case.job, a, compared=compared)
    contenders = kx_contenders(programs, judge, a)
    package = partial(peers.call_spectral, kx, case.job, a)
    contenders += _through_package(others, package, judge)
    for name, set_up in peers.list_spectral(case.job, a):
        if name.split()[0] in others:
            contenders.append(Contender(name, True, set_up, judge))
    return contenders, refill


def solve_contest(
    case: SolveCase, programs: Programs, others: Collection[str]
) -> Contest:
    a, b = (allocate(shape, case.element) for shape in case.shapes)

    def refill(seed: int) -> None:
        normal = torch_normal(seed)
        a.copy_(normal(a.shape).triu(1) / case.order)
        a.diagonal(dim1=-2, dim2=-1).add_(1 + normal(a.shape[:2]).abs())
        b.copy_(normal(b.shape))

    def judge(results: Sequence[torch.Tensor]) -> Verdict:
        triangle, x = a.double(), results[0].double()
        errors = (triangle @ x - b).abs() / (triangle.abs() @ x.abs())
        error = float(errors.max()) / EPSILON[case.element]
        is_sound = error <= 8 + case.order**0.5
        return Verdict({"error": error}, [] if is_sound else [f"error {error:.3g} eps"])

    contenders = kx_contenders(programs, judge, a, b)
    contenders += _through_package(others, lambda: [kx.solve_triangular(a, b)], judge)
    if "torch" in others:
        contenders.append(
            Contender("torch", True, partial(peers.torch_solve, a, b), judge)
        )
    return contenders, refill


def matmul_contest(
    case: MatmulCase, programs: Programs, others: Collection[str], precision: Precision
) -> Contest:
    stored = [allocate(shape, case.element) for shape in case.stored_shapes]
    a, b = (
        operand.mT if letter == "t" else operand
        for operand, letter in zip(stored, case.transposes, strict=True)
    )
    shape = case.batch, case.m, case.n
    extras = [
        allocate(*each) for each in describe_extras(case.epilogue, shape, case.result)
    ]
    references: list[MatmulReference] = []

    def refill(seed: int) -> None:
        normal = draw_like(case.element, torch_normal(seed))
        for operand in stored + extras:
            operand.copy_(normal(operand.shape))
        reference = MatmulReference(a, b, precision=precision)
        references[:] = [reference.then(case.epilogue, extras)]

    def judge(results: Sequence[torch.Tensor], rounds_between: bool = False) -> Verdict:
        return references[0].judge(results[0], rounds_between)

    contenders = kx_contenders(programs, judge, *stored, *extras)
    if not case.epilogue:
        product = partial(
            kx.matmul,
            a,
            b,
            out_dtype=getattr(torch, LIBRARY_NAMES[case.result]),
            precision=precision,
        )
        contenders += _through_package(others, lambda: [product()], judge)
    if "torch" in others and case.epilogue:
        unfused = partial(peers.torch_mm_then, a, b, case.epilogue, extras)
        contenders.append(
            Contender("torch", True, unfused, partial(judge, rounds_between=True))
        )
    elif "torch" in others and case.result == case.element:
        contenders.append(
            Contender("torch", True, partial(peers.torch_mm, a, b), judge)
        )
    if "cublaslt" in others and not case.epilogue and not a.is_complex():
        candidates = peers.cublaslt_candidates(a, b, allocate(shape, case.result))
        contenders += [
            Contender(f"cublaslt {rank}", True, set_up, judge)
            for rank, set_up in enumerate(candidates, 1)
        ]
    return contenders, refill
