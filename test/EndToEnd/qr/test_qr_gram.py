"""A panel that tries its Gram matrix gives Householder's results on either side of
the test that decides between the two.
"""

import numpy as np
import pytest

from kxtest.accuracy import lapack_geqrf
from kxtest.arrays import EPSILON, cast, type_of
from kxtest.inputs import row_weights
from kxtest.rows import limit_row_error, measure_rows
from qr_checks import assert_passes, compile_qr, matrices
from targets import CUDA, EMULATED_HOPPER, on, run

# With every warp in use, the fallback has the same bits as the plain panel.
M, N = 512, 32
TILE = "lanes = 4 x 8, warps = 8 x 1, registers = 8 x 4, blocks = 2"
SCHEDULES = {
    "resident": f"tail = #kx.resident<{TILE}, gram = true>",
    "streamed": "outer = 32, panel = "
    "#kx.streamed<columns = 32, warps = 8, blocks = 64, gram = true>",
}


pytestmark = [
    on(EMULATED_HOPPER, CUDA),
    pytest.mark.parametrize("name", SCHEDULES),
    pytest.mark.parametrize("element", ["f32", "f64"]),
]


def factor(target, a, schedule):
    text = f"#kx.qr_schedule<{schedule}>"
    return run(compile_qr(target, *a.shape[1:], type_of(a), text), a)


def conditioned(exponents, element):
    """Matrices whose singular values fall evenly, or at once, by a power of ten."""
    u, _, vt = np.linalg.svd(matrices((1, M, N), "f64")[0], full_matrices=False)
    falls = np.linspace(0, 1, N), np.arange(N) == N - 1
    spectra = [10.0 ** (-exponent * fall) for exponent in exponents for fall in falls]
    return cast(np.stack([(u * values) @ vt for values in spectra]), element)


def test_any_condition_number(target, name, element):
    a = conditioned(np.r_[0.25, 0.75, 0:10:0.5, 12, 16], element)
    assert_passes(a, *factor(target, a, SCHEDULES[name]))


def test_only_a_well_conditioned_panel_takes_the_short_way(target, name, element):
    a = conditioned([1, 7] if element == "f32" else [5, 12], element)
    tried, _ = factor(target, a, SCHEDULES[name])
    plain, _ = factor(target, a, SCHEDULES[name].replace("true", "false"))
    assert (tried == plain).all(axis=(1, 2)).tolist() == [False, False, True, True]


def test_a_panel_ends_early_only_if_its_rest_is_zero(target, name, element):
    a = matrices((3, M, N), element)
    a[:, :, 3:] = 0
    a[:, :, 1] = a[:, :, 0]
    a[1, M - 1, N - 1] = 1
    a[2, 0, 9] = 2.0**-120
    h, tau = factor(target, a, SCHEDULES[name])
    assert (tau[:, 3:] != 0).sum(1).tolist() == [0, 1, 1]
    assert_passes(a, h, tau)


def test_zeros_give_lapacks_taus(target, name, element):
    a = matrices((6, M, N), element, kind="wellconditioned")
    a[0] = np.triu(a[0])
    a[1, 1:, 0] = 0
    a[2, :, 20:] = 0
    a[3, :, 7] = 0
    # Reflectors 0 to 7 leave nothing below the diagonal of column 7.
    a[4, 8:, :8] = 0
    a[5] = np.eye(M, N) + np.float32(1e-12) * a[5]
    h, tau = factor(target, a, SCHEDULES[name])
    expected_h, expected_tau = lapack_geqrf(a)
    np.testing.assert_array_equal(tau == 0, expected_tau == 0)
    np.testing.assert_array_equal(
        np.sign(h[:, range(N), range(N)]), np.sign(expected_h[:, range(N), range(N)])
    )
    np.testing.assert_allclose(
        tau[:4], expected_tau[:4], rtol=0, atol=8 * EPSILON[element]
    )
    assert_passes(a, h, tau)


def test_weighted_rows_keep_their_digits(target, name, element):
    weights = [
        row_weights(pattern, M, ratio)
        for pattern in ("one", "few", "third", "ramp")
        for ratio in (1e2, 1e4, 1e7)
    ]
    a = cast(
        matrices((len(weights), M, N), "f64") * np.array(weights)[..., None], element
    )
    factors = factor(target, a, SCHEDULES[name])
    assert_passes(a, *factors)
    assert (measure_rows(a, *factors) <= limit_row_error(a)).all()


def test_columns_of_any_size(target, name, element):
    """The squares of the first two underflow and overflow in their own type."""
    a = matrices((3, M, N - 5), element)
    most = 100 if element == "f32" else 900
    a[:, :, 3] *= np.ldexp(1.0, [-most, most, most // 8])[:, None]
    assert_passes(a, *factor(target, a, SCHEDULES[name]))
