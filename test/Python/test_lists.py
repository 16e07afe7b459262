"""Lists of problems of mixed sizes."""

from unittest import mock

import numpy as np
import pytest

import kx
from kx._frameworks.numpy import NUMPY
from samples import assert_all_close, assert_close, complex_normal, normal

SIZES = [(2 * n, n) for n in range(1, 40, 3)] + [(3, 9), (5, 9), (9, 9), (4, 2), (0, 3)]


def count_batches(call):
    with mock.patch.object(NUMPY, "call_all", wraps=NUMPY.call_all) as call_all:
        call()
    return sum(len(each.args[1]) for each in call_all.call_args_list)


@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
@pytest.mark.parametrize("pivoting", [False, True])
@pytest.mark.parametrize("draw", [normal, complex_normal])
def test_each_is_factored_as_it_is_alone(mode, pivoting, draw):
    matrices = [draw(n, m, seed=at).T for at, (m, n) in enumerate(SIZES)]
    found = kx.qr(matrices, mode, pivoting=pivoting)
    for a, result in zip(matrices, found, strict=True):
        alone = kx.qr(a, mode, pivoting=pivoting)
        assert type(result) is type(alone)
        assert_all_close(result[mode == "r" :], alone[mode == "r" :])


def test_each_is_solved_as_it_is_alone():
    matrices = [normal(*size, seed=at) for at, size in enumerate(SIZES)]
    matrices[3][:, 4], matrices[-4][2] = matrices[3][:, 1], 0
    matrices.append(normal(2, 5, 3))
    shapes = [(), (1,), (3,), (4,)]
    sides = [normal(*a.shape[:-1], *shapes[at % 4]) for at, a in enumerate(matrices)]
    for a, b, result in zip(matrices, sides, kx.lstsq(matrices, sides), strict=True):
        alone = kx.lstsq(a, b)
        assert_all_close(result.flatten()[:3], alone.flatten()[:3], 2.0**-52, 1024)
        np.testing.assert_allclose(
            result.residuals, alone.residuals, atol=1e-12, strict=True
        )
    assert kx.lstsq([], []) == []


def test_a_class_of_sizes_is_one_batch():
    matrices = [normal(2 * n, n) for n in range(8, 129)]
    assert count_batches(lambda: kx.qr(matrices, "r")) == 4
    assert count_batches(lambda: kx.lstsq(matrices, [a[:, 0] for a in matrices])) == 4


def test_a_nan_stays_in_its_own_problem():
    matrices = [normal(6, 2), np.full((7, 3), np.nan), normal(8, 4), normal(8, 3)]
    sides = [normal(6, 3), normal(7, 3), normal(8, 3), np.full((8, 4), np.inf)]
    found = kx.lstsq(matrices, sides)
    assert [int(each.info) for each in found] == [0, 1, 0, -1]
    assert_close(found[2].solution, np.linalg.pinv(matrices[2]) @ sides[2])
    assert_all_close(kx.qr(matrices)[0], np.linalg.qr(matrices[0]))
    with pytest.raises(np.linalg.LinAlgError, match=r"problem 1 of .* is not finite"):
        kx.lstsq(matrices, sides, check=True)


def test_narrow_and_mixed_types():
    matrices = [normal(5, 2), normal(6, 3)]
    mixed = [x.astype(name) for name in ("float16", "float32") for x in matrices]
    for a, (x, info) in zip(mixed, kx.lstsq(mixed, mixed), strict=True):
        assert info == 0
        assert_close(x, np.eye(a.shape[1], dtype=a.dtype), np.finfo(a.dtype).eps)


def test_errors_name_the_operands():
    with pytest.raises(ValueError, match="a is a list of 1 arrays, so b must be"):
        kx.lstsq([normal(3, 2)], normal(3))
    with pytest.raises(kx.ShapeError, match=r"\(4, 2\) and b has the shape \(3, 1\)"):
        kx.lstsq([normal(3, 2), normal(4, 2)], [normal(3), normal(3)])


def test_one_shape_in_two_layouts_is_one_stack():
    a = np.random.default_rng(0).standard_normal((600, 2))
    first, second = kx.qr([a, np.asfortranarray(a)])
    assert first.Q.base is second.Q.base is not None
    np.testing.assert_array_equal(first.R, second.R)
