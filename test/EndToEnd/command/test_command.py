"""The kx command: its results, its reports and its exit statuses."""

import os
import re
import resource
import signal

import numpy as np
import pytest
import scipy.io

from files import EXAMPLES, LONGLEY, TO_H_AND_TAU, load, save
from kxtest.accuracy import MatmulReference, judge_qr
from kxtest.qr_text import qr_text
from qr_checks import assert_passes, compile_qr, matrices
from targets import (
    CPU,
    CUDA,
    DEVICES,
    GPU_BACK_ENDS,
    assert_same_bits,
    on,
)

NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


@on(*DEVICES)
def test_longley(kx, target):
    output = kx("geqrf", LONGLEY, "--check", *target.flags)
    assert f"device: {target.device}" in output
    assert "check passed" in output
    # The first column holds 16 ones.
    assert re.search(r"H: 16x7xf64\n +-4 ", output)
    assert re.search(r"tau: 7xf64\n +1.25 ", output)


@on(CPU, *GPU_BACK_ENDS)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_illc1033(kx, data, target, element):
    path = data / "lsq" / "illc1033.mtx.gz"
    output = kx("geqrf", path, "--check", "--dtype", element, *target.flags)
    assert "check passed" in output
    assert f"H: 1033x320x{element}" in output


@pytest.mark.parametrize("kind", ["mixed", "rankdef", "huge", "tiny", "ones"])
def test_check_agrees_with_the_python_measures(kx, tmp_path, kind):
    a = matrices((3, 70, 90), kind=kind)
    save(tmp_path, a=a)
    output = kx("geqrf", "a.npy", "--check", "--device=cpu", *TO_H_AND_TAU)
    printed = re.findall(
        r"^(residual|orthogonality|column)[a-z ]+([^ ,]+)", output, re.M
    )
    expected = judge_qr(a, *load(tmp_path, "h", "tau")).measures
    assert {name: float(value) for name, value in printed} == pytest.approx(
        expected, 0.01
    )


@on(CPU, CUDA)
def test_another_process_gives_the_same_bits(kx, tmp_path, target):
    a = matrices((2, 300, 280))
    save(tmp_path, a=a)
    (tmp_path / "qr.mlir").write_text(qr_text((None, 300, 280), "f32"))
    kx("run", "qr.mlir", "a.npy", *TO_H_AND_TAU, *target.flags)
    assert_same_bits(load(tmp_path, "h", "tau"), compile_qr(target, 300, 280)(a))


@on(*DEVICES)
def test_matmul(kx, tmp_path, target):
    a, b = matrices((3, 20, 30), "f16"), matrices((1, 30, 10), "f16", seed=1)[0]
    save(tmp_path, a=a, b=b)
    output = kx("matmul", "a.npy", "b.npy", "-o", "c.npy", "--check", *target.flags)
    assert "check passed" in output
    (c,) = load(tmp_path, "c")
    assert (c.shape, c.dtype) == ((3, 20, 10), np.float16)
    assert MatmulReference(a, b).judge(c).failures == []


def test_matrix_times_vector(kx, tmp_path):
    save(tmp_path, a=[[1, 2], [3, 4], [5, 6]], b=[1, -2])
    kx("matmul", "a.npy", "b.npy", "--dtype=bf16", "--device=cpu", "-o", "c.npy")
    expected = np.array([-3, -5, -7], np.float32)
    np.testing.assert_array_equal(*load(tmp_path, "c"), expected, strict=True)


def test_matrix_market_outputs(kx, tmp_path):
    kx("geqrf", LONGLEY, "--device=cpu", "-o", "h.mtx", "-o", "tau.mtx")
    h, tau = (scipy.io.mmread(tmp_path / name) for name in ("h.mtx", "tau.mtx"))
    assert_passes(scipy.io.mmread(LONGLEY)[None], h[None], tau.T)


@on(*DEVICES)
def test_time_and_explain(kx, target):
    output = kx("geqrf", "random:3x20x10xf32", "--time", "--explain", *target.flags)
    assert re.search(r"^time: [\d.]+ ms, the median of \d+", output, re.M)
    assert "qr_schedule" in output


def test_auto_falls_back_to_the_cpu_and_says_so(kx):
    assert "device: cpu, as there is no GPU" in kx("geqrf", LONGLEY, env=NO_GPU)


def test_cuda_without_a_gpu(kx):
    message = kx("geqrf", LONGLEY, "--device=cuda", status=1, env=NO_GPU)
    assert re.search("cannot run on cuda: .*(driver|device|GPU)", message)


