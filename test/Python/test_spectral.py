"""Eigenvalues and the SVD of NumPy's arrays, against numpy.linalg."""

import pickle

import numpy as np
import pytest

import kx
from samples import F32, SHAPES, assert_close, complex_normal, normal

shapes = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@pytest.mark.parametrize("batch", [(), (2, 1, 3)], ids=str)
@pytest.mark.parametrize("triangle", ["L", "U", "u"])
def test_eigh(batch, triangle):
    """Close values leave their vectors ill-conditioned, so NumPy's are no reference."""
    a = complex_normal(*batch, 6, 6)
    result, expected = kx.eigh(a, triangle), np.linalg.eigvalsh(a, triangle)
    w, v = result.eigenvalues, result.eigenvectors
    assert_close(w, expected)
    assert_close(kx.eigvalsh(a, UPLO=triangle), expected)
    half = np.tril(a, -1) if triangle == "L" else np.triu(a, 1)
    whole = half + half.conj().mT + a.real * np.eye(6)
    assert_close(whole @ v, v * w[..., None, :], units=16)
    assert_close(v.conj().mT @ v, np.broadcast_to(np.eye(6) + 0j, a.shape), units=16)
    assert (v[..., 0, :] == abs(v[..., 0, :])).all()


@shapes
@pytest.mark.parametrize("full_matrices", [False, True])
def test_svd(shape, full_matrices):
    a, count = normal(3, *shape), min(shape)
    result, expected = kx.svd(a, full_matrices), np.linalg.svd(a, full_matrices)
    assert [x.shape for x in result] == [x.shape for x in expected]
    assert_close(result.S, expected.S)
    assert_close(result.U[..., :count] * result.S[:, None] @ result.Vh[:, :count], a)
    assert_close(kx.svdvals(a), expected.S)


def test_what_numpy_takes():
    w, v = kx.eigh([[2, 1], [1, 2]])
    assert_close(w, [1, 3])
    assert_close(v * np.sqrt(2), [[1, 1], [-1, 1]])
    assert_close(kx.svdvals(np.float32([[3, 4]])), [5], F32)
    assert kx.svd(np.zeros((0, 3))).Vh.tolist() == np.eye(3).tolist()
    assert kx.eigh(np.zeros((2, 0, 0))).eigenvalues.shape == (2, 0)


def test_the_matrices_of_a_list_are_not_padded():
    matrices = [normal(n, n, seed=n) - 3 * np.eye(n) for n in (3, 5, 3, 4)]
    for a, (w, _), s in zip(
        matrices, kx.eigh(matrices), kx.svdvals(matrices), strict=True
    ):
        assert_close(w, np.linalg.eigvalsh(a))
        assert_close(s, np.linalg.svdvals(a))


def test_results_can_be_pickled():
    for result in kx.eigh(normal(3, 3)), kx.svd(normal(3, 2)):
        copy = pickle.loads(pickle.dumps(result))
        assert type(copy) is type(result)
        assert_close(copy[1], result[1], units=0)


def test_errors():
    with pytest.raises(kx.ShapeError, match=r"kx.eigh: .*\(3, 2\), but must be square"):
        kx.eigh(normal(3, 2))
    with pytest.raises(kx.ShapeError, match="at least 2 dimensions"):
        kx.svdvals(normal(3))
    with pytest.raises(kx.ArgumentError, match="UPLO"):
        kx.eigvalsh(normal(3, 3), "lower")
