"""The factorizations and solves on NumPy's arrays, against numpy.linalg."""

import pickle

import numpy as np
import pytest

import kx
from samples import F32, SHAPES, assert_all_close, assert_close, conditioned, normal

shapes = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@shapes
@pytest.mark.parametrize("batch", [(), (3,), (2, 1, 3), (1,) * 9], ids=str)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(shape, batch, mode):
    a = conditioned(*batch, *shape)
    result = kx.qr(a, mode)
    assert_all_close((result.Q, result.R), np.linalg.qr(a, mode))


@shapes
def test_r_alone_and_positive(shape):
    a = conditioned(3, *shape)
    q, r = kx.qr(a, "r")
    assert q is None
    assert_close(r, np.linalg.qr(a, "r"))
    q, positive = kx.qr(a, positive=True)
    assert_close(positive, r * np.sign(r.diagonal(0, -2, -1))[..., None])
    assert_close(q @ positive, a)


def unaligned(a):
    memory = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    memory[...] = a
    return memory


VIEWS = {
    "reversed": lambda a: a[::-1, :, ::-1, ::-1],
    "stepped": lambda a: a[:, ::2, ::2],
    "transposed": lambda a: a.mT.swapaxes(0, 1),
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "fortran": np.asfortranarray,
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "record": lambda a: np.rec.fromarrays([a, a], dtype="f8, i4")["f0"],
    "one-column": lambda a: a[..., 2:3],
    "one-row": lambda a: a[..., 2:3, ::2],
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_layout_gives_the_bits_of_a_packed_copy(view):
    a = VIEWS[view](normal(2, 3, 8, 5))
    before = np.array(a, np.float64, order="C")
    np.testing.assert_equal(kx.qr(a), kx.qr(before))
    np.testing.assert_array_equal(a, before)


def test_types():
    a = conditioned(6, 4)
    for dtype, eps in (np.float32, F32), (np.float16, 2.0**-16):
        results = kx.qr(a.astype(dtype))
        assert [each.dtype for each in results] == [dtype, dtype]
        assert_all_close(results, np.linalg.qr(a), eps)
    integers = np.arange(12).reshape(4, 3) ** 2
    assert_all_close(kx.qr(integers, "r")[1:], [np.linalg.qr(integers, "r")])
    assert kx.solve_triangular(np.float32(a[:4]), a[:4]).dtype == np.float64


@pytest.mark.parametrize(
    "shape", [(0, 3), (3, 0), (0, 0), (0, 4, 3), (2, 0, 4, 3)], ids=str
)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_empty(shape, mode):
    a = np.zeros(shape)
    assert_all_close(kx.qr(a, mode), np.linalg.qr(a, mode))


def test_a_list_keeps_its_order():
    sizes = [(4, 4), (6, 3), (4, 4), (2, 5, 5), (6, 3), (0, 2), (4, 4)]
    matrices = [
        conditioned(*size, seed=at) if all(size) else np.zeros(size)
        for at, size in enumerate(sizes)
    ]
    for a, result in zip(matrices, kx.qr(matrices), strict=True):
        assert_all_close(result, np.linalg.qr(a))
    assert [each.Q for each in kx.qr(matrices[:3], "r")] == [None] * 3
    assert kx.qr([]) == []


@shapes
def test_reflectors(shape):
    a, (m, _) = conditioned(2, *shape), shape
    h, tau = kx.geqrf(a)
    raw, expected = np.linalg.qr(a, "raw")
    assert_all_close((h, tau), (raw.mT, expected))
    q = np.linalg.qr(a, "complete").Q
    assert_close(kx.orgqr(h, tau), np.linalg.qr(a).Q)
    assert_close(kx.orgqr(h, tau, "complete"), q)
    c = normal(m, m)
    assert_close(kx.ormqr(h, tau, c), q @ c)
    assert_close(kx.ormqr(h, tau, c, left=False, transpose=True), c @ q.mT)
    first = np.linalg.qr(a[..., :2], "complete").Q
    assert_close(kx.orgqr(h, tau[..., :2], "complete"), first)


@pytest.mark.parametrize("upper", [True, False])
def test_solve_triangular(upper):
    a, b = conditioned(2, 1, 5, 5), normal(3, 5, 5)
    triangle = np.triu(a) if upper else np.tril(a)
    inverse = np.linalg.inv(triangle)
    assert_close(kx.solve_triangular(a, b, upper), inverse @ b)
    assert_close(kx.solve_triangular(a, b, upper, left=False), b @ inverse)
    assert_close(kx.solve_triangular(a, b[0, 0], upper), inverse @ b[0, 0])
    assert_close(kx.solve_triangular(a, b[0, 0], upper, False), b[0, 0] @ inverse)


@shapes
def test_lstsq(shape):
    a, b = conditioned(3, *shape), normal(3, shape[0], 2)
    inverse = np.linalg.pinv(a)
    x, info = kx.lstsq(a, b, check=True)
    assert_close(x, inverse @ b)
    np.testing.assert_array_equal(info, np.zeros(3, np.int32), strict=True)
    assert_close(kx.lstsq(a, b[..., 0]).solution, x[..., 0])
    assert_close(kx.lstsq(a, b[0]).solution, inverse @ b[0])
    assert_close(kx.lstsq(a[0], b[0, :, 0]).solution, x[0, :, 0])


@shapes
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
def test_pivoting(shape, mode):
    a = normal(2, 3, *shape)
    q, r, p = kx.qr(a, mode, pivoting=True)
    assert (p.dtype, (q is None)) == (np.int32, mode == "r")
    permuted = np.take_along_axis(a, p[..., None, :], -1)
    expected = np.linalg.qr(permuted, "reduced" if mode == "r" else mode)
    assert_all_close([r] if q is None else [q, r], expected[q is None :])
    assert (np.diff(abs(r.diagonal(0, -2, -1))) <= 0).all()

    h, tau, order = kx.geqrf(a, pivoting=True)
    assert_all_close([h, tau, order], [*kx.geqrf(permuted), p])
    listed = kx.qr([a[0, 0], a[0, 1].T, a[1, 2]], mode, True, pivoting=True)
    assert listed[2].P.tolist() == p[1, 2].tolist()
    assert_close(listed[2].R.diagonal(), abs(r[1, 2].diagonal()))


@shapes
def test_the_rank_and_the_residuals(shape):
    a, b = conditioned(3, *shape), normal(5, 3, shape[0], 2)
    a[1], a[2] = a[1, :, :2] @ a[1, :2], 0
    result = kx.lstsq(a, b)
    x, info = result
    assert (x, info) == result[:] == (result.solution, result.info)
    assert_close(x, np.linalg.pinv(a, 1e-12) @ b)
    assert result.rank.tolist() == [[min(shape), 2, 0]] * 5
    assert_close(result.residuals, ((b - a @ x) ** 2).sum(-2))
    assert kx.lstsq(a, b[0, 0, :, 0]).residuals.shape == (3,)
    assert_close(pickle.loads(pickle.dumps(result)).residuals, result.residuals)


def test_a_deficient_rank():
    a, b = conditioned(3, 6, 4), normal(3, 6, 1)
    a[1, :, 2] = a[1, :, 0] + 1e-8 * normal(6, seed=5)
    assert kx.lstsq(a, b, rcond=1e-12).info.tolist() == [0, 0, 0]
    x, info = kx.lstsq(a, b, rcond=1e-4)
    assert info.tolist() == [0, 3, 0]
    assert_close(x, np.linalg.pinv(a, 1e-4) @ b, 1e-8)
    with pytest.raises(np.linalg.LinAlgError, match=r"matrix 1 .* column 3"):
        kx.lstsq(a, b, rcond=1e-4, check=True)


@pytest.mark.parametrize(
    ("operand", "value", "info", "message"),
    [
        (0, np.nan, 1, "matrix 4 of a is not finite"),
        (0, np.inf, 1, "matrix 4 of a is not finite"),
        (0, 0, 1, "matrix 4 is rank-deficient: its column 1"),
        (1, np.nan, -1, "b of matrix 4 is not finite"),
        (1, -np.inf, -1, "b of matrix 4 is not finite"),
        (1, 1e300, -1, "solution for matrix 4 overflows float64"),
    ],
)
def test_check_names_the_cause(operand, value, info, message):
    operands = 1e-20 * conditioned(2, 3, 6, 4), normal(2, 3, 6, 1)
    operands[operand][1, 1, :, 0] = value
    assert kx.lstsq(*operands).info.tolist() == [[0, 0, 0], [0, info, 0]]
    with pytest.raises(np.linalg.LinAlgError, match=message):
        kx.lstsq(*operands, check=True)


def test_check_tells_an_overflow_from_a_deficient_rank():
    a, b = np.float32([[3e38, 1], [3e38, 2], [3e38, 4]]), np.ones(3, np.float32)
    with pytest.raises(np.linalg.LinAlgError, match="column of matrix 0 overflows"):
        kx.lstsq(a, b, check=True)
    with pytest.raises(np.linalg.LinAlgError, match="row of matrix 0 overflows"):
        kx.lstsq(a.T, b[:2], check=True)
    a, b = np.float16([[1e-3], [1e-3]]), np.float16([1e3, 1e3])
    assert kx.lstsq(a, b).info == -1
    with pytest.raises(np.linalg.LinAlgError, match="matrix 0 overflows float16"):
        kx.lstsq(a, b, check=True)