@on(CUDA)
def test_too_little_gpu_memory(kx, target):
    inputs = "random:1000000x1xf32", "random:1x1000000xf32"
    message = kx("matmul", *inputs, *target.flags, status=1)
    assert "memory" in message
    assert "4000000000000" in message


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "no command"),
        ("invert a.npy", 2, "unknown command 'invert'"),
        ("geqrf", 2, "takes 1 input, but got 0"),
        ("geqrf random:4x4xf32 --frobnicate", 2, "--frobnicate"),
        ("geqrf random:4x4xf32 --device tpu", 2, "'tpu'"),
        ("geqrf random:4x4xf32 --chip sm_10", 1, "sm_10"),
        ("geqrf random:4x-4xf32", 2, "random:4x-4xf32"),
        ("geqrf random:4x4xi8", 2, "random:4x4xi8"),
        ("geqrf random:4x4xf32 -o h.npy", 2, "-o flags is 1, and of results 2"),
        ("geqrf random:4x4xf32 -o h.npy -o h.npy", 2, "more than one result"),
        ("geqrf random:4x4xf32 -o h.npy -o tau.txt", 2, "tau.txt"),
        ("geqrf random:2x4x4xf32 -o h.mtx -o tau.mtx", 2, "2x4x4"),
        ("run any.mlir --check", 2, "--check"),
        ("run missing.mlir", 1, "missing.mlir: No such file"),
        ("geqrf missing.npy", 1, "missing.npy: No such file"),
        ("geqrf random:4x4xf8E5M2", 1, "4x4xf8E5M2"),
        ("qr random:4x4xf32 --mode economic", 2, "'economic'"),
        ("qr random:4x4xf32 --mode r -o q.npy -o r.npy", 2, "is 2, and of results 1"),
        ("qr random:4x4xf32 --rcond 0", 2, "--rcond is for lstsq"),
        ("geqrf random:4x4xf32 --positive", 2, "is for qr"),
        ("svd random:4x4xf32 --upper", 2, "--upper is for eigh"),
        ("svd random:4x4xf32 --mode r", 2, "svdvals gives"),
        ("eigh random:4x4xf32 --mode complete", 2, "--mode is for qr and svd"),
        ("eigh random:4x3xf32", 1, "A must have shape [4, 4]"),
        ("lstsq random:4x3xf32", 2, "takes 2 inputs, but got 1"),
        ("lstsq random:4x3xf32 random:4xf32 --rcond -1", 2, "--rcond is -1"),
        ("lstsq random:4x3xf32 random:5x2xf32", 1, "B must have shape [4, ?]"),
        ("lstsq random:2x4x3xf32 random:3x4x1xf32", 1, "shape [2, 4, ?]"),
        ("lstsq random:4x3xf32 random:f32", 1, "4x3xf32 and f32: B must have rank"),
        ("lstsq random:4x3xf32 random:4xf64", 1, "types differ"),
        ("geqrf random:4xf32", 1, "4xf32"),
        ("geqrf random:99999999x99999999xf64", 1, "does not fit"),
        ("matmul random:4x5xf32 random:6x4xf32", 1, "4x5xf32 and 6x4xf32"),
        ("matmul random:4x4xf32 random:4x4xf64", 1, "types differ"),
        ("matmul random:2x4x4xf32 random:3x4x4xf32", 1, "B must have shape [2, 4, 4]"),
    ],
)
def test_refusals(kx, tmp_path, arguments, status, cause):
    assert cause in kx(*arguments.split(), status=status, env=NO_GPU)
    assert list(tmp_path.iterdir()) == []


def test_invalid_ir(kx, tmp_path):
    (tmp_path / "bad.mlir").write_text(qr_text((4, 4), "i32"))
    assert re.search(r"bad.mlir:\d+:\d+: error: .*i32", kx("run", "bad.mlir", status=1))


def test_an_entry_too_large_for_the_type(kx, tmp_path):
    save(tmp_path, a=[[1e300]])
    assert "too large for f32" in kx("geqrf", "a.npy", "--dtype=f32", status=1)


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ("nan.npy --check -o h.npy -o tau.npy", {}, "residual of matrix 1 is nan"),
        ("random:4x4xf32 -o h.npy -o missing/tau.npy", {}, "No such file"),
        (
            "random:40x40xf32 -o h.npy -o tau.npy",
            {"preexec_fn": limit_file_size},
            "File too large",
        ),
    ],
)
def test_a_failure_leaves_old_outputs(kx, tmp_path, arguments, options, cause):
    save(tmp_path, nan=[np.eye(2), np.full((2, 2), np.nan)], h=[1], tau=[2])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in kx("geqrf", *arguments.split(), "--device=cpu", status=1, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_output_keeps_its_link_and_its_mode(kx, tmp_path):
    save(tmp_path, kept=[1])
    (tmp_path / "kept.npy").chmod(0o600)
    (tmp_path / "h.npy").symlink_to("kept.npy")
    kx("geqrf", LONGLEY, "--device=cpu", *TO_H_AND_TAU)
    assert load(tmp_path, "kept")[0].shape == (16, 7)
    assert (tmp_path / "kept.npy").stat().st_mode & 0o777 == 0o600


def test_the_entry_and_its_inputs_must_fit(kx):
    program = "run", EXAMPLES / "gram.mlir", "--device=cpu"
    assert "average, in_place" in kx(*program, status=2)
    assert "'other'" in kx(*program, "--entry=other", status=2)
    assert "@average takes 2" in kx(*program, "--entry=average", status=2)
    wrong = "random:64x100xf16", "random:64x64xf32"
    assert "100" in kx(*program, "--entry=average", *wrong, status=1)
