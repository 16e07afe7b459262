"""The public functions for eigenvalues and singular values."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, overload

from kx._errors import check_choice
from kx._frameworks.base import Array
from kx._functions.dispatch import call_anew, call_on_list, framework_of, lists_problems
from kx._programs.operation import Operation
from kx._programs.results import EighResult, SVDResult
from kx._programs.solvers import Eigh, Eigvalsh, Svd, Svdvals

Triangle = Literal["L", "U"]
Arrays = list[Array] | tuple[Array, ...]


def _is_upper(triangle: str) -> bool:
    """NumPy and PyTorch take either case."""
    check_choice("UPLO", triangle, ("L", "U", "l", "u"))
    return triangle in ("U", "u")


def _solve(
    op: Operation, options: Hashable, a: Array, name: Callable[[Sequence[Array]], Any]
) -> Any:
    if lists_problems(a):
        return [name(each) for each in call_on_list(op, a)]
    framework, key = framework_of(a), (op.name, options)
    return name(framework.repeat(key, (a,)) or call_anew(framework, key, op, a))


@overload
def eigh(a: Arrays, UPLO: Triangle = ...) -> list[EighResult]: ...  # type: ignore[overload-overlap]
@overload
def eigh(a: object, UPLO: Triangle = ...) -> EighResult: ...
def eigh(a: Array, UPLO: Triangle = "L") -> Any:
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices.

    Args:
        a: Matrices (..., n, n), or a list of such arrays of any shapes.
        UPLO: "L" reads only the lower triangle, and "U" only the upper one.

    Returns:
        The named tuple (eigenvalues, eigenvectors). The values (..., n) are real and
        rise. Column j of the vectors belongs to value j, and its first entry is real
        and not negative. A matrix with a NaN or an infinity gets NaN for both.

        For a list, a list of them.
    """
    return _solve(Eigh(_is_upper(UPLO)), UPLO, a, lambda x: EighResult(*x))


def eigvalsh(a: Array, UPLO: Triangle = "L") -> Array:
    """The eigenvalues of `eigh`, with less work."""
    return _solve(Eigvalsh(_is_upper(UPLO)), UPLO, a, lambda x: x[0])


@overload
def svd(a: Arrays, full_matrices: bool = ...) -> list[SVDResult]: ...  # type: ignore[overload-overlap]
@overload
def svd(a: object, full_matrices: bool = ...) -> SVDResult: ...
def svd(a: Array, full_matrices: bool = True) -> Any:
    """Factors `a` as U diag(S) Vh, where U and Vh are unitary.

    Args:
        a: Matrices (..., m, n), or a list of such arrays of any shapes.
        full_matrices: Whether U (m, m) and Vh (n, n) are square. Otherwise, with
            k = min(m, n), they are (m, k) and (k, n).

    Returns:
        The named tuple (U, S, Vh). The singular values S (..., k) are real and fall.
        The first column of Vh is real and not negative, or for m < n the first row of
        U. A matrix with a NaN or an infinity gets NaN for S and its vectors.

        For a list, a list of them.
    """
    complete = bool(full_matrices)
    return _solve(Svd(complete), complete, a, lambda x: SVDResult(*x))


def svdvals(a: Array) -> Array:
    """The singular values of `svd`, with less work."""
    return _solve(Svdvals(), None, a, lambda x: x[0])
