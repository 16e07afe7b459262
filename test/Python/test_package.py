"""What an installation holds, and what it needs."""

import ast
import graphlib
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kx

PACKAGE = Path(kx.__file__).absolute().parent
installed = pytest.mark.skipif(not (PACKAGE / "lib").is_dir(), reason="not a wheel")


def test_no_framework_is_imported(python):
    script = """
    import sys
    kx.qr(np.eye(2))
    print(sorted({"torch", "jax", "cupy"} & sys.modules.keys()))
    """
    assert python(script) == "[]"


def find_imports():
    """For each of the package's modules, those that it names anywhere."""
    files = {
        ".".join(["kx", *path.relative_to(root).with_suffix("").parts]): path
        for root in [Path(kx.__file__).resolve().parent]
        for path in root.rglob("*.py")
    }
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    imports = {}
    for name, path in files.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                for each in node.names:
                    inner = f"{node.module}.{each.name}"
                    is_module = inner in files or inner == "kx._native"
                    named.add(inner if is_module else node.module)
        imports[name] = named & files.keys()
    return imports


def test_each_layer_imports_only_later_ones():
    layers = ["_functions", "_frameworks", "_programs", "_errors"]

    def depth(module):
        return next((at for at, x in enumerate(layers) if f"kx.{x}" in module), -1)

    imports = find_imports()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 30
    for module, others in imports.items():
        assert [each for each in others if depth(each) < depth(module)] == []


def test_public_functions_are_documented():
    assert all(getattr(kx, name).__doc__ for name in kx.__all__)


@installed
def test_the_command(tmp_path):
    command = [Path(sys.executable).with_name("kx"), "qr", "random:9x4xf64", "--check"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "orthogonality" in done.stdout
    assert subprocess.run(command[:2], capture_output=True).returncode == 2


@installed
def test_a_shipped_program_is_not_compiled_again(python, tmp_path):
    """scripts/test ships the smallest class, for a chip that has no limits."""
    script = """
    from kx._programs.precompile import list_programs
    for each in list_programs("sm_90a", 1):
        kx._native.compile(each, "sm_90a")
    print(kx.cache_info())
    """
    assert python(script, KX_CACHE_DIR=tmp_path) == "CacheInfo(compiled=0, loaded=2)"


@installed
def test_the_wheel_runs_on_ubuntu_22_04_with_no_llvm():
    distribution = importlib.metadata.distribution("kx-linalg")
    assert distribution.version == kx.__version__
    assert distribution.requires == ["numpy>=2.1"]
    assert (PACKAGE / "py.typed").exists()
    minors = re.findall(r"manylinux_2_(\d+)", distribution.read_text("WHEEL"))
    assert min(map(int, minors)) <= 35
    for binary in PACKAGE / "bin" / "kx", *PACKAGE.glob("_native.*.so"):
        libraries = subprocess.check_output(["ldd", binary], text=True)
        assert not re.search("LLVM|MLIR|cuda|not found", libraries)
        assert str(PACKAGE) in re.search("libKxDriver.*", libraries)[0]


@pytest.mark.parametrize(
    ("package", "version", "message"),
    [
        ("torch", "2.4.1+cu121", "Kx needs PyTorch 2.6.0 or later, but 2.4.1+cu121 is"),
        ("jax", "0.4.38", "Kx needs JAX 0.6.2 or later, but 0.4.38 is"),
    ],
)
def test_an_old_framework_is_refused_before_it_is_used(
    python, package, version, message
):
    script = f"""
    import sys, types
    class Array:
        {"__torch_function__ = None" if package == "torch" else "pass"}
    old = types.SimpleNamespace(__version__="{version}", Array=Array)
    sys.modules["{package}"] = old
    try:
        kx.qr(Array())
    except ImportError as error:
        print(error)
    """
    assert python(script).startswith(message)


@installed
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("boost", "Boost Software License"),
        ("libcsv", "GNU LESSER GENERAL PUBLIC LICENSE"),
        ("libclc", "Apache License"),
        ("llvm", "Apache License"),
        ("nanobind", "Wenzel Jakob"),
        ("robin_map", "MIT License"),
        ("xla", "OpenXLA Authors"),
        ("zstd", "Redistribution and use"),
    ],
)
def test_the_notices_of_what_is_linked_in(name, words):
    assert words in (PACKAGE / "licenses" / f"{name}.txt").read_text()
