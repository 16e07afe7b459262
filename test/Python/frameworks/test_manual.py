"""The manual's examples in Python print what it shows."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/install.md", "docs/spectral.md"]
)
def test_page(python, page):
    pytest.importorskip("torch"), pytest.importorskip("jax")
    script = f"""
    import doctest
    failed, attempted = doctest.testfile({str(ROOT / page)!r}, module_relative=False)
    print(failed, attempted > 2)
    """
    assert python(script, JAX_ENABLE_X64=0) == "0 True"
