"""The kx command reads and writes CSV, and fits one column to the others."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile

import numpy as np
import pytest

TABLE = np.array([[1.5, -2000, 3], [4, 5.25, 6e-9]])
CLEAN = "1.5,-2000,3\n4,5.25,6e-9\n"
NAMED = "a,b,c\n" + CLEAN

SAVED = {
    "clean": CLEAN,
    "a header": NAMED,
    "a title": "Run 7\n\n" + NAMED,
    "a padded title": "Sales,2024,,\n,,,\n" + NAMED.replace("\n", ",\n"),
    "a title alone": "Run 7\n" + CLEAN,
    "units": "a,b,c\nm,kg,s\n" + CLEAN,
    "blank rows": "\n" + NAMED.replace("\n", "\n \n,,\n"),
    "Windows": NAMED.replace("\n", "\r\n").encode("utf-8-sig"),
    "an old Mac": NAMED.replace("\n", "\r").rstrip(),
    "UTF-16": NAMED.replace(",", "\t").encode("utf-16"),
    "Latin-1": NAMED.replace("a", "Höhe").encode("latin-1"),
    "gzip": gzip.compress(NAMED.encode()),
    "quotes": '"a, b","5"" pipe","two\nlines"\n"1.5","-2,000","3"\n4,5.25, "6e-9"',
    "tabs": NAMED.replace(",", "\t"),
    "semicolons": "sep=;\n" + NAMED.replace(",", ";"),
    "decimal commas": "a;b;c\n1,5;-2.000;3\n4;5,25;6E-09\n",
    "spaces": "  a     b   c\n1.5 -2000 \t 3\n  4  5.25 6D-9\n",
    "savetxt": "# a b c\n1.5 -2000 3\n# a comment 1\n4 5.25 6e-9\n",
    "after commas": NAMED.replace(",", ", "),
    "an index": ",a,b,c\n0,1.5,-2000,3\n1,4,5.25,6e-9\n",
    "row names": '"","a","b","c"\n"x",1.5,-2000,3\n"y",4,5.25,6e-9\n',
    "an empty margin": ",1.5,-2000,3\n,4,5.25,6e-9\n",
    "typography": CLEAN.replace("-2", "\u22122\u202f"),
}


def encode(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(assert_reads_as, form):
    assert_reads_as(encode(SAVED[form]), TABLE)


def test_one_column_or_two(assert_reads_as):
    assert_reads_as(b'"a","b"\n1,5\n2,25\n', np.array([[1.0, 5], [2, 25]]))
    assert_reads_as(b"Run 7\nmy value\n1.5\n\n2\n", np.array([[1.5], [2]]))
    assert_reads_as(b'"1,5"\n"2,25"\n', np.array([[1.5], [2.25]]))


def pack_npz():
    file = io.BytesIO()
    np.savez(file, a=TABLE)
    return file.getvalue()


def pack_tar():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return file.getvalue()


REFUSED = {
    "line 2, column 2: the value is missing": NAMED.replace("-2000", ""),
    "line 3, column 3: the value is missing": NAMED.replace(",6e-9", ""),
    "line 1, column 1: the value is missing": "NA,NA\n1,2\n",
    "line 3, column 1: the value is missing": "a\n1\nNaN\n",
    "line 1, column 2: 'x' is not a number": CLEAN.replace("-2000", "x"),
    "line 1, column 1: '5%' is not a number": "5%,6%\n1,2\n",
    "line 4, column 1: 'Total' is not a number": NAMED + "Total,1,2\n",
    "line 3, column 4: the other rows end at column 3": CLEAN + "1,2,3,4\n",
    "line 1, column 3: the header has 2 names": "a,b\n" + CLEAN,
    "line 1, column 2: the comma in '2,500' may mark": "1;2,500\n3;4\n",
    "line 2, column 1: '3,5' does not have '.' as": "1.5;2\n3,5;4\n",
    "line 2, column 1: under a single name, '1,5' may be": "x\n1,5\n2,25\n",
    "line 2, column 2: a quote is opened": '1,2\n3,"4\n5,6\n',
    "line 1, column 1: '1e999' is too large": "1e999,2\n",
    "the file has no numbers": "a,b,c\n",
    "this is a .npz archive of arrays; unzip it": pack_npz(),
    "this is a tar archive; unpack it": pack_tar(),
    "this is packed by bzip2; unpack it": bz2.compress(CLEAN.encode()),
    "this is packed by xz; unpack it": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_place_and_cause(kx, tmp_path, cause):
    (tmp_path / "a").write_bytes(encode(REFUSED[cause]))
    assert f"kx: error: a: {cause}" in kx("geqrf", "a", status=1)


def test_matrix_market_without_its_banner_is_no_table(kx, tmp_path):
    (tmp_path / "a.mtx").write_text("2 2 1\n1 1 5\n")
    assert "the file starts with '2'" in kx("geqrf", "a.mtx", status=1)


@pytest.mark.parametrize("element", ["f64", "c128"])
def test_what_is_written_reads_back_exactly(kx, tmp_path, assert_reads_as, element):
    for name in "r.csv", "r.npy":
        kx("qr", f"random:5x3x{element}", "--mode=r", "--device=cpu", "-o", name)
    r = np.load(tmp_path / "r.npy")
    assert_reads_as((tmp_path / "r.csv").read_bytes(), r)
    assert (np.loadtxt(tmp_path / "r.csv", r.dtype, delimiter=",") == r).all()
    errors = kx("qr", "random:2x5x3xf32", "--mode=r", "-o", "r.csv", status=2)
    assert "a .csv file holds one matrix" in errors


@pytest.fixture
def fit(kx, tmp_path):
    rows = [f"{x};{2 * x - 3 * z + 7};{z}" for x, z in [(1, 0), (2, 5), (4, 1), (0, 3)]]
    (tmp_path / "t.csv").write_text("\n".join(['Größe;y;"=1+""z"""', *rows]))
    return lambda *x, **y: kx("lstsq", "t.csv", "--device=cpu", *x, **y)


def test_a_regression_prints_named_coefficients(fit):
    lines = fit("--target", "Y", "--intercept", "--check").splitlines()
    first = next(at for at, line in enumerate(lines) if line.startswith("Größe"))
    assert lines[first : first + 3] == [
        "Größe         2",
        '=1+"z"       -3',
        "(intercept)   7",
    ]


def test_a_regression_writes_its_names_as_text(fit, tmp_path):
    fit("--target", "y", "-o", "x.csv")
    names, values = csv.reader((tmp_path / "x.csv").read_text().splitlines())
    assert names == ["Größe", '\'=1+"z"']
    a = np.array([(1, 0), (2, 5), (4, 1), (0, 3)])
    expected = np.linalg.lstsq(a, a @ [2, -3] + 7)[0]
    np.testing.assert_allclose(np.float64(values), expected, rtol=1e-14)


def test_a_regression_that_cannot_be_made(fit, tmp_path):
    assert "the names are 'Größe', 'y'," in fit("--target", "w", status=1)
    assert "--intercept needs --target" in fit("--intercept", status=2)
    for content, cause in ("1,2\n", "needs a header"), ("y,y\n1,2\n", "2 columns are"):
        (tmp_path / "t.csv").write_text(content)
        assert cause in fit("--target", "y", status=1)
