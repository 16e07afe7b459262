"""The examples in Python, at small sizes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from samples import F32

EXAMPLES = Path(__file__).parents[3] / "examples"


def run_example(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.check_output(command, text=True)


def test_soap():
    pytest.importorskip("torch")
    output = run_example("soap.py", "--layers=2", "--width=12")
    errors = re.findall(r"error (\S+)", output)
    assert [float(each) < 16 * F32 for each in errors] == [True, True]


def test_unchanged_libraries_give_the_same_results(monkeypatch):
    for package in "pytorch_optimizer", "lineax", "tensornetwork":
        pytest.importorskip(package)
    monkeypatch.delenv("JAX_ENABLE_X64")
    output = run_example("drop_in.py", "--small")
    differences = re.findall(r"difference (\S+)", output)
    assert [float(each) < 1000 * F32 for each in differences] == [True] * 8, output
