"""Q and R within a budget of memory: slices of a batch, and V left in H."""

import numpy as np
import pytest

from kx import _native
from kxtest.arrays import numpy_type
from kxtest.qr_text import apply_q_text, factors_text, qr_text
from qr_checks import (
    FEW_KINDS,
    assert_kinds_pass,
    assert_passes,
    count_workspace,
    matrices,
)
from schedules import SCHEDULES
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    DEVICES,
    EMULATED_HOPPER,
    Target,
    assert_same_bits,
    on,
    run,
    strided_copies,
)

MIB = 2**20


def streamed(budget):
    return (
        "#kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 2, blocks = 4>, "
        f"outer = 16, budget = #kx.budget<bytes = {budget}>>"
    )


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_the_planners_budget(element, positive):
    """Such a program is laid out as a GPU's is, and compiles far sooner."""
    text = factors_text((None,) * 3, element, positive=positive)
    program = CPU_AS_HOPPER.compile(text)
    batches = [(640, 512, 512), (20000, 300, 200), (300, 700, 2000), (9, 8192, 4096)]
    talls = [(1, 2**22, 8), (1, 2**22, 33), (3, 2**20, 256), (1, 100000, 4000)]
    wides = [] if positive else [(2, 20000, 20001)]
    for shape in batches + talls + wides:
        quarter = np.prod(shape) * numpy_type(element).itemsize // 4
        # The GPU adds 32 MiB of scratch.
        assert count_workspace(program, shape, element) <= quarter + 224 * MIB, shape


@pytest.mark.parametrize("shape", [(1, 8192, 4096), (100, 2048, 1500)], ids=str)
def test_far_columns_keep_the_budget(shape):
    program = CPU_AS_HOPPER.compile(factors_text(shape, "f64"))
    assert count_workspace(program, shape, "f64") <= np.prod(shape) * 2 + 224 * MIB


@pytest.mark.parametrize(
    "shape", [(1391, 3608, 187), (678, 552, 5599), (1391, 680, 109)], ids=str
)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_so_does_the_program_of_a_class(shape, element):
    chip = "sm_90a:cluster=16"
    text = _native.narrow(factors_text((None,) * 3, element), [shape[1:]], chip)
    workspace = count_workspace(Target("cpu", chip).compile(text), shape, element)
    assert workspace <= np.prod(shape) * numpy_type(element).itemsize // 4 + 224 * MIB


@on(CPU_AS_HOPPER, CUDA)
def test_q_and_r_with_far_columns(target):
    text, m, n, element = SCHEDULES["far-ahead"]
    program = target.compile(factors_text((None, m, n), element, schedules=text))
    assert_kinds_pass(program, m, n, element, FEW_KINDS)


@on(*DEVICES)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.sanitize
def test_q_takes_the_place_of_v(target, positive):
    text = factors_text((None,) * 3, "f32", positive=positive, schedules=streamed(9000))
    program = target.compile(text)
    for m, n in [(400, 37), (2000, 5), (70, 70)]:
        if target == CPU and m > n:
            assert count_workspace(program, (1, m, n)) < m * n * 2
        for kind in FEW_KINDS[:2]:
            assert_kinds_pass(program, m, n, "f32", [kind])
    a = matrices((3, 400, 21))
    q, r = run(program, a)
    assert_passes(a, q, r)
    assert (np.diagonal(r, 0, 1, 2) > 0).all() == positive
    for view in strided_copies(q):
        view[...] = np.nan
        assert_passes(a, *program(a, outputs=[view, r]))


@on(CPU, CUDA)
def test_a_wide_matrix_builds_v_again(target):
    shape = 1, 200, 210
    tight, loose = (
        target.compile(factors_text(shape, "f32", schedules=streamed(budget)))
        for budget in (9000, MIB)
    )
    assert count_workspace(tight, shape) < count_workspace(loose, shape)
    for kind in FEW_KINDS:
        assert_kinds_pass(tight, *shape[1:], "f32", [kind])


@on(CPU, EMULATED_HOPPER)
def test_slices_change_no_bit(target):
    a = matrices((7, 40, 24))
    h, tau = CPU.compile(qr_text((None,) * 3, "f32"))(a)
    shape = None, 40, 24
    texts = [(lambda x: factors_text(shape, "f32", schedules=x), [a])]
    if target == CPU:
        given = {"given": True}
        texts += [
            (lambda x: factors_text(shape, "f32", schedules=x, **given), [h, tau]),
            (
                lambda x: apply_q_text(shape, shape, "f32", schedules=x, **given),
                [h, tau, a],
            ),
        ]
    for write, inputs in texts:
        whole, sliced = (
            target.compile(write(streamed(budget))) for budget in (MIB, 20000)
        )
        assert sliced.query(inputs)[1] < whole.query(inputs)[1]
        assert_same_bits(run(sliced, *inputs), whole(*inputs))


@on(CUDA)
@pytest.mark.parametrize("shape", [(640, 512, 512), (1, 2**20, 130)], ids=str)
def test_beyond_the_planners_budget(target, shape):
    a = np.random.default_rng(0).standard_normal(shape, np.float32)
    q, r = target.compile(factors_text(shape, "f32"))(a)
    ends = [0, -1] if len(a) > 1 else [0]
    assert_passes(a[ends], q[ends], r[ends])
