"""NumPy's and SciPy's own tests of these functions, with Kx in LAPACK's place."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITES = {
    "numpy.linalg.tests.test_linalg": [
        "TestQR",
        "TestLstsq",
        "TestEigh",
        "TestEighCases",
        "TestEigvalsh",
        "TestEigvalshCases",
        "TestSVD",
        "TestSVDHermitian",
        "TestPinv",
        "TestPinvHermitian",
        "TestCond",
        "TestMatrixRank",
    ],
    "scipy.linalg.tests.test_decomp": ["TestQR"],
    "scipy.linalg.tests.test_basic": ["TestLstsq", "TestSolveTriangular"],
}


def test_their_installed_tests_pass(tmp_path):
    pytest.importorskip("scipy")
    names = [f"{module}::{x}" for module, classes in SUITES.items() for x in classes]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--disable-warnings",
        "--tb=short",
        "-p",
        "kx_as_lapack",
    ]
    command += ["--noconftest", "-p", "no:cacheprovider", "--pyargs", *names]
    path = [str(Path(__file__).parent), *sys.path]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "routines that Kx never ran: []" in done.stdout
