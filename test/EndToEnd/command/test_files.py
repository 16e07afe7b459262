"""The kx command reads files as people save them, and refuses broken ones."""

import gzip
import io
import resource
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from kxtest import native

BANNER = "%%MatrixMarket matrix "
CLEAN = BANNER + "coordinate real general\n2 3 3\n1 1 15\n2 1 -0.25\n2 3 4\n"
MATRIX = np.array([[15, 0, 0], [-0.25, 0, 4]])


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asarray(array), version)
    return stream.getvalue()


SAME_AS_CLEAN = {
    "clean": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "upper case": CLEAN.upper().encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN.replace("\n", "\n% é\u0a0a\n")).encode(
        "utf-16-be"
    ),
    "long lines": CLEAN.replace("\n", f"\n%{'x' * 99999}\n{' ' * 99999}").encode(),
    "gzip in members": gzip.compress(CLEAN[:50].encode())
    + gzip.compress(CLEAN[50:].encode()),
    "blank and indented": CLEAN.replace("\n", " \n\n\t ").encode(),
    "comments": CLEAN.replace("\n", "\n% a note\n").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "fortran": CLEAN.replace("15", "+1.5D+01").replace("-0.25", "-.25d0").encode(),
    "duplicates": CLEAN.replace("2 3 3", "2 3 4").replace("15", "5\n1 1 10").encode(),
    "array": (BANNER + "array real general\n2 3\n15\n-0.25\n0\n0\n0\n4\n").encode(),
    "npy 1": npy(MATRIX, (1, 0)),
    "npy 2": npy(MATRIX, (2, 0)),
    "npy 3": npy(MATRIX, (3, 0)),
    "npy gzip": gzip.compress(npy(MATRIX)),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms(assert_reads_as, form):
    assert_reads_as(SAME_AS_CLEAN[form], MATRIX)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("array integer symmetric\n2 2\n1\n2\n3", [[1, 2], [2, 3]]),
        ("array real skew-symmetric\n2 2\n5", [[0, -5], [5, 0]]),
        ("coordinate pattern symmetric\n2 2 2\n1 1\n2 1", [[1, 1], [1, 0]]),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 5", [[0, -5], [5, 0]]),
        ("array real general\n1 3\nnan\n-Inf\n1e-320", [[np.nan, -np.inf, 1e-320]]),
        ("array real general\n1 2\n1.5+100\n-0.25-100", [[1.5e100, -0.25e-100]]),
        (
            "coordinate real symmetric\n3 3 2\n1 2 5\n3 1 7",
            [[0, 5, 7], [5, 0, 0], [7, 0, 0]],
        ),
        ("array real general\n0 3", np.zeros((0, 3))),
    ],
)
def test_symmetries_and_fields(assert_reads_as, text, expected):
    assert_reads_as((BANNER + text).encode(), np.array(expected, np.float64))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("array complex general\n1 2\n1 2\n3D0 -4", [[1 + 2j, 3 - 4j]]),
        (
            "array complex symmetric\n2 2\n1 1\n2 3\n4 0",
            [[1 + 1j, 2 + 3j], [2 + 3j, 4]],
        ),
        ("array complex hermitian\n2 2\n1 0\n2 3\n4 0", [[1, 2 - 3j], [2 + 3j, 4]]),
        ("coordinate Complex Hermitian\n2 2 1\n1 2 2 3", [[0, 2 + 3j], [2 - 3j, 0]]),
        ("array complex skew-symmetric\n2 2\n2 3", [[0, -2 - 3j], [2 + 3j, 0]]),
    ],
)
def test_complex_symmetries(assert_reads_as, text, expected):
    assert_reads_as((BANNER + text).encode(), np.array(expected, np.complex128))


@pytest.mark.parametrize("code", ["<c8", ">c8", "<c16", ">c16", "G"])
@pytest.mark.parametrize("order", "CF")
def test_complex_npy(assert_reads_as, code, order):
    array = (np.arange(24).reshape(2, 3, 4) * (1 - 2j)).astype(code, order)
    assert_reads_as(npy(array), array.astype("F" if array.itemsize == 8 else "D"))


def test_public_samples(assert_reads_as, data):
    paths = [*data.glob("mtx-format/*.mtx"), *data.glob("lsq/illc*.gz")]
    assert paths
    for path in paths:
        # SciPy does not take a lone carriage return for the end of a line.
        text = path if path.suffix == ".gz" else io.StringIO(path.read_text())
        expected = scipy.sparse.coo_array(scipy.io.mmread(text)).toarray()
        assert_reads_as(path.read_bytes(), expected.astype(np.float64))


