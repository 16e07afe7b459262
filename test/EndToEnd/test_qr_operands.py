"""kx.qr gives the same result wherever its operands lie, and keeps to them."""

import numpy as np
import pytest

from qr_checks import assert_passes, compile_qr, matrices
from targets import (
    DEVICES,
    GPU_BACK_ENDS,
    assert_same_bits,
    assert_surroundings_untouched,
    case,
    padded,
    strided_copies,
)

pytestmark = pytest.mark.parametrize(
    ("target", "size"),
    [case(target, size) for target in DEVICES for size in [(10, 5), (260, 210)]]
    + [case(target, (700, 530)) for target in GPU_BACK_ENDS],
    scope="module",
)


def test_strided_input(target, size):
    program, a = compile_qr(target, *size), matrices((2, *size))
    packed = program(a)
    assert_passes(a, *packed)
    for view in strided_copies(a):
        assert_same_bits(program(view), packed)


def test_broadcast_input(target, size):
    program, a = compile_qr(target, *size), matrices((1, *size))
    broadcast = np.broadcast_to(a, (2, *size))
    assert_same_bits(program(broadcast), program(broadcast.copy()))


def test_strided_results(target, size):
    program, a = compile_qr(target, *size), matrices((2, *size))
    views = [padded(a), padded(a[:, 0])]
    assert_passes(a, *program(a, outputs=views))
    for view in views:
        assert_surroundings_untouched(view)


def test_in_place(target, size):
    program, a = compile_qr(target, *size), matrices((2, *size))
    expected = program(a)
    assert_same_bits(program(a, outputs=[a, np.zeros_like(a[:, 0])]), expected)


def test_nan_and_infinity_stay_in_their_matrix(target, size):
    program, a = compile_qr(target, *size), matrices((4, *size))
    clean = program(a)
    a[1, 3, 2], a[2, 0, 0] = np.nan, np.inf
    h, tau = program(a)
    assert not np.isfinite(h[1]).all()
    assert not np.isfinite(h[2]).all()
    assert_same_bits([h[::3], tau[::3]], [each[::3] for each in clean])
