"""kx compile: its libraries, called from C and through ctypes, and its refusals."""

import ctypes
import os
import subprocess
from ctypes import byref, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from files import EXAMPLES
from kxtest import native
from kxtest.qr_text import factors_text
from qr_checks import assert_passes, matrices
from targets import CPU, CUDA, EMULATED_HOPPER, on

CUDA_HOME = os.environ.get("CUDA_HOME", "/usr/local/cuda")


def run_tool(folder, *command, **options):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def load(path):
    library = ctypes.CDLL(str(path))
    library.my_qr_last_error.restype = ctypes.c_char_p
    return library


@on(CPU)
def test_queries_and_entries(kx, tmp_path, target):
    (tmp_path / "p.mlir").write_text(factors_text((None, 40, None), "f32"))
    kx("compile", "p.mlir", "-o", "libmy-qr.so", *target.flags)
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "libmy-qr.so",
        "my-qr.h",
        "p.mlir",
    ]
    for language in ("c", "c++"):
        run_tool(
            tmp_path,
            "cc",
            "-x",
            language,
            "-Wall",
            "-Werror",
            "-fsyntax-only",
            "my-qr.h",
        )

    library, a = load(tmp_path / "libmy-qr.so"), matrices((3, 40, 9))
    sizes, size, shape = (c_int64(3), c_int64(9)), c_int64(), (c_int64 * 3)()
    assert library.my_qr_main_workspace(*sizes, byref(size)) == 0
    assert library.my_qr_main_output_sizes(*sizes, 1, shape) == 0
    assert list(shape) == [3, 9, 9]
    assert library.my_qr_main_output_sizes(*sizes, 2, shape) == native.INVALID_ARGUMENT
    assert library.my_qr_last_error() == b"there is no output 2"

    q, r, room = np.zeros_like(a), np.zeros(shape, "f"), np.zeros(size.value + 256, "B")
    arguments = *(c_void_p(x.ctypes.data) for x in (a, q, r)), *sizes
    workspace = c_void_p(-(-room.ctypes.data // 256) * 256)
    assert library.my_qr_main(*arguments, workspace, c_int64(8), None) != 0
    assert b"the workspace has 8 bytes" in library.my_qr_last_error()
    assert library.my_qr_main(*arguments, workspace, size, None) == 0
    assert library.my_qr_last_error() == b""
    assert_passes(a, q, r)


def test_complex_arrays_and_scalars_from_c(kx, tmp_path):
    z = "tensor<1x1xcomplex<f64>>"
    (tmp_path / "p.mlir").write_text(f"""
    func.func @square(%a: {z}, %alpha: complex<f64>) -> {z} {{
      %room = tensor.empty() : {z}
      %d = kx.matmul ins(%a, %a : {z}, {z}) outs(%room : {z})
          alpha(%alpha : complex<f64>) -> {z}
      return %d : {z}
    }}""")
    kx("compile", "p.mlir", "-o", "libz.so", "--device=cpu")
    (tmp_path / "main.c").write_text("""
    #include <complex.h>
    #include "z.h"
    int main(void) {
      _Alignas(16) struct { double odd; double complex a, alpha, d; } x = {
          0, 1 + 2 * I, I};
      return z_square(&x.a, &x.alpha, &x.d, 0, 0, 0) || x.d != -4 - 3 * I;
    }""")
    run_tool(tmp_path, "cc", "-Wall", "-Werror", "main.c", "./libz.so", "-o", "main")
    run_tool(tmp_path, "./main")


@on(EMULATED_HOPPER)
def test_the_kernels_of_a_library_run(kx, tmp_path, target):
    (tmp_path / "p.mlir").write_text(factors_text((2, 20, 9), "f32"))
    kx("compile", "p.mlir", "-o", "libmy_qr.so", *target.flags)
    library, a = load(tmp_path / "libmy_qr.so"), matrices((2, 20, 9))
    context, runtime = native.make_context("emulate"), native.runtime()
    arrays = a, np.zeros_like(a), np.zeros((2, 9, 9), "f")
    pointers = [c_void_p() for _ in arrays]
    for array, pointer in zip(arrays, pointers, strict=True):
        runtime.kxAllocate(context, array.nbytes, pointer)
    runtime.kxUpload(context, pointers[0], a.ctypes.data, a.nbytes)
    assert library.my_qr_main(*pointers, None, c_int64(0), None) == 0
    for array, pointer in zip(arrays, pointers, strict=True):
        runtime.kxDownload(context, array.ctypes.data, pointer, array.nbytes)
        native.check(context, runtime.kxFree(context, pointer))
    assert_passes(*arrays)


def test_a_library_needs_only_the_runtime_and_shows_only_its_header(kx, tmp_path):
    kx("compile", EXAMPLES / "qr.mlir", "-o", "libsmall.so", "--chip=sm_80,sm_90a")
    needs = run_tool(tmp_path, "ldd", "libsmall.so")
    assert "libKxRuntime.so => /" in needs
    assert not any(name in needs for name in ("LLVM", "MLIR", "KxDriver", "libcu"))
    symbols = run_tool(tmp_path, "nm", "-D", "--defined-only", "libsmall.so").split()[
        2::3
    ]
    suffixes = "last_error", "qr", "qr_output_sizes", "qr_workspace"
    assert symbols == [f"small_{suffix}" for suffix in suffixes]
    contents = (tmp_path / "libsmall.so").read_bytes()
    assert all(f".target {chip}".encode() in contents for chip in ("sm_80", "sm_90a"))


@on(CUDA)
@pytest.mark.parametrize("chips", ["sm_80,sm_90a", "sm_80"])
def test_the_graph_example(kx, tmp_path, target, chips):
    kx("compile", EXAMPLES / "least_squares.mlir", "-o", "libmodel.so", "--chip", chips)
    flags = "-I.", f"-I{CUDA_HOME}/include", "-L.", f"-L{CUDA_HOME}/lib64/stubs"
    libraries = "-lmodel", "-lcuda", "-Wl,-rpath,$ORIGIN"
    run_tool(tmp_path, "cc", EXAMPLES / "graph.c", *flags, *libraries, "-o", "graph")
    expected = [f"y = 5.000000 + {slope}.000000 t" for slope in (1, 2, 3)]
    assert run_tool(tmp_path, "./graph").splitlines() == expected


EMPTY = "func.func @{}() {{ return }}\n"


def test_no_name_reaches_c_as_it_is(kx, tmp_path):
    (tmp_path / "p.mlir").write_text(EMPTY.format('"a */ #error \\22$(b)"'))
    kx("compile", "p.mlir", "-o", "libx $y;.so", "--device=cpu")
    assert "int32_t x__y__a_____error____b_(" in (tmp_path / "x $y;.h").read_text()


@pytest.mark.parametrize(
    ("source", "arguments", "status", "cause"),
    [
        (EMPTY.format("f"), "", 2, "one -o libNAME.so"),
        (EMPTY.format("f"), "-o old.so", 1, "must be called libNAME.so"),
        (EMPTY.format("f"), "-o lib3d.so", 1, "'3d' must start with a letter"),
        (EMPTY.format("f"), "-o missing/libold.so", 1, "No such file"),
        (EMPTY.format("f"), "-o libold.so --chip sm_80,sm_7", 1, "sm_7"),
        (EMPTY.format("f"), "-o libold.so --device cpu --chip cpu,sm_80", 1, "several"),
        (EMPTY.format("f") + EMPTY.format("f.workspace"), "-o libold.so", 1, "old_f_w"),
        ("", "-o libold.so", 1, "no public function"),
        ("func.func @f(%x: i4) { return }", "-o libold.so", 1, "the ABI passes only"),
    ],
)
def test_refusals_leave_the_old_files(kx, tmp_path, source, arguments, status, cause):
    files = {"p.mlir": source, "libold.so": "library", "old.h": "header"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cause in kx("compile", "p.mlir", *arguments.split(), status=status)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == files


def test_a_missing_c_compiler_is_named(kx):
    command = "compile", EXAMPLES / "qr.mlir", "-o", "libsmall.so", "--device=cpu"
    message = kx(*command, status=1, env=os.environ | {"CC": "absent-cc"})
    assert "'absent-cc' was not found" in message


@on(CPU, CUDA)
def test_a_library_of_abi_1_runs_on_this_runtime(target):
    context, runtime = native.make_context(target.device), native.runtime()
    path = Path(__file__).parents[1] / "Inputs" / f"libabi1_{target.device}.so"
    library, prefix = ctypes.CDLL(str(path)), f"abi1_{target.device}_square"
    a, d = np.arange(128, dtype="f").reshape(2, 8, 8), np.zeros((2, 8, 8), "f")
    size, pointers = c_int64(), [c_void_p() for _ in range(3)]
    assert library[f"{prefix}_workspace"](c_int64(2), byref(size)) == 0
    for pointer, count in zip(pointers, (a.nbytes, d.nbytes, size), strict=True):
        native.check(context, runtime.kxAllocate(context, count, pointer))
    runtime.kxUpload(context, pointers[0], a.ctypes.data, a.nbytes)
    arguments = pointers[0], ctypes.c_float(2), pointers[1], c_int64(2), pointers[2]
    assert library[prefix](*arguments, size, None) == 0
    runtime.kxDownload(context, d.ctypes.data, pointers[1], d.nbytes)
    for pointer in pointers:
        native.check(context, runtime.kxFree(context, pointer))
    np.testing.assert_array_equal(d, 2 * a @ a)
