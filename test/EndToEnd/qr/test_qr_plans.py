"""The planner's schedules assemble for every chip, and keep the workspace small."""

import shutil

import numpy as np
import pytest

from kx import _native
from kxtest.arrays import numpy_type
from kxtest.program import Program
from kxtest.qr_text import factors_text, lstsq_text, qr_text
from qr_checks import assert_columns_close, assert_passes, count_workspace, matrices
from targets import CPU_AS_HOPPER, CUDA, on

# Between them, these reach each kind of kernel on each chip.
SHAPES = [
    (None, 30, 30),
    (None, 500, 500),
    (4, 1000, 1000),
    (2, 4096, 4096),
    (1, 10**5, 70),
]


@pytest.mark.skipif(not shutil.which("ptxas"), reason="no ptxas")
@pytest.mark.parametrize(
    "chip",
    ["sm_80", "sm_86", "sm_89", "sm_90a", "sm_90a:cluster=16", "sm_100", "sm_120"],
)
@pytest.mark.parametrize(
    ("shape", "element"),
    [*((shape, "f32") for shape in SHAPES), ((None, None, None), "f64")],
    ids=str,
)
def test_kernels_fit_and_assemble(chip, shape, element, tmp_path):
    assert_assembles(qr_text(shape, element), chip, tmp_path)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="no ptxas")
@pytest.mark.parametrize("chip", ["sm_80", "sm_86", "sm_90a"])
@pytest.mark.parametrize(
    "text",
    [
        factors_text((None, 30, 30), "bf16", positive=True),
        factors_text((None, 500, 500), "f32", given=True, positive=True),
        lstsq_text((None, 300, 600), (None, 300, 2), "f32"),
        lstsq_text((None, 2000, 8), (None, 2000, 2), "f64"),
    ],
    ids=["small-q", "large-q", "wide-lstsq", "tall-lstsq"],
)
def test_kernels_of_q_and_the_solvers_assemble(chip, text, tmp_path):
    assert_assembles(text, chip, tmp_path)


def assert_assembles(text, chip, tmp_path):
    Program(text, "cuda", chip=chip, dump_dir=str(tmp_path))
    kernels = list(tmp_path.glob("*.ptx"))
    assert kernels
    for kernel in kernels:
        assert (
            f"for '{chip.split(':')[0]}'"
            in kernel.with_suffix(".ptxas.txt").read_text()
        )


@pytest.mark.parametrize(
    "shape",
    [
        (640, 512, 512),
        (2, 4096, 4096),
        (15, 1280, 1280),
        (3000, 640, 640),
        (500, 2049, 1280),
        (15, 257, 9000),
        (64, 4096, 128),
        (1, 2**20, 64),
        (40000, 200, 33),
        (20000, 300, 64),
        (8000, 40, 1000),
    ],
    ids=str,
)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_workspace_is_within_the_input_and_64_mib(shape, element):
    # The pages of `a` are never touched.
    a = np.empty(shape, numpy_type(element))
    workspace = Program(qr_text(shape, element), "emulate").query([a])[1]
    limit = a.nbytes + 64 * 2**20
    assert workspace <= limit


def assert_workspace_within(times_a, program, shape, element):
    a_bytes = np.prod(shape) * numpy_type(element).itemsize
    # The GPU adds 32 MiB of scratch.
    limit = times_a * a_bytes + 32 * 2**20
    assert count_workspace(program, shape, element) <= limit, shape


def test_so_is_that_of_a_program_for_any_sizes():
    program = CPU_AS_HOPPER.compile(qr_text((None,) * 3, "f32"))
    narrow = [(10000, 8192, 1), (10**5, 200, 2), (1000, 9000, 2), (1000, 3000, 33)]
    for shape in [*narrow, (1, 16384, 16384), (3, 12000, 9000)]:
        assert_workspace_within(1, program, shape, "f32")


@pytest.mark.parametrize(
    ("shape", "element"),
    [((9450, 2390, 137), "f32"), ((113728, 319, 50), "f32"), ((4323, 572, 105), "f64")],
    ids=str,
)
def test_so_is_that_of_a_class_of_sizes(shape, element):
    source = qr_text((None,) * 3, element)
    text = _native.narrow(source, [shape[1:]], CPU_AS_HOPPER.chip)
    assert_workspace_within(1, CPU_AS_HOPPER.compile(text), shape, element)


@pytest.mark.parametrize("element", ["f32", "c64"])
def test_r_alone_adds_an_h(element):
    program = CPU_AS_HOPPER.compile(factors_text((None,) * 3, element, "r"))
    for shape in [(59694, 292, 1), (4506, 71005, 1), (5456, 179, 57)]:
        assert_workspace_within(2, program, shape, element)


@on(CPU_AS_HOPPER, CUDA)
def test_gram_matrices_that_outgrow_their_batch(target):
    shape = 1201, 260, 64
    a, program = matrices(shape), target.compile(qr_text(shape, "f32"))
    assert "Gram matrix where that is accurate, else" in program.explanation
    assert_passes(a, *program(a))


@on(CPU_AS_HOPPER, CUDA)
def test_a_narrow_batch_that_is_factored_in_slices(target):
    a = matrices((2003, 200, 2))
    assert_passes(a, *target.compile(qr_text((None,) * 3, "f32"))(a))


@on(CPU_AS_HOPPER, CUDA)
def test_r_alone_of_such_a_batch(target):
    a = matrices((2003, 200, 2))
    (r,) = target.compile(factors_text((None,) * 3, "f32", "r"))(a)
    assert_columns_close(r, np.linalg.qr(a.astype(np.float64), "r"), 8)
