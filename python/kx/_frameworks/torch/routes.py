"""Which calls of PyTorch's own ops Kx takes, and how it gives PyTorch's results.

A route has the arguments of its op. It returns a function of the tensors, or the reason
why PyTorch keeps the call, and looks only at shapes and options. PyTorch keeps whatever
it would refuse, so the errors are its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from kx._frameworks.broadcast import call_broadcast
from kx._frameworks.crossovers import VENDOR_IS_FASTER, vendor_wins_eigh
from kx._frameworks.torch.framework import TORCH
from kx._programs.operation import Operation
from kx._programs.solvers import (
    Eigh,
    Eigvalsh,
    Geqrf,
    Lstsq,
    Orgqr,
    Ormqr,
    Qr,
    QrR,
    SolveTriangular,
    Svd,
    Svdvals,
)

# It gives None if the values turn out to be a matter for PyTorch.
Runner = Callable[..., Sequence[Tensor] | None]

INVALID = "its arguments do not fit"


def _run(op: Operation, tensors: Sequence[Tensor]) -> list[Tensor]:
    """Compiled code and callers rely on PyTorch's layout, which is column by column."""
    return TORCH.run(op, tensors, by_columns=True)


@dataclass(slots=True)
class Direct:
    """A runner whose operands and results are exactly those of `op`."""

    op: Operation

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        return _run(self.op, tensors)


def _broadcasts(a: Tensor, b: Tensor) -> bool:
    pairs = zip(a.shape[-3::-1], b.shape[-3::-1], strict=False)
    return all(x == y or 1 in (x, y) for x, y in pairs)


def _qr(a: Tensor, mode: str = "reduced") -> Runner | str:
    if a.ndim < 2 or mode not in ("reduced", "complete", "r"):
        return INVALID
    if mode != "r":
        return Direct(Qr(mode))
    op = QrR()
    return lambda a: [a.new_empty(0), *_run(op, [a])]


def _geqrf(a: Tensor) -> Runner | str:
    return INVALID if a.ndim < 2 else Direct(Geqrf())


def _householder_product(h: Tensor, tau: Tensor) -> Runner | str:
    if h.ndim < 2 or tau.ndim != h.ndim - 1 or tau.shape[:-1] != h.shape[:-2]:
        return INVALID
    (m, n), k, op = h.shape[-2:], tau.shape[-1], Orgqr()
    if not m >= n >= k:
        return INVALID
    if k == n:
        return Direct(op)
    pad, missing = torch.nn.functional.pad, (0, n - k)
    return lambda h, tau: _run(op, [pad(h[..., :k], missing), pad(tau, missing)])


def _ormqr(
    h: Tensor, tau: Tensor, c: Tensor, left: bool = True, transpose: bool = False
) -> Runner | str:
    if not (h.ndim == c.ndim >= 2 and h.shape[:-2] == c.shape[:-2]):
        return INVALID
    if c.shape[-2 if left else -1] != h.shape[-2]:
        return INVALID
    if tau.shape != (*h.shape[:-2], min(h.shape[-2:])):
        return "tau does not have an entry for each reflector"
    return Direct(Ormqr(left, transpose))


def _solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Runner | str:
    if min(a.ndim, b.ndim) < 2 or not _broadcasts(a, b):
        return INVALID
    if not a.shape[-2] == a.shape[-1] == b.shape[-2 if left else -1]:
        return INVALID
    op = SolveTriangular(upper, left, unitriangular)
    if a.shape[:-2] == b.shape[:-2]:
        return Direct(op)
    return lambda *both: [call_broadcast(TORCH, op, both, _run)[0].mT.contiguous().mT]


def _lstsq(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Runner | str:
    if (driver or ("gels" if a.is_cuda else "gelsy")).lower() != "gels":
        return "its driver is not gels"
    if a.ndim < 2 or a.ndim - b.ndim not in (0, 1):
        return INVALID
    is_vector = b.ndim == 1 or b.shape == a.shape[:-1]
    sides = b[..., None] if is_vector else b
    (m, n), op = a.shape[-2:], Lstsq(True, 0.0)
    if sides.ndim != a.ndim or sides.shape[-2] != m or not _broadcasts(a, sides):
        return INVALID

    def solve(a: Tensor, b: Tensor) -> list[Tensor] | None:
        operands = a, b[..., None] if is_vector else b
        x, info, _, residuals = call_broadcast(TORCH, op, operands, _run)
        # PyTorch waits for the device too, to raise for a singular matrix.
        if info.any():
            return None
        room = x.new_empty(*x.shape[:-2], x.shape[-1], max(m, n)).mT
        x = room[..., :n, :].copy_(x)
        none = residuals.new_empty
        return [
            x[..., 0] if is_vector else x,
            residuals if m > n else none(0),
            none(0, dtype=torch.int64),
            none(0),
        ]

    return solve


def _eigh(a: Tensor, triangle: str = "L", compute_v: bool = True) -> Runner | str:
    if a.ndim < 2 or a.shape[-2] != a.shape[-1] or triangle not in tuple("LUlu"):
        return INVALID
    if a.is_cuda and vendor_wins_eigh(a.shape[-1], a.element_size()):
        return VENDOR_IS_FASTER
    op = (Eigh if compute_v else Eigvalsh)(triangle in "Uu")

    def solve(a: Tensor) -> list[Tensor] | None:
        w, *v = _run(op, [a])
        return None if w.isnan().any() else [w, *(v or [a.new_empty(0)])]

    return solve


def _svd(
    a: Tensor,
    full_matrices: bool = False,
    compute_uv: bool = True,
    *,
    driver: str | None = None,
) -> Runner | str:
    if a.ndim < 2:
        return INVALID
    if driver:
        return "it names a driver"
    op = Svd(full_matrices) if compute_uv else Svdvals()

    def solve(a: Tensor) -> list[Tensor] | None:
        results = _run(op, [a])
        u, s, vh = results if compute_uv else (a.new_empty(0), *results, a.new_empty(0))
        # cuSOLVER gives V column by column, and LAPACK its transpose.
        return None if s.isnan().any() else [u, s, vh.contiguous() if a.is_cuda else vh]

    return solve


class Route(NamedTuple):
    """`name` is the op's in aten, `public` its function's in torch."""

    name: str
    public: str
    choose: Callable[..., Runner | str]
    tensors: int
    # The overload that writes into tensors, and their names.
    overload: str
    outs: tuple[str, ...]


ROUTES = (
    Route("linalg_qr", "linalg.qr", _qr, 1, "out", ("Q", "R")),
    Route("geqrf", "geqrf", _geqrf, 1, "a", ("a", "tau")),
    Route(
        "linalg_householder_product",
        "linalg.householder_product",
        _householder_product,
        2,
        "out",
        ("out",),
    ),
    Route("ormqr", "ormqr", _ormqr, 3, "out", ("out",)),
    Route(
        "linalg_solve_triangular",
        "linalg.solve_triangular",
        _solve_triangular,
        2,
        "out",
        ("out",),
    ),
    Route(
        "linalg_lstsq",
        "linalg.lstsq",
        _lstsq,
        2,
        "out",
        ("solution", "residuals", "rank", "singular_values"),
    ),
    Route(
        "_linalg_eigh",
        "linalg.eigh",
        _eigh,
        1,
        "eigenvalues",
        ("eigenvalues", "eigenvectors"),
    ),
    Route("_linalg_svd", "linalg.svd", _svd, 1, "U", ("U", "S", "Vh")),
)
