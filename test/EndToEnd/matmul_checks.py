"""Operands for the tests of kx.matmul, and the check of a product."""

import numpy as np

from kxtest.accuracy import MatmulReference
from kxtest.arrays import cast
from kxtest.inputs import draw_like, numpy_normal

ANY = (None, None, None)


def normal(shape, element, seed=0):
    return cast(np.array(draw_like(element, numpy_normal(seed))(shape)), element)


def operands(batch, m, n, k, element, result=None):
    a, b = normal((batch, m, k), element, 1), normal((batch, k, n), element, 2)
    return a, b, normal((batch, m, n), result or element, 3)


def stored(a, b, transposes):
    def store(x, letter):
        x = x.conj() if letter in "hc" else x
        return x.mT.copy() if letter in "th" else x

    return list(map(store, (a, b), transposes))


def embedded(array, offset, padding):
    """`array` amid NaN, `offset` elements into rows of 16 i + `padding`."""
    batch, rows, columns = array.shape
    shape = batch, rows + 1, (columns // 16 + 2) * 16 + padding
    view = np.full(shape, np.nan, array.dtype)[:, :rows, offset : offset + columns]
    view[...] = array
    return view


def assert_product(d, *inputs, **factors):
    assert MatmulReference(*inputs, **factors).judge(d).failures == []
