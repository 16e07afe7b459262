"""CuPy's arrays."""

import numpy as np
import pytest

import kx
from samples import assert_all_close, assert_close, conditioned

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def test_results_are_on_the_current_stream(cupy):
    a = conditioned(3, 200, 100)
    kx.qr(cupy.asarray(a))
    with cupy.cuda.Stream(non_blocking=True):
        slow = cupy.ones((8192, 8192), "float32")
        late = cupy.asarray(a) * (slow @ slow)[0, 0] / 8192
        q, r = kx.qr(late)
        assert isinstance(q, cupy.ndarray)
        assert_all_close((q, r), np.linalg.qr(a))
        for result in kx.qr([late[0], late[0, :, :50], late[0]])[::2]:
            assert_all_close(result, np.linalg.qr(a[0]))


def test_views_solves_and_products(cupy):
    a = conditioned(3, 9, 4)
    x = cupy.asarray(a)
    assert_all_close(kx.qr(x[::-1, ::-1]), np.linalg.qr(a[::-1, ::-1]))
    assert_close(kx.lstsq(x, x[0]).solution, np.linalg.pinv(a) @ a[0])
    out = cupy.empty((3, 4, 4))
    kx.matmul(x.swapaxes(1, 2), x, alpha=2, out=out)
    assert_close(out, 2 * a.mT @ a)
    with pytest.raises(TypeError, match="b is a numpy"):
        kx.matmul(x, a)
