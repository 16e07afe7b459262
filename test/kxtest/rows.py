"""The gates of docs/accuracy.md for weighted rows, taken in f64."""

import numpy as np
import scipy.linalg

from kxtest.accuracy import lapack_geqrf
from kxtest.arrays import EPSILON, type_of, widen
from kxtest.reflectors import form_q

ROW_ERROR_FLOOR = 64


def measure_rows(a: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each matrix's row error in eps. The factors are H and tau, or Q and R."""
    eps = EPSILON[type_of(first)]
    a, q, r = (widen(each) for each in (a, first, second))
    if r.ndim == 2:
        q, r = form_q(q, r), np.triu(q[:, : r.shape[1]])
    largest = abs(a).max(2, keepdims=True)
    errors = np.linalg.norm((a - q @ r) / largest, axis=2)
    worst: np.ndarray = (errors / np.linalg.norm(a / largest, axis=2)).max(1) / eps
    return worst


def limit_row_error(a: np.ndarray) -> np.ndarray:
    limits: np.ndarray = 8 * measure_rows(a, *lapack_geqrf(a))
    return limits.clip(min=ROW_ERROR_FLOOR)


def solve_with_lapack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`gels` on each tall matrix of a batch, in its own precision."""
    (gels,) = scipy.linalg.get_lapack_funcs(["gels"], [a])
    return np.stack([gels(*pair)[1][: a.shape[2]] for pair in zip(a, b, strict=True)])
