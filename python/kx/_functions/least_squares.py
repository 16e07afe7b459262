"""The public least squares, and the words for its failures."""

import functools
import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from kx._errors import ArgumentError
from kx._frameworks.base import Array, Framework
from kx._frameworks.broadcast import call_broadcast, report_infinite
from kx._frameworks.lists import call_on_each
from kx._functions.dispatch import framework_of, lists_problems
from kx._functions.linalg import accept_system, has_vector_for_each
from kx._programs.operation import COMPUTED
from kx._programs.results import LstsqResult
from kx._programs.solvers import Lstsq


@overload
def lstsq(  # type: ignore[overload-overlap]
    a: list[Array] | tuple[Array, ...],
    b: Sequence[Array],
    rcond: float | None = ...,
    check: bool = ...,
) -> list[LstsqResult]: ...
@overload
def lstsq(
    a: object, b: object, rcond: float | None = ..., check: bool = ...
) -> LstsqResult: ...
def lstsq(a: Array, b: Array, rcond: float | None = None, check: bool = False) -> Any:
    """Finds the shortest x that minimises the norm of a x - b.

    Args:
        a: Matrices (..., m, n) of any rank, or a list of such arrays of any shapes.
        b: Right-hand sides (..., m, r), or a vector (m) or (..., m) for each matrix.
            For a list, a list of as many, each with the batch of its `a`.
        rcond: A column counts as dependent if the condition number of those up to it,
            each scaled to norm 1, is about 1 / rcond or more. By default
            8 eps, of float32 or float64, whatever the size.
        check: Whether to wait for the device, and raise the framework's LinAlgError
            if any `info` is not 0.

    Returns:
        The pair (solution, info), with the further attributes `rank` and `residuals`.
        `info` has an int32 for each problem: 0, or the number from 1 of its first
        dependent column, or row if `a` is wide. A NaN or an infinity in `a` is reported
        so too, and then the solution is NaN and the rank 0. `info` is -1 if the rank is
        full but the solution is not finite, because `b` is not or because it overflows.
        `residuals` (..., r) has the real, squared norm of each column of b - a x.
        For a list, a list of such results.
    """
    op = Lstsq() if rcond is None else Lstsq(True, float(rcond))
    if lists_problems(a):
        return _solve_each(op, a, b, check)
    framework, (a, b) = accept_system(a, b)
    sides = _to_matrices(a, b)
    results = _report(
        framework, call_broadcast(framework, op, (a, sides), framework.call)
    )
    if check and bool(results[1].any()):
        cause = _explain_failure(framework, a, sides, results[1])
        raise framework.linalg_error(f"kx.lstsq: {cause}")
    return _name_results(results, is_vector=sides is not b)


def _to_matrices(a: Array, b: Array) -> Array:
    return b[..., None] if b.ndim == 1 or has_vector_for_each(a, b) else b


def _report(framework: Framework, results: Sequence[Array]) -> Sequence[Array]:
    """The program tests a solution before it rounds it to 16 bits."""
    x, info, *others = results
    if x.dtype.itemsize > 2:
        return results
    return x, report_infinite(framework, info, x), *others


def _name_results(results: Sequence[Array], is_vector: bool) -> LstsqResult:
    x, info, rank, residuals = results
    if is_vector:
        x, residuals = x[..., 0], residuals[..., 0]
    return LstsqResult(x, info, rank, residuals)


def _solve_each(
    op: Lstsq, matrices: Sequence[Array], sides: Any, check: bool
) -> list[LstsqResult]:
    if not isinstance(sides, (list, tuple)) or len(sides) != len(matrices):
        raise ArgumentError(
            f"kx.lstsq: a is a list of {len(matrices)} arrays, so b must be one too"
        )
    if not matrices:
        return []
    framework = framework_of(matrices[0])
    given = [
        framework.promote(
            framework.accept(a, f"a[{at}]"), framework.accept(b, f"b[{at}]")
        )
        for at, (a, b) in enumerate(zip(matrices, sides, strict=True))
    ]
    problems = [(a, _to_matrices(a, b)) for a, b in given]
    found = call_on_each(framework, op, problems, functools.partial(_report, framework))
    for at, results in enumerate(found if check else ()):
        if bool(results[1].any()):
            cause = _explain_failure(framework, *problems[at], results[1])
            raise framework.linalg_error(
                f"kx.lstsq: in problem {at} of the list, {cause}"
            )
    return [
        _name_results(results, is_vector=used is not b)
        for results, (_, used), (_, b) in zip(found, problems, given, strict=True)
    ]


def _has_infinite_norm(framework: Framework, a: Array) -> bool:
    """Whether a column's norm is beyond the type that the finite `a` is factored in."""
    element = COMPUTED[framework.element_name(a.dtype)]
    # The largest number's own reciprocal is subnormal, which XLA takes for zero.
    root = math.sqrt(np.finfo(element).max)
    scaled = abs(framework.cast(a, element) / root / root)
    return bool(((scaled * scaled).sum(0) > 1).any())


def _explain_failure(framework: Framework, a: Array, b: Array, info: Array) -> str:
    """Why the first problem whose `info` is not 0 has no solution."""
    xp, numbers = framework.xp, info.reshape(-1).tolist()
    at = next(at for at, number in enumerate(numbers) if number)
    index = tuple(map(int, np.unravel_index(at, tuple(info.shape))))

    a, b = (xp.broadcast_to(x, (*info.shape, *x.shape[-2:]))[index] for x in (a, b))
    line = "row" if a.shape[-2] < a.shape[-1] else "column"
    if not xp.isfinite(a).all():
        return f"matrix {at} of a is not finite: it has a NaN or an infinity"
    if numbers[at] > 0 and _has_infinite_norm(framework, a.T if line == "row" else a):
        return f"the norm of a {line} of matrix {at} overflows: scale a down"
    if numbers[at] > 0:
        return (
            f"matrix {at} is rank-deficient: its {line} {numbers[at]} "
            "(counting from 1) depends on those before it"
        )
    if not xp.isfinite(b).all():
        return (
            f"the right-hand side b of matrix {at} is not finite: it has a "
            "NaN or an infinity"
        )
    return f"the solution for matrix {at} overflows {framework.element_name(b.dtype)}"
