"""kx.lstsq answers for every rank, and wherever heavy rows stand."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import scipy.linalg

from kxtest.accuracy import judge_lstsq
from kxtest.arrays import EPSILON, cast, type_of
from kxtest.qr_text import lstsq_text
from targets import CPU, CUDA, DEVICES, EMULATED_HOPPER, assert_same_bits, case, on, run

pytestmark = pytest.mark.xdist_group("deficient")


def solve(target, a, b, rcond=None, schedules=None):
    """X, info, the rank and the residuals. The CPU has one program for all sizes."""
    shapes = [(None, *([None] * 2 if target == CPU else x.shape[1:])) for x in (a, b)]
    text = lstsq_text(*shapes, type_of(a), rcond, reports=True, schedules=schedules)
    return run(target.compile(text), a, b)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def of_ranks(m, n, ranks):
    """Products of small integers, which every type holds exactly."""
    rng = np.random.default_rng(m + n)
    draw = partial(rng.choice, [*range(-9, 0), *range(1, 10)])
    return np.stack([draw((m, r)) @ draw((r, n)) for r in ranks]).astype(np.float64)


def assert_as_good_as_gelsd(a, b, ranks, results):
    x, _, rank, residuals = results
    assert rank.tolist() == ranks
    assert judge_lstsq(a, b, x, is_deficient=True).failures == []
    eps, wide = EPSILON[type_of(a)], np.longdouble
    for at in range(len(a)):
        own, _, found, _ = scipy.linalg.lstsq(a[at], b[at], 64 * eps)
        assert found == ranks[at]
        # One step of refinement in a wider type leaves the error in the row space.
        inverse = np.linalg.pinv(cast(a[at], "f64"), 1e-12)
        exact = inverse @ b[at]
        rest = b[at].astype(wide) - a[at].astype(wide) @ exact
        exact = exact + inverse @ rest
        floor = eps * np.linalg.norm(exact)
        allowed = 30 * max(np.linalg.norm(own - exact), floor)
        assert np.linalg.norm(x[at] - exact) <= allowed
        squares = (b[at].astype(np.float64) ** 2).sum(0)
        assert (abs(residuals[at] - (rest**2).sum(0)) <= 256 * eps * squares).all()


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [
        case(target, size, element)
        for target in DEVICES
        for size, element in [((40, 8, 2), "f32"), ((9, 30, 3), "f64")]
    ]
    + [
        case(target, size, element)
        for target in (CPU, CUDA)
        for size in [(16, 16, 40), (256, 128, 1), (70, 500, 2), (5000, 200, 3)]
        for element in ("f32", "f64")
    ]
    + [case(CUDA, (1024, 1024, 1), "f32"), case(CUDA, (300000, 8, 1), "f32")],
)
@pytest.mark.sanitize
def test_the_shortest_solution_at_every_rank(target, size, element):
    m, n, sides = size
    order = min(m, n)
    ranks = [order // 2, 0, 1, order - 1 - order // 8]
    a, b = (cast(x, element) for x in (of_ranks(m, n, ranks), normal(4, m, sides)))
    results = solve(target, a, b)
    assert results[1].tolist() == [rank + 1 for rank in ranks]
    assert_as_good_as_gelsd(a, b, ranks, results)


def with_dependent_columns(m, n, count, seed):
    """Zeros, twins and sums of two, at random places among small integers."""
    rng = np.random.default_rng(seed)
    a = rng.integers(-9, 10, (m, n)).astype(np.float64)
    for at in range(count):
        a[:, at] = a[:, rng.integers(count, n, at % 3)].sum(1)
    return a[:, rng.permutation(n)]


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [case(EMULATED_HOPPER, (50, 21), "f32")]
    + [
        case(target, size, element)
        for target in (CPU, CUDA)
        for size, element in [((50, 21), "f64"), ((90, 70), "f32"), ((600, 333), "f32")]
    ],
)
@pytest.mark.sanitize
def test_dependent_columns_stand_anywhere(target, size, element):
    m, n = size
    counts = [1, 2, n // 4, 2 * n // 3]
    a = np.stack([with_dependent_columns(m, n, count, count) for count in counts])
    a, b = cast(a, element), cast(normal(4, m, 2), element)
    ranks = [n - count for count in counts]
    assert_as_good_as_gelsd(a, b, ranks, solve(target, a, b))


@on(CPU, CUDA)
def test_the_null_space_of_complex_columns(target):
    a, b = (normal(2, 50, n) + 1j * normal(3, 50, n)[1:] for n in (21, 2))
    a[:, :, 3], a[:, :, 9] = 2j * a[:, :, 1], a[:, :, 5] - 1j * a[:, :, 17]
    x, info, rank, _ = solve(target, a, b)
    assert (info.tolist(), rank.tolist()) == ([4, 4], [19, 19])
    np.testing.assert_allclose(x, np.linalg.pinv(a, 1e-12) @ b, atol=1e-14)


@on(*DEVICES)
def test_a_zero_on_the_diagonal_need_not_be_a_dependent_column(target):
    a, b = np.zeros((1, 40, 8), np.float32), cast(normal(1, 40, 2), "f32")
    a[0, :7, 1:] = np.triu(np.ones((7, 7)))
    assert_as_good_as_gelsd(a, b, [7], solve(target, a, b))


@on(*DEVICES)
def test_a_tiny_twin_does_not_overflow(target):
    a, b = normal(1, 40, 8), 1e10 * normal(1, 40, 2)
    a[0, :, 5], a[0, :, 2] = a[0, :, 2], 2.0**-110 * a[0, :, 2]
    a, b = cast(a, "f32"), cast(b, "f32")
    assert_as_good_as_gelsd(a, b, [7], solve(target, a, b))


@on(*DEVICES)
def test_a_sound_matrix_is_not_touched_by_its_neighbours(target):
    a, b = cast(normal(3, 40, 8), "f32"), cast(normal(3, 40, 2), "f32")
    alone = solve(target, a, b)
    assert_as_good_as_gelsd(a, b, [8] * 3, alone)
    a[1, :, 5], a[2, 7, 2] = a[1, :, 1], np.nan
    x, info, rank, residuals = mixed = solve(target, a, b)
    assert_same_bits(*([each[:1] for each in all] for all in (alone, mixed)))
    assert (info.tolist(), rank.tolist()) == ([0, 6, 3], [8, 7, 0])
    assert np.isnan(x[2]).all()
    assert np.isnan(residuals[2]).all()


@on(*DEVICES)
def test_a_column_that_is_not_finite_gives_no_solution(target):
    a, b = cast(normal(4, 40, 8), "f32"), cast(normal(4, 40, 2), "f32")
    a[0, :, 0] = a[1, :, 3] = a[2, :, 7] = np.finfo(a.dtype).max / 2
    a[3, 39, 7] = np.inf
    x, info, rank, residuals = solve(target, a, b)
    assert (info.tolist(), rank.tolist()) == ([1, 4, 8, 8], [0] * 4)
    assert np.isnan(x).all()
    assert np.isnan(residuals).all()


def solve_exactly(a, b):
    """The shortest solution for a matrix of rank n - 1, in rational numbers."""
    a, b = (np.vectorize(Fraction)(cast(x, "f64")) for x in (a, b))
    n, rows = a.shape[1], np.c_[a.T @ a, a.T @ b]
    for j in range(n):
        if rows[j, j]:
            pivot = rows[j] / rows[j, j]
            rows -= np.outer(rows[:, j], pivot)
            rows[j] = pivot
        else:
            free = j
    null = rows[:, free] - np.eye(n, dtype=int)[free]
    x = rows[:, n:]
    return (x - np.outer(null, null @ x) / (null @ null)).astype(np.float64)


@on(*DEVICES)
def test_columns_of_very_different_scales(target):
    """Each coefficient is right in its own units, though gelsd drops the small ones."""
    a, b = np.repeat(normal(1, 40, 8), 4, 0), normal(4, 40, 2)
    a[:, :, 0], a[:, :, 1:4] = 1, np.arange(40)[:, None] % 3 == np.arange(3)
    a[1, :, 6] *= 1e-12
    a[2:, :, 3] = normal(40)
    a[2, :, 4] = a[2, :, 7] = 1e9 * a[2, :, 4]
    a[3, :, 7] = 2.0**30 * a[3, :, 4]
    a, b = cast(a, "f32"), cast(b, "f32")
    x, info, rank, _ = solve(target, a, b)
    assert (info.tolist(), rank.tolist()) == ([4, 4, 8, 8], [7] * 4)
    for at in range(4):
        errors = x[at] - solve_exactly(a[at], b[at])
        effects = np.linalg.norm(a[at], axis=0)[:, None] * abs(errors)
        assert effects.max() <= 32 * EPSILON["f32"] * np.linalg.norm(b[at])


def weigh(a, b, rows, ratio):
    a[rows] *= ratio
    b[rows] *= ratio


@pytest.mark.parametrize(
    ("target", "size"),
    [case(target, (40, 8)) for target in DEVICES]
    + [case(target, (1000, 100)) for target in (CPU, CUDA)],
)
@pytest.mark.sanitize
def test_heavy_rows_are_solved_wherever_they_stand(target, size):
    m, n = size
    a, b = normal(5, m, n), normal(5, m, 2)
    # Constraints that each name one unknown.
    a[3, -3:] = np.eye(n)[[1, 4, 6]] + np.eye(n)[2]
    places = (
        slice(4),
        slice(-4, None),
        slice(2, None, m // 4),
        slice(-3, None),
        [m // 2],
    )
    for at, rows in enumerate(places):
        weigh(a[at], b[at], rows, 1e15 if at == 4 else 1e8)
    a, b = cast(a, "f32"), cast(b, "f32")
    x, info, rank, residuals = solve(target, a, b)
    assert (info.tolist(), rank.tolist()) == ([0] * 5, [n] * 5)
    for at in range(5):
        order = np.argsort(-abs(a[at]).max(1))
        q, r, p = scipy.linalg.qr(cast(a[at, order], "f64"), pivoting=True)
        rotated = q.T @ b[at, order]
        exact = scipy.linalg.solve_triangular(r[:n], rotated[:n])
        limit = 32 * EPSILON["f32"]
        assert np.linalg.norm(x[at, p] - exact) <= limit * np.linalg.norm(exact)
        np.testing.assert_allclose(residuals[at], (rotated[n:] ** 2).sum(0), limit)


@on(*DEVICES)
def test_heavy_rows_hide_no_dependence(target):
    a, b = np.repeat(normal(1, 40, 8), 2, 0), normal(2, 40, 2)
    a[0, :, 6] = a[0, :, 2]
    weigh(a[0], b[0], [5, 30], 1e9)
    # Standardized Celsius and Fahrenheit, whose light rows differ by rounding alone.
    celsius = np.float32(15 + 8 * a[1, :, 0])
    celsius[0] = celsius[1:].mean()
    for at, degrees in enumerate((celsius, celsius * 1.8 + 32)):
        a[1, :, at] = (degrees - degrees.mean()) / degrees.std()
    a[1, 0, 2:] = 0
    a, b = cast(a, "f32"), cast(b, "f32")
    x, info, rank, _ = solve(target, a, b)
    assert (info.tolist(), rank.tolist()) == ([7, 2], [7, 7])
    np.testing.assert_allclose(x[0], solve_exactly(a[0], b[0]), atol=1e-5)
    np.testing.assert_allclose(x[1, 0], x[1, 1], atol=1e-5)


@on(*DEVICES)
def test_a_wide_matrix_with_huge_columns_is_solved(target):
    a, b = normal(1, 9, 30), normal(1, 9, 3)
    a[:, :, -2:] *= 1e30
    x, info, rank, residuals = solve(target, a, b)
    assert (info.tolist(), rank.tolist(), residuals.any()) == ([0], [9], False)
    np.testing.assert_allclose(a @ x, b, atol=1e-14)


@on(CPU, CUDA)
def test_rcond_truncates(target):
    u, v = (np.linalg.qr(normal(1, m, 8))[0] for m in (40, 8))
    a, b = u * [1, 1, 1, 1, 1, 1e-7, 1e-7, 1e-7] @ v.mT, normal(1, 40, 2)
    assert solve(target, a, b)[2].tolist() == [8]
    x, _, rank, _ = solve(target, a, b, rcond=1e-4)
    assert rank.tolist() == [5]
    np.testing.assert_allclose(x, np.linalg.pinv(a, 1e-4) @ b, atol=1e-5)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.sanitize
def test_several_blocks_share_a_problem(target):
    a, b = normal(2, 66000, 3), normal(2, 66000, 1)
    a[1, :, 2] = a[1, :, 0]
    a, b = cast(a, "f32"), cast(b, "f32")
    results = solve(target, a, b, schedules="#kx.crew<warps = 2, blocks = 4>")
    assert_as_good_as_gelsd(a, b, [3, 2], results)
