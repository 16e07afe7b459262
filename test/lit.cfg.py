"""Configures lit: which files are tests, their tools, and this host's features."""

import ctypes
import os
import shutil
from typing import Any

import lit.formats

config: Any  # Injected by lit, and filled in by lit.site.cfg.py.


def has_gpu() -> bool:
    """Whether the CUDA driver is installed and sees a device."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int(0)
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return False
    return count.value > 0


config.name = "Kx"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.kx_binary_dir, "test")

cuda_tools_dir = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.kx_binary_dir, "bin"),
        config.llvm_tools_dir,
        config.environment["PATH"],
        cuda_tools_dir,
    ]
)
for name in ("CUDA_HOME", "CUDA_VISIBLE_DEVICES", "HOME", "KX_TEST_DATA"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.substitutions += [
    ("%python", config.python),
    ("%kx_source_dir", config.kx_source_dir),
    (
        "%mlir_opt_with_kx",
        f"mlir-opt --load-dialect-plugin={config.kx_binary_dir}/lib/KxPlugin.so",
    ),
    ("%kx_binary_dir", config.kx_binary_dir),
    ("%llvm_lib_dir", config.llvm_lib_dir),
]

# A test that says `REQUIRES: gpu` is reported as unsupported without one.
if shutil.which("ptxas", path=config.environment["PATH"]):
    config.available_features.add("ptxas")
if has_gpu():
    config.available_features.add("gpu")
if "KX_TEST_DATA" in os.environ:
    config.available_features.add("test-data")
