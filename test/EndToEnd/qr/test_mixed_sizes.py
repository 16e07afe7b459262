"""Batches whose matrices each have their own sizes."""

import numpy as np
import pytest

from files import load, save
from kxtest.accuracy import judge_lstsq
from kxtest.arrays import EPSILON, widen
from kxtest.qr_text import masked_factors_text, masked_lstsq_text
from matmul_checks import normal
from qr_checks import assert_columns_close, assert_passes
from targets import CPU, CUDA, DEVICES, EMULATED_HOPPER, case, on, run

CASES = [
    case(target, size, element)
    for target in (CPU, CUDA)
    for size in [(24, 10), (10, 24), (260, 130)]
    for element in ("f32", "c128")
] + [case(EMULATED_HOPPER, (24, 10), "f32"), case(EMULATED_HOPPER, (10, 40), "c64")]


def list_sizes(m, n):
    """Tall and wide ones, whatever the batch is."""
    return [(m, n), (m // 2, n // 2), (m - 1, 3), (3, n - 1), (1, 1), (7, 7)]


def spoil(array, sizes):
    """With NaN beyond each matrix's sizes."""
    for matrix, (rows, columns) in zip(array, sizes, strict=True):
        matrix[rows:], matrix[:, columns:] = np.nan, np.nan
    return array


@pytest.mark.parametrize(("target", "size", "element"), CASES)
def test_the_factors_are_in_the_corners(target, size, element):
    sizes = list_sizes(*size)
    a = spoil(normal((len(sizes), *size), element), sizes)
    program = target.compile(masked_factors_text((None, *size), element))
    q, r = run(program, a, *np.int32(sizes).T)
    for at, (m, n) in enumerate(sizes):
        k = min(m, n)
        assert_passes(a[None, at, :m, :n], q[None, at, :m, :k], r[None, at, :k, :n])


@pytest.mark.parametrize(("target", "size", "element"), CASES)
@pytest.mark.sanitize
def test_least_squares(target, size, element):
    sizes = list_sizes(*size)
    a = spoil(normal((len(sizes), *size), element), sizes)
    b = spoil(normal((len(a), size[0], 2), element, 1), [(m, 2) for m, _ in sizes])
    is_tall = size[0] >= size[1]
    twins = a[1].T if is_tall else a[1]
    twins[2] = twins[0]
    program = target.compile(masked_lstsq_text(a.shape, b.shape, element))
    x, info, rank, residuals = run(program, a, b, *np.int32(sizes).T)

    assert rank.tolist() == [min(each) - (at == 1) for at, each in enumerate(sizes)]
    assert info.tolist() == ([0, 3, 0, 4, 0, 0] if is_tall else [0, 3, 4, 0, 0, 0])
    for at, (m, n) in enumerate(sizes):
        own = a[None, at, :m, :n], b[None, at, :m]
        assert judge_lstsq(*own, x[None, at, :n], is_deficient=True).failures == []
        exact = np.linalg.pinv(widen(own[0]), 1e-12) @ own[1]
        assert_columns_close(x[None, at, :n], exact, 1024)
        assert not x[at, n:].any()
        squares = (abs(own[1] - own[0] @ exact) ** 2).sum(1)[0]
        atol = 256 * m * EPSILON[element]
        np.testing.assert_allclose(residuals[at], squares, atol=atol)


@on(*DEVICES)
def test_counts_out_of_range(target):
    a, b = normal((4, 6, 3), "f32"), normal((4, 6, 1), "f32", 1)
    rows, columns = np.int32([6, 2**31 - 1, 6, -5]), np.int32([3, 99, -1, 0])
    a[1], b[1] = a[0], b[0]
    program = target.compile(masked_lstsq_text(a.shape, b.shape, "f32"))
    x, info, rank, residuals = run(program, a, b, rows, columns)
    assert (info.tolist(), rank.tolist()) == ([0] * 4, [3, 3, 0, 0])
    np.testing.assert_array_equal(x[1:], [x[0], 0 * x[0], 0 * x[0]])
    np.testing.assert_allclose(residuals[2:, 0], [(b[2] ** 2).sum(), 0], 1e-6)


def test_the_command_takes_counts_of_any_integer_type(kx, tmp_path):
    save(tmp_path, x=np.ones((2, 2, 2)), rows=[1, 2], columns=np.uint8([2, 1]))
    kx("mask", "x.npy", "rows.npy", "columns.npy", "-o", "y.npy", "--device=cpu")
    assert load(tmp_path, "y")[0].tolist() == [[[1, 1], [0, 0]], [[1, 0], [1, 0]]]
