"""The measures and gates of docs/accuracy.md, taken in f64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from kxtest.arrays import (
    EPSILON,
    Array,
    adjoint,
    beside,
    identity,
    library_of,
    to_numpy,
    type_of,
    widen,
)
from kxtest.epilogues import ACTIVATIONS, ADDENDS, activate
from kxtest.ir import COMPUTED, PARTS
from kxtest.reflectors import form_q

# Batches are measured in slices of about this many entries, to bound the memory.
SLICE_ENTRIES = 2**27
COLUMN_ERROR_FLOOR = 32


@dataclass
class Verdict:
    """The worst value of each measure over a batch, and the gates that failed."""

    measures: dict[str, float]
    failures: list[str]

    def merge(self, other: "Verdict") -> "Verdict":
        measures = {
            name: float(np.maximum(value, self.measures.get(name, 0)))
            for name, value in other.measures.items()
        }
        return Verdict(measures, self.failures or other.failures)


def _ratio(numerator: Array, denominator: Array) -> Array:
    """0 / 0 counts as 0."""
    return library_of(numerator).where(numerator == 0, 0, numerator / denominator)


def _capped_size(a: Array) -> int:
    """The s of the gates."""
    return min(max(int(size) for size in a.shape[1:]), 4096)


def _measure_slice(a: Array, *factors: Array) -> np.ndarray:
    xp = library_of(a)
    eps, size = EPSILON[type_of(factors[0])], _capped_size(a)
    a, q, r = (widen(array) for array in (a, *factors))
    if r.ndim == 2:
        h, tau = q, r
        q, r = form_q(h, tau), xp.triu(h[:, : tau.shape[1]])
    count = q.shape[2]

    # Each column gets its own power of two. A zero column gets the smallest, so
    # that anything but zeros in its place shows.
    largest = xp.clip(xp.amax(abs(a), 1), 2.0**-1020, None)
    scales = largest / (2 * xp.frexp(largest)[0])
    weights = scales / xp.amax(scales, 1)[:, None]
    a = a / scales[:, None, :]
    r = r / scales[:, None, :]

    def norm1(scaled: Array) -> Array:
        return xp.amax(abs(scaled).sum(1) * weights, 1)

    residual = _ratio(norm1(r - adjoint(q) @ a), norm1(a)) / size
    orthogonality = (
        xp.amax(abs(adjoint(q) @ q - identity(q, count, count)).sum(1), 1) / size
    )
    column = xp.amax(
        xp.sqrt(_ratio((abs(a - q @ r) ** 2).sum(1), (abs(a) ** 2).sum(1))), 1
    )
    return to_numpy(xp.stack([residual, orthogonality, column]) / eps)


def measure_qr(a: Array, *factors: Array) -> np.ndarray:
    """Rows of residual, orthogonality and column error in eps; a column a matrix.

    The `factors` are H and tau, or Q and R.
    """
    step = max(1, SLICE_ENTRIES // math.prod(a.shape[1:]))
    slices = [slice(first, first + step) for first in range(0, len(a), step)]
    with np.errstate(all="ignore"):
        return np.hstack(
            [_measure_slice(*(x[part] for x in (a, *factors))) for part in slices]
        )


def lapack_geqrf(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H and tau of each matrix of a batch, in its own precision."""
    h, tau = zip(*(scipy.linalg.qr(each, mode="raw")[0] for each in a), strict=True)
    return np.stack(h), np.stack(tau)


def _first_over(name: str, values: np.ndarray, limit: float) -> list[str]:
    over = np.flatnonzero(~(values <= limit))
    return [
        f"{name} of matrix {index} is {values[index]:.4g}, over {limit:.4g} "
        f"({len(over)} of {len(values)} matrices fail)"
        for index in over[:1]
    ]


def _first_worse_than_lapack(a: Array, errors: np.ndarray, floor: float) -> list[str]:
    """LAPACK is slow, so it only factors the matrices that need its allowance."""
    for index in np.flatnonzero(~(errors <= floor)).tolist():
        matrix = a[index : index + 1]
        h, tau = (beside(a, part) for part in lapack_geqrf(to_numpy(matrix)))
        reference = measure_qr(matrix, h, tau)[2, 0]
        if not errors[index] <= 8 * reference:
            return [
                f"column error of matrix {index} is {errors[index]:.4g} eps, over "
                f"{floor:.4g} and over 8 times LAPACK's {reference:.4g}"
            ]
    return []


def judge_qr(
    a: Array,
    h_or_q: Array,
    tau_or_r: Array,
    precision: str = "full",
    constant: bool = False,
) -> Verdict:
    """Holds a batch x m x n factorization to the gates of `precision`."""
    residual, orthogonality, column = measure_qr(a, h_or_q, tau_or_r)
    full = precision == "full"
    failures = _first_over("residual", residual, 15 if full else 20)
    failures += _first_over("orthogonality", orthogonality, 15 if full else 100)
    if full:
        widening = math.sqrt(_capped_size(a)) if constant else 1
        failures += _first_worse_than_lapack(a, column, COLUMN_ERROR_FLOOR * widening)
    else:
        failures += _first_over("column error", column, 4e-3 / EPSILON[type_of(a)])
    measures = {"residual": residual, "orthogonality": orthogonality, "column": column}
    return Verdict({name: float(row.max()) for name, row in measures.items()}, failures)


