"""kx.lstsq: its solutions, and its report of one that is not finite."""

import numpy as np
import pytest

from kxtest.accuracy import judge_lstsq
from kxtest.arrays import cast
from kxtest.program import Program
from kxtest.qr_text import lstsq_text
from qr_checks import assert_columns_close, matrices, solve
from targets import CUDA, DEVICES, EMULATED_HOPPER, GPU_BACK_ENDS, case, on, run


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


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.sanitize
def test_one_kernel_solves_a_batch_of_tiny_problems(target, tmp_path):
    """A second one takes those whose rank is deficient."""
    a, b = matrices((45, 7, 3), kind="wellconditioned"), matrices((45, 7, 2), seed=1)
    a[::4, :, 1] = a[::4, :, 0]
    text = lstsq_text((None, 7, 3), (None, 7, 2), "f32")
    x, info = run(target.compile(text), a, b)
    is_deficient = np.arange(45) % 4 == 0
    np.testing.assert_array_equal(info, 2 * is_deficient)
    assert judge_lstsq(a, b, x).failures == []

    Program(text, "cuda", dump_dir=str(tmp_path))
    assert len(list(tmp_path.glob("*.ptx"))) == 2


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


@on(*DEVICES)
@pytest.mark.parametrize(("element", "exponent"), [("f32", 126), ("f64", 1022)])
def test_entries_near_overflow(target, element, exponent):
    a = cast(2.0**exponent * np.array([[[2.5, 1], [1, 2], [0.5, -1]]]), element)
    x, info = solve(target, a, a.copy())
    assert info.tolist() == [0]
    assert_columns_close(x, np.eye(2)[None], 4)
    x, info = solve(target, a.mT, a.mT[:, :, :1].copy())
    assert info.tolist() == [0]
    small = cast(a.mT, "f64") / 2.0**exponent
    assert_columns_close(x, np.linalg.pinv(small) @ small[:, :, :1], 4)


@on(*DEVICES)
@pytest.mark.parametrize("size", [(6, 3), (3, 6), (260, 140)], ids=str)
def test_a_solution_that_is_not_finite_is_reported(target, size):
    """Its other columns are solved all the same."""
    m, n = size
    a = np.repeat(matrices((1, m, n), kind="wellconditioned"), 6, 0)
    b = np.ones((6, m, 2), np.float32)
    b[1, -1, 1], b[2, 0, 1], b[3, -1, 1] = np.nan, np.inf, np.nan
    # No reflector acts on this one.
    a[3] = np.eye(m, n)
    a[4] *= 1e-30
    b[4, :, 1] = 1e30
    a[5, 0, 0] = np.nan
    x, info = solve(target, a, b)
    assert info.tolist() == [0, -1, -1, -1, -1, 1]
    assert_columns_close(
        x[:5, :, :1], np.linalg.pinv(cast(a[:5], "f64")) @ b[:5, :, :1], 64
    )


@on(*DEVICES)
@pytest.mark.parametrize("rcond", [None, 0])
def test_a_column_whose_norm_overflows_is_reported(target, rcond):
    a = np.float32([[[3e38], [3e38]]])
    assert solve(target, a, rcond=rcond)[1].tolist() == [1]
