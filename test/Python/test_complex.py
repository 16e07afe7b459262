"""Complex arrays of NumPy."""

import numpy as np
import pytest

import kx
from samples import F32, assert_all_close, assert_close, complex_normal


@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (1, 1), (0, 3)], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_copies_numpy(shape, mode):
    a = complex_normal(2, *shape)
    assert_all_close(kx.qr(a, mode), np.linalg.qr(a, mode))
    q, r = kx.qr(a.astype(np.complex64), mode)
    assert q.dtype == r.dtype == np.complex64
    assert_all_close((q, r), np.linalg.qr(a, mode), F32)


def test_pivoting():
    a = complex_normal(9, 6)
    q, r, p = kx.qr(a, pivoting=True)
    assert_all_close((q, r), np.linalg.qr(a[:, p]))
    assert (np.diff(abs(r.diagonal())) < 0).all()


def test_real_and_complex_operands_mix():
    a, b = complex_normal(6, 3), complex_normal(6, 2, seed=1)
    for left, right in (a, b.real), (a.real, b), (a.astype(np.complex64), b.real):
        result = kx.lstsq(left, right)
        x, residuals, *_ = np.linalg.lstsq(left, right)
        assert_all_close((result.solution, result.residuals), (x, residuals))
        assert result.residuals.dtype == np.float64
        assert_close(kx.matmul(left.T, right), left.T @ right)


def test_every_term_of_a_matmul():
    a, b, c = (complex_normal(2, 4, 4, seed=seed) for seed in range(3))
    d = kx.matmul(a, b, c, 2 - 1j, 3j, bias=c[0, 0].real, scales=(1j, c[0, :, :1]))
    assert_close(d, (2 - 1j) * 1j * c[0, :, :1] * (a @ b) + 3j * c + c[0, 0].real)
    expected = 2 * a @ b + 1j * c
    assert kx.matmul(a, b, c, 2, 1j, out=c) is c
    assert_close(c, expected)


def test_an_array_that_is_aligned_only_to_its_parts():
    a = complex_normal(5, 3)
    records = np.zeros(a.shape, [("weight", "f8"), ("z", "c16")])
    shifted = np.zeros(2 * a.size + 1)[1:].view(complex).reshape(a.shape)
    for view in records["z"], shifted:
        view[...] = a
        assert_all_close(kx.qr(view), np.linalg.qr(a))
        assert_close(kx.matmul(a, 1j * np.eye(3), out=view), 1j * a)


def test_check_names_an_overflow():
    a = np.full((4, 1), 2e38j, np.complex64)
    with pytest.raises(np.linalg.LinAlgError, match="overflows"):
        kx.lstsq(a, np.ones(4, np.complex64), check=True)
