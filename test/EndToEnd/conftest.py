"""Fixtures, and the skipping of tests that need a GPU or the public data."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kxtest import native

sys.path.insert(0, str(native.PREFIX / "python"))
pytest.register_assert_rewrite("matmul_checks", "qr_checks", "targets")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not native.probe_gpu():
        pytest.skip("no GPU")


@pytest.fixture(autouse=True, scope="session")
def _own_compile_cache(tmp_path_factory):
    os.environ["KX_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def data():
    if not os.environ.get("KX_TEST_DATA"):
        pytest.skip("KX_TEST_DATA is not set")
    return Path(os.environ["KX_TEST_DATA"]).resolve()


@pytest.fixture
def kx(tmp_path):
    """Runs the command in tmp_path, and returns its output, or its errors."""

    def run(*arguments, status=0, warns=False, **options):
        done = subprocess.run(
            [native.PREFIX / "bin" / "kx", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert ("kx: warning" in done.stderr) == warns, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def assert_reads_as(kx, tmp_path):
    """Passes a file through a function that leaves its argument as it is."""
    # These import kx, which is found only once this file has run.
    from kxtest.arrays import type_of
    from kxtest.ir import tensor_type

    def check(content, expected):
        (tmp_path / "input").write_bytes(content)
        argument = tensor_type(expected.shape, type_of(expected))
        argument = argument.replace("tensor", "memref")
        (tmp_path / "keep.mlir").write_text(
            f"func.func @keep(%a: {argument}) {{ return }}"
        )
        kx("run", "keep.mlir", "input", "-o", "output.npy", "--device=cpu")
        read = np.load(tmp_path / "output.npy")
        np.testing.assert_array_equal(read, expected, strict=True)

    return check
