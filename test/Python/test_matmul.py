"""kx.matmul on NumPy's arrays."""

import numpy as np
import pytest

import kx
from samples import F32, assert_close, normal

PAIRS = [
    ((5, 4), (4, 3)),
    ((4,), (4, 3)),
    ((5, 4), (4,)),
    ((4,), (4,)),
    ((2, 5, 4), (4, 3)),
    ((4,), (2, 4, 3)),
    ((2, 1, 5, 4), (3, 4, 3)),
    ((1, 5, 4), (6, 4, 3)),
    ((1, 5, 4), (1, 1, 4, 3)),
    ((5, 0), (0, 3)),
    ((0, 5, 4), (1, 4, 3)),
]


@pytest.mark.parametrize("shapes", PAIRS, ids=str)
def test_shapes_follow_numpy(shapes):
    a, b = normal(*shapes[0]), normal(*shapes[1], seed=1)
    product = a @ b
    assert_close(kx.matmul(a, b), product)
    c = normal(*product.shape, seed=2)
    assert_close(kx.matmul(a, b, c, 2, -3), 2 * product - 3 * c)
    out = np.empty(product.shape)
    assert kx.matmul(a, b, out=out) is out
    assert_close(out, product)


def test_transposed_views():
    a, b = normal(2, 4, 5).mT, normal(3, 4, seed=1).T
    assert_close(kx.matmul(a, b), a @ b)
    assert_close(kx.matmul(a, b.copy()), a @ b)


def test_the_whole_epilogue():
    a, b, c = normal(2, 5, 4), normal(4, 3, seed=1), normal(2, 5, 3, seed=2)
    bias, rows = normal(3, seed=3), normal(5, 1, seed=4)
    x = 2 * 0.25 * rows * (a @ b) + 0.5 * c + bias
    d = kx.matmul(a, b, c, 2, 0.5, bias, "silu", scales=(rows, 0.25))
    assert_close(d, x / (1 + np.exp(-x)))
    assert_close(kx.matmul(a, b, bias, beta=2), a @ b + 2 * bias)
    assert_close(kx.matmul(a, b, c * np.nan), a @ b)


def test_types():
    a, b = np.float16(normal(5, 4)), np.float16(normal(4, 3, seed=1))
    exact = np.float64(a) @ np.float64(b)
    assert kx.matmul(a, b).dtype == np.float16
    wide = kx.matmul(a, b, bias=np.ones(3), out_dtype=np.float32)
    assert wide.dtype == np.float32
    assert_close(wide, exact + 1, F32, 4)


def test_out_may_be_any_operand_or_view():
    a, b, c = (normal(4, 4, seed=seed) for seed in range(3))
    expected = a @ b + c
    for at in range(3):
        operands = [a.copy(), b.copy(), c.copy()]
        kx.matmul(*operands, beta=1, out=operands[at])
        assert_close(operands[at], expected)
    memory = np.zeros((4, 8))
    kx.matmul(a, b, c, beta=1, out=memory[:, ::2].T)
    assert_close(memory[:, ::2].T, expected)
    assert not memory[:, 1::2].any()
