"""kx.lstsq: its solutions, and its report of a deficient rank."""

import numpy as np
import pytest

from kxtest.accuracy import judge_lstsq
from kxtest.arrays import EPSILON, cast
from kxtest.program import Program
from kxtest.qr_text import lstsq_text
from qr_checks import assert_columns_close, matrices
from targets import CPU, CUDA, DEVICES, EMULATED_HOPPER, GPU_BACK_ENDS, case, on, run


def solve(target, a, b=None, rcond=None):
    b = np.ones((*a.shape[:-1], 1), a.dtype) if b is None else b
    element = "f64" if a.dtype == np.float64 else "f32"
    return run(target.compile(lstsq_text(a.shape, b.shape, element, rcond)), a, b)


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [
        case(target, size, element)
        for target in DEVICES
        for size, element in [
            ((64, 32, 1), "f32"),
            ((4, 3, 2), "f64"),
            ((30, 20, 9), "f64"),
            ((20, 20, 300), "f64"),
            ((7, 30, 2), "f32"),
            ((300, 140, 40), "f32"),
            ((135, 210, 3), "f64"),
        ]
    ]
    + [
        case(target, size, "f32")
        for target in GPU_BACK_ENDS
        for size in [(4096, 128, 1), (1100, 1030, 70), (600, 2100, 5), (70000, 64, 2)]
    ],
)
def test_against_lapack(target, size, element):
    m, n, sides = size
    a = matrices((2, m, n), element, "wellconditioned")
    b = cast(a @ matrices((2, n, sides), element, seed=1), element)
    b += matrices(b.shape, element, seed=2) * abs(b).mean(1, keepdims=True)
    x, info = solve(target, a, b)
    assert info.tolist() == [0, 0]
    assert judge_lstsq(a, b, x).failures == []
    assert_columns_close(x, np.linalg.pinv(cast(a, "f64")) @ b, 64)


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
    assert np.isnan(x[1]).all()
    assert np.isfinite(x[::2]).all()


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_kahans_matrix_is_reported(target, element):
    sine, cosine, order = np.sin(1.2), np.cos(1.2), 100
    unit = np.eye(order) - cosine * np.triu(np.ones((order, order)), 1)
    a = sine ** np.arange(order)[:, None] * unit
    norms = np.linalg.norm(np.linalg.inv(a / np.linalg.norm(a, axis=0)), axis=0)
    first = np.argmax(norms >= 1 / (4 * order**0.5 * EPSILON[element])) + 1
    x, info = solve(target, cast(a, element))
    # Each column's norm is half as large again as the last, and is an estimate.
    assert abs(info - first) <= 1
    assert np.isnan(x).all()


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


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.sanitize
def test_one_kernel_takes_a_batch_of_tiny_problems(target, tmp_path):
    a, b = matrices((45, 7, 3), kind="wellconditioned"), matrices((45, 7, 2), seed=1)
    a[::4, :, 1] = a[::4, :, 0]
    text = lstsq_text((None, 7, 3), (None, 7, 2), "f32")
    x, info = run(target.compile(text), a, b)
    is_deficient = np.arange(45) % 4 == 0
    np.testing.assert_array_equal(info, 2 * is_deficient)
    assert np.isnan(x[is_deficient]).all()
    assert judge_lstsq(*(each[~is_deficient] for each in (a, b, x))).failures == []

    Program(text, "cuda", dump_dir=str(tmp_path))
    assert (
        len([path for path in tmp_path.glob("*.ptx") if "copy" not in path.name]) == 1
    )


@on(*DEVICES)
def test_rcond(target):
    a = np.float32([[[1, 1], [0, last]] for last in (1e-2, 1e-4, 1e-30, 0)])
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


@on(*DEVICES)
@pytest.mark.parametrize("size", [(3, 0), (0, 3)], ids=str)
def test_empty(target, size):
    x, info = solve(target, np.zeros(size, np.float32))
    np.testing.assert_array_equal(x, np.zeros((size[1], 1)))
    assert info == 0


@on(*DEVICES)
def test_sixteen_bits_and_two_batch_dimensions(target):
    a, b = (cast(matrices((6, 30, n), seed=n), "f16") for n in (8, 2))
    inputs = a.reshape(2, 3, 30, 8), b.reshape(2, 3, 30, 2)
    program = target.compile(
        lstsq_text((None, None, 30, 8), (None, None, 30, 2), "f16")
    )
    x, info = run(program, *inputs)
    assert info.tolist() == [[0] * 3] * 2
    expected = np.linalg.pinv(cast(a, "f64")) @ cast(b, "f64")
    assert_columns_close(x.reshape(6, 8, 2), expected, 1)
