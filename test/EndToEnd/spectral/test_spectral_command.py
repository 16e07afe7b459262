"""kx eigh and kx svd."""

import numpy as np
import pytest

from kxtest.inputs import numpy_normal
from kxtest.spectra import KINDS, judge_spectra, make_spectra


@pytest.mark.parametrize(
    ("job", "size", "element", "flags"),
    [
        ("eigh", (2, 2), "f64", []),
        ("eigvalsh", (20, 20), "c64", ["--upper"]),
        ("svd", (9, 30), "c128", ["--mode", "complete"]),
        ("svdvals", (70, 70), "f32", []),
    ],
)
def test_every_kind_passes_the_check(kx, tmp_path, job, size, element, flags):
    kinds = [make_spectra(x, job, (3, *size), element, numpy_normal(0)) for x in KINDS]
    a = np.concatenate(kinds)
    np.save(tmp_path / "a.npy", a)
    names = [f"{x}.npy" for x in {"eigh": "wv", "svd": "usv"}.get(job, "w")]
    outputs = [word for name in names for word in ("-o", name)]
    assert "check passed" in kx(job, "a.npy", "--check", *flags, *outputs)
    results = [np.load(tmp_path / name) for name in names]
    assert not judge_spectra(job, a, results).failures


def test_a_matrix_that_is_not_symmetric_gets_a_warning(kx, tmp_path):
    (tmp_path / "lower.csv").write_text("2,0\n1,2\n")
    kx("eigvalsh", "lower.csv", "-o", "w.npy")
    assert np.load(tmp_path / "w.npy").tolist() == [1, 3]
    kx("eigvalsh", "lower.csv", "--upper", "-o", "w.npy", warns=True)
    assert np.load(tmp_path / "w.npy").tolist() == [2, 2]


def test_bad_matrices_are_named_and_the_others_written(kx, tmp_path):
    a = np.float32([np.eye(2), [[1, np.nan], [0, 1]], np.full((2, 2), 3e38)])
    np.save(tmp_path / "a.npy", a)
    errors = kx("svdvals", "a.npy", "-o", "s.npy", status=1)
    assert "a.npy: matrix 1 has an entry that is not finite" in errors
    assert "the spectrum of matrix 2 overflows f32" in errors
    assert np.load(tmp_path / "s.npy")[0].tolist() == [1, 1]
