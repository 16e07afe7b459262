"""Each tile of the planner's tables, and tall matrices that are one Gram panel."""

import numpy as np
import pytest

from kx import _native
from kxtest.accuracy import judge_lstsq
from kxtest.arrays import numpy_type
from kxtest.qr_text import factors_text, lstsq_text, qr_text
from qr_checks import (
    FEW_KINDS,
    assert_kinds_pass,
    assert_passes,
    count_workspace,
    matrices,
)
from targets import CPU_AS_HOPPER, CUDA, EMULATED_HOPPER, Target, case, on, run

ANY = (None,) * 3
WRITERS = {"geqrf": qr_text, "qr": factors_text}
# A tile ends at each of these.
EDGES = [4, 8, 12, 16, 24, 32, 40, 48, 56, 64, 80, 96, 104, 112, 128, 144, 160, 192]


def compile_class(target, text, *shapes):
    return target.compile(_native.narrow(text, list(shapes), "sm_90a"))


@on(CUDA)
@pytest.mark.parametrize("job", WRITERS)
@pytest.mark.parametrize("element", ["f32", "f64", "c64", "c128"])
def test_full_tiles_and_nearly_full_ones(target, job, element):
    edges = [x for x in EDGES if x <= {"f32": 192, "c128": 64}.get(element, 128)]
    text = WRITERS[job](ANY, element)
    for m in edges:
        for n in (x for x in edges if x <= m):
            for shape in [(m, n), (m - 3, n - 3)]:
                program = compile_class(target, text, shape)
                assert_kinds_pass(program, *shape, element, FEW_KINDS)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("shape", "element"),
    [
        ((3, 3), "f32"),
        ((11, 10), "f32"),
        ((61, 3), "f32"),
        ((90, 45), "f32"),
        ((120, 125), "f32"),
        ((141, 140), "f32"),
        ((2100, 7), "f32"),
        ((60, 7), "f64"),
        ((1100, 5), "f64"),
        ((250, 8), "f64"),
        ((100, 110), "f64"),
    ],
    ids=str,
)
def test_tiles_of_each_form(target, shape, element):
    program = target.compile(factors_text((None, *shape), element))
    assert_kinds_pass(program, *shape, element, FEW_KINDS)


@on(CUDA)
@pytest.mark.parametrize("order", [50, 64])
def test_the_tiles_of_a_large_batch(target, order):
    a = matrices((300, order, order), "f64", "mixed")
    assert_passes(a, *run(target.compile(factors_text(a.shape, "f64")), a))


@pytest.mark.parametrize("job", WRITERS)
@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("target", "shape"),
    [case(EMULATED_HOPPER, x) for x in [(259, 19), (1030, 11)]]
    + [case(CUDA, x) for x in [(259, 19), (1000, 32), (2050, 11), (8192, 17)]],
)
def test_one_gram_panel(target, shape, element, job):
    program = compile_class(target, WRITERS[job](ANY, element), shape)
    if target != CUDA:
        assert_kinds_pass(program, *shape, element, FEW_KINDS)
        return
    assert_kinds_pass(program, *shape, element)
    # The schedule changes with the batch.
    for batch in (1, 150):
        a = matrices((batch, *shape), element, "mixed")
        assert_passes(a, *run(program, a))


@on(CPU_AS_HOPPER, CUDA)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_least_squares_by_one_gram_panel(target, element):
    a, b = matrices((3, 1500, 20), element), matrices((3, 1500, 2), element, seed=1)
    x, info = run(target.compile(lstsq_text(a.shape, b.shape, element)), a, b)
    assert not info.any()
    assert judge_lstsq(a, b, x, False).failures == []


@on(Target("emulate", "sm_90a:sms=1", "generated"), CUDA)
def test_least_squares_of_more_matrices_than_warps(target):
    batch = 9001 if target == CUDA else 71
    a, b = matrices((batch, 7, 3)), matrices((batch, 7, 1), seed=1)
    x, info = run(target.compile(lstsq_text(a.shape, b.shape, "f32")), a, b)
    assert not info.any()
    assert judge_lstsq(a, b, x, False).failures == []


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("shape", [(50000, 257, 17), (9000, 1025, 9), (900, 8192, 32)])
def test_one_panel_keeps_the_bounds_on_memory(shape, element):
    a_bytes = np.prod(shape) * numpy_type(element).itemsize
    for write, limit in [
        (qr_text, a_bytes + 2**26),
        (factors_text, a_bytes / 4 + 2**28),
    ]:
        program = compile_class(EMULATED_HOPPER, write(ANY, element), shape[1:])
        assert count_workspace(program, shape, element) <= limit
