"""Inputs on which other libraries have gone wrong, each with its right result."""

import numpy as np
import pytest

from kxtest.arrays import EPSILON
from kxtest.text import qr_text
from qr_checks import assert_passes, compile_qr, matrices
from targets import (
    DEVICES,
    on,
    run,
)

EPS = EPSILON["f32"]


def factor(target, rows):
    a = np.array([rows], np.float32)
    h, tau = run(compile_qr(target, *a.shape[1:]), a)
    return np.triu(h[0]).astype(np.float64), tau[0].astype(np.float64)


def assert_factors_as(target, rows, expected_r, expected_tau):
    """R within 8 eps of its column's norm, tau within 8 eps, zeros exactly."""
    r, tau = factor(target, rows)
    expected_r, expected_tau = np.array(expected_r), np.array(expected_tau)
    allowed = 8 * EPS * np.linalg.norm(expected_r, axis=0) * (expected_r != 0)
    assert (abs(r[: len(expected_r)] - expected_r) <= allowed).all(), r
    assert (abs(tau - expected_tau) <= 8 * EPS * (expected_tau != 0)).all(), tau


@on(*DEVICES)
def test_two_by_two(target):
    r = [[-3.1622776e-20, -4.4271889e-20], [0, -6.32456e-21]]
    assert_factors_as(target, 1e-20 * np.array([[1, 2], [3, 4]]), r, [1.3162278, 0])
    for c in (2.0**100, 2.0**-100):
        r = c * np.array([[-5, -2.2], [0, 0.4]])
        assert_factors_as(target, c * np.array([[3, 1], [4, 2]]), r, [1.6, 0])
    assert_factors_as(target, [[0, 1], [0, 2]], [[0, 1], [0, 2]], [0, 0])


@on(*DEVICES)
def test_signs_of_the_diagonal(target):
    r, _ = factor(target, [[1, 1, 0], [1, 0, 1], [0, 1, 1]])
    expected = [-1.4142136, 1.2247449, 1.1547005]
    np.testing.assert_allclose(np.diag(r), expected, rtol=0, atol=8 * EPS * 2**0.5)


@on(*DEVICES)
def test_long_column_of_ones(target):
    a = np.ones((1, 40000, 1), np.float32)
    h, tau = run(compile_qr(target, 40000, 1), a)
    assert abs(float(h[0, 0, 0]) + 200) <= 8 * EPS * 200
    assert abs(float(tau[0, 0]) - 1.005) <= 8 * EPS


@on(*DEVICES)
def test_ones_whose_remainder_goes_subnormal(target):
    a = np.ones((5, 32, 32), np.float32)
    assert_passes(a, *run(compile_qr(target, 32, 32), a), constant=True)


@on(*DEVICES)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 3, 3)], ids=str)
def test_empty(target, shape):
    h, tau = run(target.compile(qr_text(shape, "f32")), np.zeros(shape, np.float32))
    assert (h.shape, tau.shape) == (shape, (*shape[:-2], min(shape[-2:])))


@on(*DEVICES)
def test_one_program_takes_any_batch(target):
    program = compile_qr(target, 3, 3)
    h, tau = run(program, np.zeros((0, 3, 3), np.float32))
    assert (h.shape, tau.shape) == ((0, 3, 3), (0, 3))
    for batch in (1, 7, 270000):
        a = matrices((batch, 3, 3))
        assert_passes(a, *run(program, a))
