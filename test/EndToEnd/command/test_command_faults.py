"""The kx command loses no work, and lets no failure look like success."""

import re

import numpy as np
import pytest

from files import load, save
from kxtest.accuracy import judge_lstsq
from kxtest.text import matmul_text
from matmul_checks import assert_product, normal
from qr_checks import assert_passes, matrices
from targets import DEVICES, on

SOLVE = "lstsq", "a.npy", "b.npy", "-o", "x.npy"
TO_Q_AND_R = "-o", "q.npy", "-o", "r.npy"


def problems(count, element="f32", sides=1):
    a = matrices((count, 8, 3), element, "wellconditioned")
    return a, normal((count, 8, sides), element)


@on(*DEVICES)
def test_one_deficient_problem_of_a_thousand(kx, tmp_path, target):
    a, b = problems(1000)
    a[617, :, 2] = a[617, :, 0]
    save(tmp_path, a=a, b=b[:, :, 0])
    assert "check passed" in kx(*SOLVE, "--check", *target.flags, warns=True)
    (x,) = load(tmp_path, "x")
    assert judge_lstsq(a, b, x[:, :, None]).failures == []
    np.testing.assert_allclose(x[617, 0], x[617, 2], rtol=1e-5)


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_each_cause_has_its_words(kx, tmp_path, target, element):
    a, b = problems(7, element)
    largest = np.finfo(a.dtype).max
    a[0, :, 1], a[1, 5, 1], a[2, 0, 0] = 0, np.nan, np.inf
    b[3, 7], b[4, 0] = np.nan, -np.inf
    a[5], b[5] = a[5] / 1024, a[5, :, :1] * (largest / 16)
    save(tmp_path, a=a, b=b)
    causes = [
        "warning: a.npy: matrix 0 has only the rank 2: its column 2 ",
        "a.npy: matrix 1 has an entry that is not finite",
        "a.npy: matrix 2 has an entry that is not finite",
        "b.npy: a right-hand side of matrix 3 is not finite",
        "b.npy: a right-hand side of matrix 4 is not finite",
        f"the solution of matrix 5 overflows {element}",
    ]
    lines = kx(*SOLVE, "--check", *target.flags, status=1, warns=True).splitlines()
    for line, cause in zip(lines, causes, strict=True):
        assert cause in line
    assert judge_lstsq(a[6:], b[6:], load(tmp_path, "x")[0][6:]).failures == []


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_norm_that_overflows_is_no_deficient_rank(
    kx, tmp_path, target, element, is_wide
):
    (a,), (b,) = problems(1, element)
    a[:, 1] = np.finfo(a.dtype).max / 2
    save(tmp_path, a=a.T if is_wide else a, b=b[:3] if is_wide else b)
    assert f"overflows {element}" in kx(*SOLVE, *target.flags, status=1)


@on(*DEVICES)
def test_a_nan_in_one_right_hand_side_spares_the_others(kx, tmp_path, target):
    a, b = problems(1, sides=3)
    b[0, 4, 2] = np.nan
    save(tmp_path, a=a, b=b)
    (line,) = kx(*SOLVE, "--check", *target.flags, status=1).splitlines()
    assert "not finite" in line
    assert judge_lstsq(a, b[..., :2], load(tmp_path, "x")[0][..., :2]).failures == []


def test_old_outputs_stay_if_nothing_is_solved(kx, tmp_path):
    save(tmp_path, a=np.full((50, 4, 2), np.nan), b=np.ones((50, 4)), x=[7])
    lines = kx(*SOLVE, "--device=cpu", status=1).splitlines()
    assert len(lines) == 11
    assert "50 matrices fail in all" in lines[-1]
    assert load(tmp_path, "x") == [7]


@pytest.mark.parametrize(
    "flags", [TO_Q_AND_R, ("--mode=r", "-o", "r.npy"), ("--check",)]
)
def test_pixels_whose_r_overflows_f16(kx, tmp_path, flags):
    pixels = np.random.default_rng(0).integers(0, 256, (300_000, 2))
    save(tmp_path, a=pixels.astype(np.float16))
    (line,) = kx("qr", "a.npy", "--device=cpu", *flags, status=1).splitlines()
    assert "overflows f16; try --dtype f32" in line
    assert not (tmp_path / "r.npy").exists()
    kx("qr", "a.npy", "--device=cpu", "--dtype=f32", *flags)


@on(*DEVICES)
@pytest.mark.parametrize(("command", "element"), [("qr", "f32"), ("geqrf", "f64")])
def test_one_factorization_of_a_batch_overflows(kx, tmp_path, target, command, element):
    a = matrices((3, 9, 2), element)
    a[1, :, 0] = np.finfo(a.dtype).max / 2
    save(tmp_path, a=a)
    errors = kx(command, "a.npy", "--check", *TO_Q_AND_R, *target.flags, status=1)
    (line,) = errors.splitlines()
    assert f"factorization of matrix 1 overflows {element}" in line
    assert_passes(*(each[::2] for each in (a, *load(tmp_path, "q", "r"))))