@pytest.mark.parametrize(
    "code", ["<f2", ">f2", "<f4", ">f4", ">f8", "g", "?", "i1", ">i2", "<i8", ">u4"]
)
@pytest.mark.parametrize("order", "CF")
def test_npy_types_and_orders(assert_reads_as, code, order):
    array = np.arange(-7, 17).reshape(2, 3, 4).astype(code, order)
    kept = code[1:].startswith("f")
    assert_reads_as(npy(array), array.astype(code[1:] if kept else np.float64))


BROKEN = {
    "the file is empty": b"",
    "line 1: the file starts with '%%Matrix'": b"%%Matrix\n1 2\n",
    "line 3: an entry has 4 numbers": CLEAN.replace("real", "complex"),
    "line 3: a Hermitian matrix has a real diagonal, but this one has '1 2'": BANNER
    + "array complex hermitian\n1 1\n1 2",
    "line 1: unsupported field 'rational'": CLEAN.replace("real", "rational"),
    "line 1: the symmetry is 'odd'": CLEAN.replace("general", "odd"),
    "line 2: expected the sizes": CLEAN.replace("2 3 3", "2 3"),
    "line 2: a size is -2": CLEAN.replace("2 3 3", "-2 3 3"),
    "line 2: a symmetric matrix is square": CLEAN.replace("general", "symmetric"),
    "line 2: 9999999999x9999999999xf64 does not fit": CLEAN.replace(
        "2 3 3", "9999999999 9999999999 3"
    ),
    "line 3: the row is 0, outside 1 to 2": CLEAN.replace("1 1 15", "0 1 15"),
    "line 3: '1,5' is not a number": CLEAN.replace("15", "1,5"),
    "line 3: '1e999' is too large": CLEAN.replace("15", "1e999"),
    "line 4: '-0.25' is not an integer": CLEAN.replace("real", "integer"),
    "line 5: the column is 4, outside 1 to 3": CLEAN.replace("2 3 4", "2 4 4"),
    "line 5: an entry has 3 numbers, but found '2 3'": CLEAN[:-3],
    "line 4: the file ends after 2 of its 3 entries": CLEAN[:-6],
    "line 6: the file goes on after the 3 entries": CLEAN + "1 2 3\n",
    "line 4: row 1, column 2 has a value already": BANNER
    + "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n",
    "line 3: '1000000000": CLEAN.replace("15", "1" + "0" * 5000 + "e-5000"),
    "damaged gzip data": gzip.compress(CLEAN.encode())[:-6],
    "the file ends inside its header": npy(MATRIX)[:40],
    "the .npy version is 9": npy(MATRIX).replace(b"NUMPY\1", b"NUMPY\x09"),
    "the header declares 2x3 entries of 8 bytes, but 40": npy(MATRIX)[:-8],
    "the header declares 2x3 entries of 8 bytes, but more": npy(MATRIX) + b"\0",
    "the header has 4294967295 bytes": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "entry 1 is too large for f64": npy(np.longdouble([1, "1e400"])),
    r"unsupported element type '<\1B8'": npy(MATRIX).replace(b"<f8", b"<\x1b8"),
    "the header's shape has 'x'": npy(MATRIX).replace(b"(2, 3)", b"(2, x)"),
    "unsupported element type '<U1'": npy(["a"]),
    "unsupported element type '|O'": npy([None]),
    "the array has 9 dimensions": npy(np.ones([1] * 9)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_files(kx, tmp_path, cause):
    content = BROKEN[cause]
    (tmp_path / "a").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    assert f"kx: error: a: {cause}" in kx("geqrf", "a", status=1)


ENDLESS = {
    "does not fit": (BANNER + "array real general\n9999999 9999999\n").encode(),
    "does not fit this": npy(MATRIX).replace(
        b"(2, 3), }" + b" " * 12, b"(9999999, 9999999), }"
    ),
    "neither .npy nor text": b"\0",
}


@pytest.mark.parametrize("cause", ENDLESS)
def test_a_refusal_does_not_wait_for_the_end(cause):
    command = [native.PREFIX / "bin" / "kx", "geqrf", "/dev/stdin"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        process.stdin.write(ENDLESS[cause].ljust(60_000, b"1"))
        assert process.wait(timeout=60) == 1
        assert cause in process.stderr.read().decode()


def test_the_text_is_not_held_in_memory(kx, tmp_path):
    padding = gzip.compress(b"% nothing\n" * 2**20) * 12
    (tmp_path / "a").write_bytes(
        gzip.compress(CLEAN.encode()) + padding + gzip.compress(b"?")
    )

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20,) * 2)

    errors = kx("geqrf", "a", status=1, preexec_fn=limit)
    assert f"line {12 * 2**20 + 6}: the file goes on" in errors
