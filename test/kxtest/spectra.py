"""Programs, inputs and gates for eigenvalues and singular values.

A `job` is eigh, eigvalsh, svd or svdvals. Arrays are batches, of NumPy or PyTorch.
"""

import math
from collections.abc import Sequence

import numpy as np
import scipy.linalg

from kxtest.accuracy import Verdict
from kxtest.arrays import (
    EPSILON,
    Array,
    adjoint,
    beside,
    cast,
    identity,
    library_of,
    to_numpy,
    type_of,
    widen,
)
from kxtest.inputs import Normal, draw_like
from kxtest.ir import COMPUTED, PARTS, Function, Shape

JOBS = "eigh", "eigvalsh", "svd", "svdvals"
# Those whose values are chosen, and then turned by random rotations.
_CHOSEN = "even", "geometric", "clustered", "tight", "repeated", "halfrank", "rankone"
_SCALES = {"tiny": 1e-19, "huge": 1e19}
_PATTERNS = "zeros", "identity", "diagonal", "ones", "wilkinson", "glued", "graded"
KINDS = "dense", *_CHOSEN, *_SCALES, *_PATTERNS, "mixed"


def spectral_text(
    job: str, shape: Shape, element: str, **attributes: bool | str | None
) -> str:
    """@main(A) -> the results of the op."""
    main = Function()
    a = main.argument(shape, element)
    *batch, m, n = a.shape
    k = n if job.startswith("eig") else main.smaller(m, n)
    outs = [main.empty([*batch, k], PARTS[COMPUTED[element]])]
    if job == "eigh":
        outs.append(main.empty(a.shape, element))
    if job == "svd":
        columns, rows = (m, n) if attributes.get("complete") else (k, k)
        u, vh = (main.empty([*batch, *x], element) for x in [(m, columns), (rows, n)])
        outs = [u, *outs, vh]
    return main.text(main.call(job, [a], outs, "", "", (), **attributes))


def _choose_values(kind: str, count: int, eps: float) -> Array:
    at = np.arange(count)
    return {
        "even": (at + 1) / count,
        "geometric": np.geomspace(1, eps, count),
        "clustered": 1 / (1 + at % 3) + at // 3 * math.sqrt(eps),
        "tight": 1 / (1 + at % 3) + at // 3 * eps,
        "repeated": 1 / (1 + at % 3),
        "halfrank": np.where(at % 2, 0, (at + 1) / count),
        "rankone": 1.0 * (at == 0),
    }[kind]


def _make_pattern(kind: str, m: int, n: int, eps: float) -> Array:
    at = np.arange(max(m, n))
    if kind in ("wilkinson", "glued"):
        size = 21 if kind == "glued" else len(at)
        off = np.where(at % size == size - 1, math.sqrt(eps), 1)[:-1]
        middle = abs(at % size - (size - 1) / 2)
        return (np.diag(middle) + np.diag(off, 1) + np.diag(off, -1))[:m, :n]
    if kind in ("zeros", "ones"):
        return np.full((m, n), float(kind == "ones"))
    return np.eye(m, n) * (at[:n] * 7 % 11 - 4 if kind == "diagonal" else 1)


def make_spectra(
    kind: str, job: str, shape: tuple[int, int, int], element: str, normal: Normal
) -> Array:
    """Matrices of a kind, which for eigenvalues are Hermitian."""
    (batch, m, n), eps = shape, EPSILON[COMPUTED[element]]
    is_hermitian, draw, k = job.startswith("eig"), draw_like(element, normal), min(m, n)
    a = draw(shape)
    if kind == "mixed":
        a = cast(a, element)
        for at, own in enumerate(("graded", *_CHOSEN)[:batch]):
            part = a[at :: 1 + len(_CHOSEN)]
            part[...] = make_spectra(own, job, tuple(part.shape), element, normal)
        return a
    qr = library_of(a).linalg.qr
    if kind in _CHOSEN:
        values = _choose_values(kind, k, eps)
        if is_hermitian:
            values = values * np.where(np.arange(k) % 6 == 5, -1, 1)
        left = qr(a[..., :k])[0]
        right = left if is_hermitian else qr(draw((batch, n, k)))[0]
        a = left * beside(a, values) @ adjoint(right)
    elif kind == "graded":
        rows, columns = (beside(a, np.geomspace(1, eps, x)) for x in (m, n))
        a = a * rows[:, None] * columns
    elif kind in _PATTERNS:
        a = a * 0 + beside(a, _make_pattern(kind, m, n, eps))
    if is_hermitian:
        a = (a + adjoint(a)) / 2
    return cast(a * _SCALES.get(kind, 1), element)


