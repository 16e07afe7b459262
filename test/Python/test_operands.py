"""Operands that are not plain arrays of floats: integers, lists, masked arrays."""

import numpy as np
import pytest

import kx
from samples import conditioned


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64"])
def test_a_product_of_integers_is_refused(dtype):
    a, b = np.array([[10**9 + 7]]).astype(dtype), np.array([[10**9 + 9]])
    for operands in (a, b), (b, a), (a[0], a[0]):
        with pytest.raises(kx.ArrayTypeError, match="would round a product of integ"):
            kx.matmul(*operands)


def test_integers_beside_floats_keep_their_digits():
    odd, one = np.array([[2**24 + 1]], np.int32), np.ones((1, 1))
    assert kx.matmul(odd, np.float32(one)).item() == 2**24 + 1
    assert (
        kx.matmul(one, one, odd, beta=1, bias=odd, scales=odd).item() == 3 * odd[0, 0]
    )
    assert kx.lstsq(one, odd).solution.item() == 2**24 + 1
    assert kx.ormqr(*kx.geqrf(one), np.int8(one)).item() == 1
    assert kx.qr([odd, odd])[1].R.item() == 2**24 + 1


@pytest.mark.parametrize(
    "call",
    [
        lambda a, masked: kx.qr(masked),
        lambda a, masked: kx.qr([a, masked]),
        lambda a, masked: kx.geqrf(masked),
        lambda a, masked: kx.orgqr(a, masked[0]),
        lambda a, masked: kx.ormqr(a, a[0], masked),
        lambda a, masked: kx.solve_triangular(masked, a),
        lambda a, masked: kx.lstsq(a, masked[0]),
        lambda a, masked: kx.matmul(masked, a),
        lambda a, masked: kx.matmul(a, a, masked, beta=1),
        lambda a, masked: kx.matmul(a, a, bias=masked[0]),
        lambda a, masked: kx.matmul(a, a, scales=np.ma.masked),
        lambda a, masked: kx.matmul(a, a, out=masked),
    ],
)
def test_a_masked_array_is_refused(call):
    a = conditioned(3, 3)
    with pytest.raises(kx.ArrayTypeError, match="is a masked array"):
        call(a, np.ma.masked_array(a, np.eye(3)))


class Frame:
    """As a DataFrame with a column of dummies, it converts to objects."""

    ndim = 2

    def __array__(self, dtype=None, copy=None):
        return np.array([[3.0, True], [4.0, False]], object)


def test_whatever_numpy_converts():
    rows = [[3, 1], [4, 0]]
    expected = kx.qr(np.float64(rows)).R
    for given in rows, tuple(map(tuple, rows)), list(np.array(rows)), Frame():
        np.testing.assert_array_equal(kx.qr(given).R, expected, strict=True)
        np.testing.assert_allclose(kx.lstsq(given, [5, 4]).solution, [1, 2])
    assert kx.qr([rows, rows]).R.shape == (2, 2, 2)
    assert [each.R.shape for each in kx.qr([Frame(), Frame()])] == [(2, 2)] * 2
    assert kx.matmul([[1.0, 2.0]], [3, 4]).tolist() == [11]
