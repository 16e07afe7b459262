"""kx.qr meets its gates on every kind of input, under the planner's schedules."""

import numpy as np
import pytest

from kxtest.accuracy import lapack_geqrf
from kxtest.arrays import EPSILON
from kxtest.inputs import CONSTANT_KINDS
from kxtest.qr_text import factors_text, qr_text
from qr_checks import FEW_KINDS, assert_kinds_pass, assert_passes, compile_qr, matrices
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    CUDA_AS_AMPERE,
    CUDA_CUBLASLT,
    DEVICES,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    GPU_BACK_ENDS,
    case,
    run,
)

ELEMENTS = ("f32", "f64")
# One kernel factors these, whatever the back end for matmuls.
SMALL = [(1, 1), (10, 5), (31, 31), (33, 33), (128, 128)]
BLOCKED = [(176, 176), (1000, 37), (37, 1000)]
LARGE = [(352, 352), (513, 513)]


def cases(targets, sizes, elements=ELEMENTS):
    return [
        case(target, size, element)
        for target in targets
        for size in sizes
        for element in elements
    ]


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases(DEVICES, SMALL)
    + cases([CPU, CPU_AS_HOPPER, EMULATED_HOPPER], BLOCKED)
    + cases(GPU_BACK_ENDS, BLOCKED + LARGE)
    + cases([CUDA_AS_AMPERE], BLOCKED + LARGE, ["f32"]),
)
def test_every_kind(target, size, element):
    assert_kinds_pass(compile_qr(target, *size, element), *size, element)


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases([CPU, CPU_AS_HOPPER, EMULATED_HOPPER], [(513, 513)], ["f32"])
    + cases([EMULATED_HOPPER, EMULATED_AMPERE], [(300, 270), (4500, 40)], ["f32"])
    + cases([EMULATED_HOPPER, CUDA], [(300, 100)], ["f32"])
    + cases([EMULATED_AMPERE], [(210, 200)], ["f64"])
    + cases(GPU_BACK_ENDS, [(1100, 1030), (4500, 300), (70000, 40)])
    + cases([CUDA_CUBLASLT], [(1024, 300), (1024, 1024), (2048, 300), (4096, 300)])
    + cases([CUDA, CUDA_AS_AMPERE], [(2100, 600), (600, 2100), (9000, 130)], ["f32"]),
)
def test_large_sizes(target, size, element):
    assert_kinds_pass(compile_qr(target, *size, element), *size, element, FEW_KINDS)


@pytest.mark.parametrize(
    ("target", "size", "element"), cases([CUDA], [(1301, 1250), (1100, 1500)])
)
def test_a_lone_matrix_changes_its_schedule(target, size, element):
    program = target.compile(factors_text((1, *size), element))
    assert "from 1024 rows down" in program.explanation
    for kind in *FEW_KINDS, "weighted":
        a = matrices((1, *size), element, kind)
        assert_passes(a, *run(program, a), constant=kind in CONSTANT_KINDS)


@pytest.mark.parametrize(
    ("target", "size"),
    [
        case(CPU, (40, 40)),
        case(EMULATED_HOPPER, (1024, 97)),
        case(EMULATED_AMPERE, (70, 1024)),
    ]
    + [
        case(CUDA, size)
        for size in [(513, 513), (1024, 1024), (1024, 200), (200, 1024)]
    ],
)
def test_fast_precision(target, size):
    program = compile_qr(target, *size, precision="fast")
    assert_kinds_pass(program, *size, "f32", precision="fast")


@pytest.mark.parametrize(
    ("target", "size", "element"), cases(DEVICES, [(33, 33), (1000, 37)])
)
def test_h_and_tau_are_lapacks(target, size, element):
    """The gates would also pass with other signs."""
    a = matrices((3, *size), element, "wellconditioned")
    results = run(compile_qr(target, *size, element), a)
    for result, expected in zip(results, lapack_geqrf(a), strict=True):
        np.testing.assert_allclose(result, expected, rtol=0, atol=64 * EPSILON[element])


@pytest.mark.parametrize(
    ("target", "shape"),
    [case(target, (2, 3, 20, 12)) for target in DEVICES]
    + [case(target, (40, 24)) for target in DEVICES]
    + [case(CUDA, (150, 400, 300))],
)
def test_static_batches(target, shape):
    *batch, m, n = shape
    a = matrices((int(np.prod(batch)), m, n), kind="mixed")
    h, tau = run(target.compile(qr_text(shape, "f32")), a.reshape(shape))
    assert (h.shape, tau.shape) == (shape, (*batch, n))
    assert_passes(a, h.reshape(a.shape), tau.reshape(-1, n))
