"""kx.lstsq reports every dependent column, and solves every sound problem."""

import numpy as np
import pytest

from kxtest.accuracy import judge_lstsq
from kxtest.arrays import EPSILON, cast
from kxtest.qr_text import lstsq_text
from qr_checks import matrices, solve
from targets import (
    CPU,
    CUDA,
    CUDA_AS_AMPERE,
    CUDA_CUBLASLT,
    DEVICES,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    case,
    on,
)


def dependent_designs(m, n):
    """Matrices whose last column, and no other, depends on those before it.

    Most have columns of equal entries, whose rounding errors add up.
    """
    rng = np.random.default_rng(m + n)
    a = rng.integers(-1000, 1000, (6, m, n)).astype(np.float64)
    # An intercept and all the dummies, with the groups mixed and sorted.
    groups = np.arange(m) % (n - 1)
    for design, group in zip(a, (groups, np.sort(groups)), strict=False):
        design[:, 0], design[:, 1:] = 1, group[:, None] == np.arange(n - 1)
    a[2, :, -1] = a[2, :, 0]
    a[3, :, -1] = a[3, :, :-1].sum(1)
    a[4, :, 0], a[4, :, -1] = 0.1, 0.7
    # A start, an end and their difference.
    a[5, :, 0] += 1e5
    a[5, :, 1] = a[5, :, 0] + a[5, :, -1]
    return a


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("target", "size"),
    [case(CPU, size) for size in [(100, 4), (10**6, 4), (30000, 40), (400, 300)]]
    + [case(EMULATED_HOPPER, size) for size in [(100, 4), (1500, 40)]]
    + [case(EMULATED_AMPERE, (1500, 40))]
    + [
        case(target, size)
        for target in (CUDA, CUDA_AS_AMPERE, CUDA_CUBLASLT)
        for size in [
            (1000, 40),
            (8000, 200),
            (3 * 10**6, 4),
            (300000, 40),
            (1100, 1000),
        ]
    ],
)
def test_every_exact_dependence_is_reported(target, size, element):
    a = cast(dependent_designs(*size), element)
    b = np.ones((len(a), size[0], 1), a.dtype)
    x, info = target.compile(lstsq_text(a.shape, b.shape, element))(a, b)
    assert info.tolist() == [size[1]] * len(a)
    assert judge_lstsq(a, b, x).failures == []


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("size", [(40, 10), (300, 140)], ids=str)
def test_a_singular_value_of_16_eps_is_solved_for(target, size, element):
    """The last column is near the first, which is the hardest case for the test."""
    q = np.linalg.qr(matrices((3, *size), "f64"))[0]
    q[:, :, -1] = q[:, :, 0] + 16.1 * 2**0.5 * EPSILON[element] * q[:, :, -1]
    assert solve(target, cast(q, element))[1].tolist() == [0, 0, 0]


@on(*DEVICES)
def test_a_parabola_through_years_is_fitted(target):
    year = np.random.default_rng(0).integers(1990, 2025, 1000).astype(np.float32)
    a = np.stack([year**0, year, year**2], 1)[None]
    b = ((year - 2000) ** 2)[None, :, None]
    x, info = solve(target, a, b)
    assert info.tolist() == [0]
    np.testing.assert_allclose(x.ravel(), [4e6, -4e3, 1], rtol=1 / 76)


@on(CPU, CUDA)
def test_a_line_through_two_years_is_fitted(target):
    year = np.float32(2023 + np.arange(10**6) % 2)
    a = np.stack([year**0, year], 1)[None]
    x, info = solve(target, a, (year - 2023)[None, :, None])
    assert info.tolist() == [0]
    np.testing.assert_allclose(x.ravel(), [-2023, 1], rtol=1e-3)


@on(CUDA)
def test_large_random_systems_are_solved(target):
    a = np.random.default_rng(0).standard_normal((24, 2048, 2048), np.float32)
    assert not solve(target, a)[1].any()


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_a_difference_of_large_columns_is_reported(target, element):
    """R's diagonal alone looks healthy here."""
    rng = np.random.default_rng(0)
    start = np.round(rng.uniform(1, 2, 50) * 0.01 / EPSILON[element])
    length = rng.integers(1, 100, 50)
    good = rng.standard_normal((50, 3))
    a = cast(np.stack([good, np.c_[start, start + length, length], good]), element)
    x, info = solve(target, a)
    assert info.tolist() == [0, 3, 0]
    assert judge_lstsq(a, np.ones((3, 50, 1)), x).failures == []


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_kahans_matrix_is_reported(target, element):
    sine, cosine, order = np.sin(1.2), np.cos(1.2), 100
    unit = np.eye(order) - cosine * np.triu(np.ones((order, order)), 1)
    a = sine ** np.arange(order)[:, None] * unit
    norms = np.linalg.norm(np.linalg.inv(a / np.linalg.norm(a, axis=0)), axis=0)
    first = np.argmax(norms >= 1 / (8 * EPSILON[element])) + 1
    x, info = solve(target, cast(a, element))
    # Each column's norm is half as large again as the last, and is an estimate.
    assert abs(info - first) <= 1
    assert judge_lstsq(a[None], np.ones((1, order, 1)), x[None], True).failures == []


@on(*DEVICES)
@pytest.mark.sanitize
def test_the_first_dependent_column_or_row_is_named(target):
    a = np.repeat(matrices((1, 200, 150), kind="wellconditioned"), 5, 0)
    a[1, :, 0] = 0
    a[2, :, 70] = 2 * a[2, :, 3]
    a[2, :, 90] = 0
    a[3, :, 149] = a[3, :, 140] - a[3, :, 141]
    # The scale of a column does not matter.
    a[4] *= 2.0 ** np.linspace(-100, 100, 150).round()
    assert solve(target, a)[1].tolist() == [0, 1, 71, 150, 0]
    assert solve(target, a[:4].mT)[1].tolist() == [0, 1, 71, 150]


@on(*DEVICES)
def test_rcond(target):
    """The last column gives all rows one weight."""
    lasts = 1e-2, 1e-4, 1e-30, 0
    a = np.float32([[[1, 1, 0], [0, last, 1], [0, 0, 1]] for last in lasts])
    assert solve(target, a)[1].tolist() == [0, 0, 2, 2]
    assert solve(target, a, rcond=1e-3)[1].tolist() == [0, 2, 2, 2]
    assert solve(target, a, rcond=0)[1].tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize(
    ("target", "rows"),
    [case(target, rows) for target in (CPU, CUDA) for rows in (2**20, 2**24)]
    + [case(EMULATED_HOPPER, 2**15)],
)
def test_many_rows_are_not_a_deficient_rank(target, rows):
    a = np.ones((1, rows, 2), np.float32)
    a[0, :, 1] = 100 + 10 * np.random.default_rng(0).standard_normal(rows)
    b = a @ np.float32([[3], [-0.25]])
    x, info = target.compile(lstsq_text(a.shape, b.shape, "f32"))(a, b)
    assert info.tolist() == [0]
    np.testing.assert_allclose(x.ravel(), [3, -0.25], rtol=1e-3)
