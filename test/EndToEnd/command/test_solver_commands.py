"""kx qr and kx lstsq, on public data and on files of the tests' own."""

import re

import numpy as np
import pytest
import scipy.io

from files import LONGLEY, load, save
from kxtest.accuracy import judge_pivoted
from qr_checks import assert_columns_close, assert_passes, matrices
from targets import CPU, CUDA, DEVICES, on

# The digits that LAPACK gets of the worst coefficient, and the model's powers of x.
NIST = {
    "Norris": (12.5, range(2)),
    "Pontius": (12.1, range(3)),
    "NoInt1": (14.7, [1]),
    "Longley": (10.9, None),
    "Wampler1": (9.2, range(6)),
    "Wampler3": (9.6, range(6)),
}


def read_nist(path, powers):
    """The design matrix, the observations and the certified coefficients."""
    text = path.read_text()
    table = np.loadtxt(text.splitlines()[60:])
    certified = re.findall(r"^ +B\d+ +(\S+) +\S+\s*$", text, re.MULTILINE)
    y, x = table[:, 0], table[:, 1:]
    a = np.c_[np.ones_like(y), x] if powers is None else x ** np.array(powers)
    return a, y, np.float64(certified)


@on(*DEVICES)
@pytest.mark.parametrize("name", NIST)
def test_nist_digits_are_within_one_of_lapacks(kx, tmp_path, data, target, name):
    digits, powers = NIST[name]
    a, y, certified = read_nist(data / "nist" / f"{name}.dat", powers)
    save(tmp_path, a=a, y=y)
    kx("lstsq", "a.npy", "y.npy", "-o", "x.npy", "--check", *target.flags)
    (x,) = load(tmp_path, "x")
    np.testing.assert_allclose(x, certified, rtol=10 ** (1 - digits), strict=True)


@on(CPU, CUDA)
@pytest.mark.parametrize("name", ["illc1033", "well1033"])
def test_surveying_residuals(kx, tmp_path, data, target, name):
    paths = [data / "lsq" / f"{name}{suffix}.mtx.gz" for suffix in ("", "_rhs1")]
    output = kx("lstsq", *paths, "-o", "x.mtx", "--check", *target.flags)
    a, b, x = map(scipy.io.mmread, [*paths, tmp_path / "x.mtx"])
    printed = float(re.search(r"residual norm +(\S+)", output)[1])
    for residual in (printed, np.linalg.norm(a @ x - b)):
        assert residual == pytest.approx(0.75215787, abs=5e-9)


@on(*DEVICES)
def test_qr_of_longley(kx, target):
    output = kx("qr", LONGLEY, "--check", *target.flags)
    assert "check passed" in output
    # The first column holds 16 ones.
    assert re.search(r"Q: 16x7xf64\n +-0.25 ", output)
    assert re.search(r"R: 7x7xf64\n +-4 .*\n +0 ", output)


def test_modes(kx, tmp_path):
    a = matrices((2, 9, 4))
    save(tmp_path, a=a)
    command = "qr", "a.npy", "--device=cpu", "--check", "--positive"
    kx(*command, "--mode=complete", "-o", "q.npy", "-o", "r.npy")
    kx(*command, "--mode=r", "-o", "alone.npy")
    q, r, alone = load(tmp_path, "q", "r", "alone")
    assert (q.shape, r.shape) == ((2, 9, 9), a.shape)
    assert_passes(a, q, r)
    assert (np.diagonal(r, axis1=1, axis2=2) > 0).all()
    np.testing.assert_array_equal(alone, r[:, :4])


def test_sixteen_bits(kx):
    command = "random:9x4xf16", "--device=cpu", "--check"
    assert re.search(r"Q: 9x4xf16.*R: 4x4xf16", kx("qr", *command), re.DOTALL)
    assert re.search(r"H: 9x4xf32.*tau: 4xf32", kx("geqrf", *command), re.DOTALL)


def test_a_wide_batch_with_a_vector_each(kx, tmp_path):
    a, b = matrices((3, 4, 9), "f64", "wellconditioned"), matrices((3, 4, 1), "f64")
    save(tmp_path, a=a, b=b[:, :, 0])
    kx("lstsq", "a.npy", "b.npy", "-o", "x.npy", "--device=cpu", "--check")
    (x,) = load(tmp_path, "x")
    assert_columns_close(x[:, :, None], np.linalg.pinv(a) @ b, 16)


@on(*DEVICES)
def test_a_deficient_rank_is_judged_by_rcond(kx, tmp_path, target):
    a = matrices((3, 20, 5), "f64")
    a[1, :, 3] = a[1, :, 1] + 1e-9 * a[1, :, 3]
    save(tmp_path, a=a, b=np.ones((3, 20)))
    command = "lstsq", "a.npy", "b.npy", "-o", "x.npy", *target.flags
    kx(*command, "--rcond=1e-6", warns=True)
    assert abs(load(tmp_path, "x")[0]).max() < 100
    kx(*command)
    assert abs(load(tmp_path, "x")[0][1]).max() > 1e6


def test_a_nan_is_not_called_a_deficient_rank(kx, tmp_path):
    save(tmp_path, a=np.float64([[1, 2], [np.nan, 4]]), b=np.ones(2))
    assert "not finite" in kx("lstsq", "a.npy", "b.npy", "--device=cpu", status=1)


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "c128"])
def test_pivoting(kx, tmp_path, target, element):
    a = matrices((2, 12, 7), element)[:, :, ::-1]
    save(tmp_path, a=a)
    outputs = "-o", "q.npy", "-o", "r.npy", "-o", "p.npy"
    assert "pivot growth" in kx(
        "qr", "a.npy", "--pivot", "--check", *outputs, *target.flags
    )
    assert judge_pivoted(a, *load(tmp_path, "q", "r", "p")).failures == []


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f64", "c64"])
def test_the_rank_and_the_residuals(kx, tmp_path, target, element):
    a, b = matrices((2, 12, 4), element), matrices((2, 12, 1), element, seed=1)
    a[1, :, 3] = a[1, :, 0]
    save(tmp_path, a=a, b=b[..., 0])
    outputs = "-o", "x.npy", "-o", "rank.npy", "-o", "squares.npy"
    kx("lstsq", "a.npy", "b.npy", "--check", *outputs, *target.flags, warns=True)
    x, rank, squares = load(tmp_path, "x", "rank", "squares")
    assert rank.tolist() == [4, 3]
    assert_columns_close(x[..., None], np.linalg.pinv(a, 1e-5) @ b, 256)
    np.testing.assert_allclose(
        squares, (abs(b - a @ x[..., None]) ** 2).sum((1, 2)), 1e-5
    )


def test_complex_files_and_types(kx, tmp_path):
    a = matrices((1, 5, 5), "c128")[0]
    scipy.io.mmwrite(tmp_path / "a.mtx", a, precision=17)
    save(tmp_path, real=a.real)
    kx("matmul", "a.mtx", "a.mtx", "-o", "c.mtx", "--check", "--device=cpu")
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "c.mtx"), a @ a, 1e-13)
    mixed = "matmul", "a.mtx", "real.npy", "--device=cpu"
    assert "C: 5x5xc64" in kx(*mixed, "--dtype=c64", "--check")
    assert "their types differ" in kx(*mixed, status=1)
    assert "imaginary part, which f64 would lose" in kx(*mixed, "--dtype=f64", status=1)
