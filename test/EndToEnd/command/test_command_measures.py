"""The row gates of `kx --check` pass LAPACK's results, and fail wrong ones."""

import re
import subprocess

import numpy as np
import pytest
import scipy.linalg

from files import save
from kxtest import native
from kxtest.accuracy import lapack_geqrf
from kxtest.arrays import EPSILON, cast
from kxtest.inputs import KINDS
from kxtest.ir import COMPLEX, COMPUTED, PARTS
from matmul_checks import normal
from qr_checks import matrices

PROGRAM = native.PREFIX / "bin" / "kx-check-files"
RATIOS = {"f16": [1e2, 1e4], "f32": [1e2, 1e8, 1e15, 1e30], "f64": [1e2, 1e15, 1e100]}
RATIOS |= {name: RATIOS[PARTS[name]] for name in COMPLEX}

pytestmark = pytest.mark.skipif(
    not (PROGRAM.parent / "kx-opt").exists(), reason="not a build"
)


@pytest.fixture
def check(tmp_path):
    """Returns what the check prints, and the names of the measures that fail."""

    def run(command, first, second, third, precision="full"):
        save(tmp_path, a=first, b=second, c=third)
        done = subprocess.run(
            [PROGRAM, command, precision, "a.npy", "b.npy", "c.npy"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        failed = re.findall(r"check failed: the (.*) of matrix", done.stderr)
        assert done.returncode == bool(failed), done.stderr
        return done.stdout, failed

    return run


def row_weights(m, element):
    """In falling order, and then in orders for which nothing is promised."""
    rows = np.arange(m)
    falling = [np.geomspace(1, 1 / ratio, m) for ratio in RATIOS[element]]
    for ratio in RATIOS[element]:
        falling += [np.where(rows < heavy, 1, 1 / ratio) for heavy in (1, 4, m // 3)]
    others = [each[::-1] for each in falling]
    others += [np.random.default_rng(0).permutation(each) for each in falling]
    others += [rows > 0, rows < m - 1, rows % 3 != 1, rows < m / 2]
    return np.array(falling + others)[:, :, None]


def variety(m, n, element, repeats):
    """Every kind as it is, and normal, whole and sparse entries with every weight."""
    wide = COMPUTED[element]
    kinds = [
        matrices((repeats, m, n), wide, kind, seed) for seed, kind in enumerate(KINDS)
    ]
    weights = np.tile(row_weights(m, element), (repeats, 1, 1))
    a = normal((len(weights), m, n), "c128" if element in COMPLEX else "f64")
    twins = a.copy()
    twins[:, :2] = a[:, :1]
    weighted = [weights * each for each in (a, twins, a.round(), a * (a.real > 0.5))]
    with np.errstate(over="ignore"):
        batch = cast(np.concatenate(kinds + weighted), element)
    # Outside these sizes no gate applies.
    norms, limits = np.abs(batch).max(1), np.finfo(batch.dtype)
    fits = (norms == 0) | ((norms > 64 * limits.tiny) & (norms < limits.max / m))
    return batch[fits.all(1)]


def widened(array):
    return cast(array, "f32") if array.dtype == np.float16 else array


def lapack_qr(a):
    """In the precision of `a`, which NumPy's own would not keep."""
    pairs = [scipy.linalg.qr(each, mode="economic") for each in widened(a)]
    return [np.stack(each).astype(a.dtype) for each in zip(*pairs, strict=True)]


def lapack_solve(a, b):
    """Without the problems that have no finite solution."""
    gels = scipy.linalg.get_lapack_funcs("gels", [widened(a)])
    _, x, info = zip(*map(gels, widened(a), widened(b)), strict=True)
    with np.errstate(over="ignore"):
        x = np.stack(x)[:, : a.shape[2]].astype(a.dtype)
    solved = (np.array(info) == 0) & np.isfinite(x).all((1, 2))
    return a[solved], b[solved], x[solved]


SIZES = [(1, 1, 1), (2, 2, 8), (3, 2, 8), (5, 1, 4), (4, 9, 4), (9, 5, 4), (70, 40, 1)]


@pytest.mark.parametrize("element", RATIOS)
@pytest.mark.parametrize(("m", "n", "repeats"), SIZES)
def test_lapacks_factors_pass(check, m, n, repeats, element):
    a = variety(m, n, element, repeats)
    assert check("qr", a, *lapack_qr(a))[1] == []
    assert check("geqrf", a, *lapack_geqrf(widened(a)))[1] == []


@pytest.mark.parametrize("element", RATIOS)
@pytest.mark.parametrize(("m", "n", "repeats"), [s for s in SIZES if s[0] >= s[1]])
def test_lapacks_solutions_pass(check, m, n, repeats, element):
    a = variety(m, n, element, repeats)
    sides = normal((len(a), m, 1), "f64") * abs(a).max(2, keepdims=True)
    b = np.concatenate([cast(sides, element), a[:, :, :1]], 2)
    assert check("lstsq", *lapack_solve(a, b))[1] == []


def weighted(m, n, element, ratio, heavy):
    """With `heavy` first rows, or else a ramp, and in strictly falling order."""
    ramp = np.geomspace(ratio, 1, m)
    weights = np.where(np.arange(m) < heavy, ratio, 1) if heavy else ramp
    a = normal((m, n), "f64") * weights[:, None]
    return cast(a[None, np.argsort(-np.linalg.norm(a, axis=1))], element)


# In eps, and far more than LAPACK leaves in any of these.
OFF = {"f32": 2000, "f64": 50000}
WEIGHTED = [
    (320, 256, "f32", 1e8, 8),
    (128, 64, "f32", 1e12, 0),
    (90, 90, "f32", 1e15, 30),
    (40, 3, "f32", 1e8, 1),
    (100, 60, "f64", 1e100, 8),
]


@pytest.mark.parametrize(("m", "n", "element", "ratio", "heavy"), WEIGHTED)
def test_one_light_row_that_is_off_fails(check, m, n, element, ratio, heavy):
    a = weighted(m, n, element, ratio, heavy)
    q, r = lapack_qr(a)
    h, tau = lapack_geqrf(a)
    a[0, -2] *= 1 + OFF[element] * EPSILON[element]
    output, failed = check("qr", a, q, r)
    assert failed == ["row error"]
    assert float(re.search(r"row error +(\S+)", output)[1]) == pytest.approx(
        OFF[element], 0.02
    )
    assert check("geqrf", a, h, tau)[1] == ["row error"]


def test_fast_is_exempt_but_for_a_nan(check):
    a = weighted(*WEIGHTED[1])
    q, r = lapack_qr(a)
    q[0, -1] = 0
    output, failed = check("qr", a, q, r, "fast")
    assert re.search("row error .* not gated", output)
    assert failed == []
    q[0, -1] = np.nan
    assert "row error" in check("qr", a, q, r, "fast")[1]


@pytest.mark.parametrize(
    ("m", "n", "element", "ratio", "heavy"), [(320, 256, "f32", 1e5, 8), *WEIGHTED[3:]]
)
def test_a_solution_that_only_the_light_rows_refute_fails(
    check, m, n, element, ratio, heavy
):
    a = weighted(m, n, element, ratio, heavy)
    a, b, x = lapack_solve(a, a @ normal((1, n, 1), element, 1))
    output, failed = check("lstsq", a, b, x)
    assert re.search("forward error .* at most", output)
    assert failed == []
    unseen = scipy.linalg.null_space(cast(a[0, :heavy], "f64"))[:, :1]
    x += OFF[element] * EPSILON[element] * np.linalg.norm(x) * unseen
    assert check("lstsq", a, b, x)[1] == ["forward error"]
    if element == "f32":
        assert check("lstsq", a, b, x, "fast")[1] == []


@pytest.mark.parametrize("element", COMPLEX)
def test_a_missing_conjugate_fails(check, element):
    a, b = normal((1, 9, 5), element), normal((1, 9, 2), element, 1)
    h, tau = lapack_geqrf(a)
    assert "column error" in check("geqrf", a, h, tau.conj())[1]
    q, r = lapack_qr(a)
    assert "column error" in check("qr", a, q.conj(), r.conj())[1]
    x = np.linalg.solve(a.mT @ a, a.mT @ b)
    assert check("lstsq", a, b, x)[1] == ["backward error"]