def _norm1(matrices: Array) -> Array:
    return library_of(matrices).amax(abs(matrices).sum(1), 1)


def _measure(
    job: str, a: Array, results: Sequence[Array], exact: Array
) -> dict[str, np.ndarray]:
    """Each measure for each matrix."""
    xp, eps = library_of(a), EPSILON[type_of(a)]
    size = min(max(a.shape[1:]), 4096)
    a, *results = map(widen, (a, *results))
    values = results[job == "svd"]
    largest = xp.clip(xp.amax(abs(exact), 1), 2.0**-1020, None)
    measures = {"values": xp.amax(abs(values - exact), 1) / largest}
    values, a = values / largest[:, None], a / largest[:, None, None]
    if job in ("eigh", "svd"):
        bases = results[1:] if job == "eigh" else [results[0], adjoint(results[2])]
        left, right = (bases[at][..., : values.shape[1]] for at in (0, -1))
        scaled = left * values[:, None]
        rest = a @ left - scaled if job == "eigh" else a - scaled @ adjoint(right)
        measures["residual"] = _norm1(rest) / xp.clip(_norm1(a), eps, None) / size
        errors = [adjoint(x) @ x - identity(x, x.shape[2], x.shape[2]) for x in bases]
        measures["orthogonality"] = xp.amax(xp.stack([*map(_norm1, errors)]), 0) / size
        entries = [xp.amax(abs(each), (1, 2)) for each in errors]
        measures["largest entry"] = xp.amax(xp.stack(entries), 0)
    return {name: to_numpy(each) / eps for name, each in measures.items()}


def _find_values(job: str, given: Array) -> Array:
    """With an error far below that of a solver in the type of `given`."""
    a, xp = widen(given), library_of(given)
    (batch, m, n), is_hermitian = a.shape, job.startswith("eig")
    if a.dtype != given.dtype:
        return xp.linalg.eigvalsh(a) if is_hermitian else xp.linalg.svdvals(a)
    if not is_hermitian:
        # LAPACK's SVD neglects entries of up to 50 eps, and its eigensolver does not.
        whole = xp.zeros((batch, m + n, m + n), dtype=a.dtype, device=a.device)
        whole[:, :m, m:], whole[:, m:, :m] = a, adjoint(a)
        return xp.flip(abs(_find_values("eigh", whole)[:, max(m, n) :]), (1,))
    v = xp.linalg.eigh(a)[1]
    quotients = (v.conj() * (a @ v)).sum(1).real / (abs(v) ** 2).sum(1)
    return beside(a, np.sort(to_numpy(quotients)))


def _run_lapack(job: str, a: np.ndarray, complete: bool) -> list[np.ndarray]:
    """On one matrix, in its own precision. The results are a batch of one."""
    if job.startswith("eig"):
        results = scipy.linalg.eigh(a, driver="evd")[: 1 + (job == "eigh")]
    else:
        results = scipy.linalg.svd(a, complete)
        results = results if job == "svd" else results[1:2]
    return [each[None] for each in results]


def judge_spectra(
    job: str, a: Array, results: Sequence[Array], compared: int | None = None
) -> Verdict:
    """Holds the results to the gates of docs/accuracy.md. Only the values of the first
    `compared` matrices get a reference, which is slow to find."""
    exact = widen(results[job == "svd"]) + 0
    exact[:compared] = _find_values(job, a[:compared])
    complete = job == "svd" and results[0].shape[2] + results[2].shape[1] > 2 * min(
        a.shape[1:]
    )
    entry = max(32, 4 * math.sqrt(min(max(a.shape[1:]), 4096)))
    floors = {
        "residual": 2,
        "orthogonality": 4,
        "largest entry": entry,
        "values": entry,
    }
    measures, failures = _measure(job, a, results, exact), []
    # LAPACK is slow, so it only takes the matrices that need its allowance.
    for name, found in measures.items():
        for at in np.flatnonzero(~(found <= floors[name])).tolist():
            one = slice(at, at + 1)
            own = _run_lapack(job, to_numpy(a[at]), complete)
            peer = _measure(job, a[one], [beside(a, x) for x in own], exact[one])[name]
            if not found[at] <= 8 * peer[0]:
                failures.append(
                    f"{name} of matrix {at} is {found[at]:.4g}, over "
                    f"{floors[name]:.4g} and over 8 times LAPACK's {peer[0]:.4g}"
                )
                break
    return Verdict({name: float(x.max()) for name, x in measures.items()}, failures)