@on(*DEVICES)
@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_one_product_of_a_batch_overflows(kx, tmp_path, target, element):
    a, b = normal((2, 5, 4), element), normal((4, 3), element, 1)
    a[1, 2, 3], b[3, 1] = np.finfo(a.dtype).max, 2
    # A NaN elsewhere does not account for it.
    a[1, 0, 0] = np.nan
    save(tmp_path, a=a, b=b)
    command = "matmul", "a.npy", "b.npy", "-o", "c.npy", "--check", *target.flags
    (line,) = kx(*command, status=1).splitlines()
    assert f"product of matrix 1 overflows {element}" in line
    assert_product(load(tmp_path, "c")[0][0], a[0], b)


def test_an_infinite_input_is_no_overflow(kx, tmp_path):
    save(tmp_path, a=[[np.inf, 1], [1, 1]], b=[[1, 1], [1, np.nan]])
    assert re.search(r"inf +-?nan\n +2 +-?nan", kx("matmul", "a.npy", "b.npy"))
    assert "nan" in kx("qr", "b.npy")


def test_run_tells_of_a_result_that_is_not_finite(kx, tmp_path):
    (tmp_path / "p.mlir").write_text(matmul_text((1, 1), (1, 1), "f16"))
    save(tmp_path, small=np.float16([[3]]), large=np.float16([[300]]))
    command = "run", "p.mlir", "--device=cpu", "-o", "c.npy", "large.npy"
    assert "may have overflowed f16" in kx(*command, "large.npy")
    assert "overflow" not in kx(*command, "small.npy")


def shrunk(shape, where, factor):
    a = normal(shape, "f64")
    a[where] *= factor
    return a


@pytest.mark.parametrize(
    ("a", "element", "place"),
    [
        (shrunk((9, 4), ..., 1e-9), "f16", "column 1 "),
        (shrunk((9, 4), ..., 1e-7), "f16", "column 1 "),
        (shrunk((9, 4), np.s_[:, 2], 1e-9), "f16", "column 3 "),
        (shrunk((9, 4), 6, 1e-9), "f16", "row 7 "),
        (shrunk((3, 9, 4), 2, 1e-60), "f32", "of matrix 2 "),
        (shrunk((9, 4), ..., 1e-41), "bf16", "column 1 "),
        (shrunk((9, 4), ..., 1e-4), "f8E4M3FN", "column 1 "),
        (shrunk((1, 1), ..., 1e-9), "f16", "row 1 "),
        (shrunk(9, ..., 1e-9), "f16", "the entries are"),
    ],
)
def test_a_conversion_that_loses_the_data(kx, tmp_path, a, element, place):
    save(tmp_path, a=a)
    message = kx("qr", "a.npy", "--check", "--dtype", element, status=1)
    assert f"too small for {element}" in message
    assert place in message


@pytest.mark.parametrize("element", ["f16", "f8E4M3FN", "f8E5M2"])
def test_a_tiny_entry_among_others_may_vanish(kx, tmp_path, element):
    a, b = shrunk((9, 4), (2, 3), 1e-30), shrunk(4, 1, 1e-30)
    a[5] = 0
    save(tmp_path, a=a, b=b)
    command = "matmul", "a.npy", "b.npy", "--check", "--device=cpu", "--dtype", element
    assert "check passed" in kx(*command)


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    "other",
    ["./x.npy", "{}/x.npy", "sub/../x.npy", "here/x.npy", "link.npy", "sub/far.npy"],
)
def test_two_names_of_one_output(kx, tmp_path, other, exists):
    (tmp_path / "sub").mkdir()
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "link.npy").symlink_to("x.npy")
    (tmp_path / "sub" / "far.npy").symlink_to("../link.npy")
    if exists:
        save(tmp_path, x=[7])
    outputs = "-o", "x.npy", "-o", other.format(tmp_path)
    assert "one file" in kx("qr", "random:4x4xf32", "--device=cpu", *outputs, status=2)
    assert load(tmp_path, "x") == [7] if exists else not (tmp_path / "x.npy").exists()


def test_hard_links_are_one_output(kx, tmp_path):
    save(tmp_path, q=[7])
    (tmp_path / "r.npy").hardlink_to(tmp_path / "q.npy")
    assert "one file" in kx("qr", "random:4x4xf32", *TO_Q_AND_R, status=2)


def test_a_link_to_a_new_file_is_written_through(kx, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "q.npy").symlink_to("sub/r.npy")
    kx("qr", "random:5x4xf32", "--device=cpu", *TO_Q_AND_R)
    assert [each.shape for each in load(tmp_path, "sub/r", "r")] == [(5, 4), (4, 4)]
