"""Bad input raises an exception that names it, and never ends the interpreter."""

import random

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import kx

A, B = np.ones((4, 3)), np.ones((5, 2))
READ_ONLY = np.broadcast_to(0.0, (4, 4))

CASES = [
    (lambda: kx.qr("text"), TypeError, "a is a str"),
    (lambda: kx.qr([[1, 2], [3]]), ValueError, "a is not a rectangular array"),
    (lambda: kx.qr([A, None]), TypeError, r"a\[1\] is a NoneType"),
    (lambda: kx.qr([A, A[0]]), LinAlgError, r"\(3,\), of rank 1"),
    (lambda: kx.qr(A[0]), LinAlgError, "at least 2 dimensions"),
    (lambda: kx.qr(np.float64(1)), LinAlgError, "of rank 0"),
    (lambda: kx.qr(A.astype(np.clongdouble)), TypeError, "dtype complex256"),
    (lambda: kx.matmul(A.T, A, alpha=np.complex64(1j)), TypeError, "is complex, but"),
    (lambda: kx.matmul(A.T, A, bias=1j * A[0]), TypeError, "dtype complex128"),
    (lambda: kx.qr(A.astype(object)), TypeError, "dtype object"),
    (lambda: kx.qr(A.astype(np.longdouble)), TypeError, "dtype float128"),
    (lambda: kx.qr(A, "raw"), ValueError, "mode is 'raw'.*'r'"),
    (lambda: kx.qr(A, precision="low"), ValueError, "precision is 'low'"),
    (lambda: kx.orgqr(A, np.ones(4)), ValueError, r"tau has the shape \(4,\)"),
    (lambda: kx.orgqr(A, A[0], "r"), ValueError, "mode is 'r'"),
    (lambda: kx.ormqr(A, A[0], B), ValueError, r"c has the shape \(5, 2\)"),
    (lambda: kx.solve_triangular(A, A), LinAlgError, "must be square"),
    (lambda: kx.lstsq(A, B), LinAlgError, r"\(4, 3\) and b has the shape \(5, 2\)"),
    (lambda: kx.lstsq(A, A, rcond=-1), ValueError, "rcond is -1"),
    (lambda: kx.lstsq(A, [1, 2, None, 4]), TypeError, "b is a list"),
    (
        lambda: kx.matmul(A.T, B),
        ValueError,
        r"\(3, 4\) .* as many rows as the first has columns",
    ),
    (
        lambda: kx.matmul(np.ones((2, 3, 4)), [A] * 3 * np.ones(1)),
        ValueError,
        "broadcast",
    ),
    (
        lambda: kx.matmul(A, A.T, bias=A[0]),
        ValueError,
        "the second needs as many columns",
    ),
    (lambda: kx.matmul(A, A.T, activation="tanh"), ValueError, "activation is 'tanh'"),
    (lambda: kx.matmul(A, A.T, out=B), ValueError, r"out has the shape \(5, 2\)"),
    (lambda: kx.matmul(A, A.T, out=READ_ONLY), ValueError, "read-only"),
    (lambda: kx.matmul(A, A.T, out_dtype=np.int32), TypeError, "not int32"),
    (lambda: kx.qr(np.broadcast_to(1.0, (2**25, 2**25))), MemoryError, "allocate"),
]


@pytest.mark.parametrize(("call", "error", "message"), CASES, ids=[c[2] for c in CASES])
def test_the_message_names_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_random_operands_give_a_result_or_one_of_our_errors():
    rng = random.Random(0)
    functions = {kx.qr: 1, kx.geqrf: 1, kx.orgqr: 2, kx.ormqr: 3, kx.matmul: 2}
    functions |= {kx.solve_triangular: 2, kx.lstsq: 2}
    results = 0
    for _ in range(3000):
        function, count = rng.choice(list(functions.items()))
        shapes = [
            rng.choices([0, 1, 2, 2, 2, 3], k=rng.randrange(5)) for _ in range(count)
        ]
        values = 0.0, 1.0, 1e308, np.nan, np.inf
        try:
            function(*(np.full(shape, rng.choice(values)) for shape in shapes))
        except kx.ShapeError:
            continue
        results += 1
    assert results > 500