def judge_pivoted(
    a: Array, h_or_q: Array, tau_or_r: Array, p: Array, constant: bool = False
) -> Verdict:
    """QR's gates for the columns in the order `p`, and the gate of that order."""
    order = to_numpy(p)
    if (np.sort(order) != np.arange(a.shape[2])).any():
        return Verdict({}, ["P is no permutation"])
    permuted = beside(a, np.take_along_axis(to_numpy(a), order[:, None], 2))
    verdict = judge_qr(permuted, h_or_q, tau_or_r, constant=constant)

    factor = h_or_q if tau_or_r.ndim == 2 else tau_or_r
    r = abs(np.triu(to_numpy(widen(factor))[:, : min(a.shape[1:])]))
    left = np.hypot.accumulate(r[:, ::-1], 1)[:, ::-1]
    counts = left > 16 * EPSILON[type_of(factor)] * left[:, :1]
    with np.errstate(all="ignore"):
        ratios = left / np.diagonal(r, 0, 1, 2)[:, :, None]
    growth = np.where(counts, ratios, 0).max((1, 2))
    return Verdict(
        {**verdict.measures, "pivot growth": float(growth.max())},
        verdict.failures + _first_over("pivot growth", growth, 1 / 0.99),
    )


def judge_lstsq(a: Array, b: Array, x: Array, is_deficient: bool = False) -> Verdict:
    """Holds the solutions of a batch to the gate of their backward error."""
    xp = library_of(a)
    unit = math.sqrt(_capped_size(a)) * EPSILON[type_of(x)]
    a, b, x = (widen(array) for array in (a, b, x))

    def norms(columns: Array) -> Array:
        return xp.sqrt((abs(columns) ** 2).sum(1))

    size, residual = norms(norms(a))[:, None], b - a @ x
    is_tall = is_deficient or a.shape[1] > a.shape[2]
    with np.errstate(all="ignore"):
        error = (
            _ratio(norms(adjoint(a) @ residual), size) if is_tall else norms(residual)
        )
        errors = to_numpy(xp.amax(_ratio(error, size * norms(x) + norms(b)), 1)) / unit
    failures = _first_over("backward error", errors, 15)
    return Verdict({"backward error": float(errors.max())}, failures)


class MatmulReference:
    """A matmul in f64, and how far each entry of a result may be from it."""

    def __init__(
        self,
        a: Array,
        b: Array,
        c: Array = None,
        alpha: complex = 1,
        beta: complex = 1,
        precision: str = "full",
    ) -> None:
        element = type_of(a)
        self._eps = EPSILON[COMPUTED[element]]
        relative = (8 + math.sqrt(a.shape[-1])) * self._eps
        if a.itemsize == 1 or (PARTS[element], precision) == ("f32", "fast"):
            relative += 2 * EPSILON["f16"]
        a, b = widen(a), widen(b)
        self._exact = alpha * (a @ b)
        magnitude = abs(alpha) * (abs(a) @ abs(b))
        self._intermediates = abs(self._exact)
        if c is not None and beta != 0:
            self._exact = self._exact + beta * widen(c)
            self._intermediates = self._intermediates + abs(self._exact)
            magnitude = magnitude + abs(beta * widen(c))
        self._allowed = relative * magnitude

    def then(self, steps: Sequence[str], extras: Sequence[Array]) -> "MatmulReference":
        """Follows the product with an epilogue."""
        operands = (widen(extra) for extra in extras)
        for step in steps:
            x = self._exact
            if step in ACTIVATIONS:
                # No activation's slope reaches 1.2.
                self._exact = activate(step, x)
                self._allowed = 1.2 * self._allowed + 4 * self._eps * abs(x)
                self._intermediates = self._intermediates + abs(x)
            elif step in ADDENDS:
                self._exact = x + next(operands)
                self._intermediates = self._intermediates + abs(self._exact)
            else:
                factor = next(operands)
                self._exact = x * factor
                self._allowed = self._allowed * abs(factor)
                self._intermediates = self._intermediates * abs(factor)
            self._allowed = self._allowed + self._eps * abs(self._exact)
        return self

    def judge(self, d: Array, rounds_between: bool = False) -> Verdict:
        """The error is the worst entry's, as a fraction of what it is allowed.

        With `rounds_between`, each step may round to D's type, as cuBLASLt does.
        """
        element = type_of(d)
        # f16 is the one type whose subnormals ordinary data reaches.
        rounded = abs(self._exact) + (2.0**-14 if element == "f16" else 0)
        if rounds_between:
            rounded = rounded + 2 * self._intermediates
        allowed = self._allowed + EPSILON[element] / 2 * rounded
        with np.errstate(all="ignore"):
            errors = abs(widen(d) - self._exact)
            error = float(_ratio(errors, allowed).max())
            squares = float((errors**2).sum()), float((abs(self._exact) ** 2).sum())
        failures = (
            [] if error <= 1 else [f"an entry's error is {error:.4g} of its bound"]
        )
        rms = math.sqrt(squares[0] / (squares[1] or 1)) / EPSILON[element]
        return Verdict({"error": error, "rms eps": rms}, failures)
