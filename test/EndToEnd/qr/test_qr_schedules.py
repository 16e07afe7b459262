"""kx.qr meets its gates under each hand-written schedule."""

import pytest

from kxtest.qr_text import factors_text, qr_text
from qr_checks import FEW_KINDS, assert_kinds_pass, assert_passes, matrices
from schedules import SCHEDULES, STREAMED, TAIL, panel, schedule, update
from targets import CPU_AS_HOPPER, CUDA_GENERATED, EMULATED_HOPPER, on

TARGETS = CPU_AS_HOPPER, EMULATED_HOPPER, CUDA_GENERATED


@on(*TARGETS)
@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.sanitize
def test_schedule(target, name):
    text, m, n, element = SCHEDULES[name]
    program = target.compile(qr_text((None, m, n), element, text))
    assert_kinds_pass(program, m, n, element, FEW_KINDS)


@on(CPU_AS_HOPPER, CUDA_GENERATED)
@pytest.mark.parametrize("write", [qr_text, factors_text])
@pytest.mark.parametrize("name", ["rest", "rest-twice"])
def test_the_rest_takes_all_or_some_or_no_columns(target, write, name):
    text, _, _, element = SCHEDULES[name]
    program = target.compile(write((None,) * 3, element, schedules=text))
    for m, n in (40, 40), (60, 300), (129, 129), (250, 1), (250, 64), (256, 140):
        assert_kinds_pass(program, m, n, element, FEW_KINDS)


@on(*TARGETS)
def test_one_program_chooses_by_size_and_batch(target):
    choices = [
        schedule(TAIL),
        schedule(panel(4), update(2), "max_batch = 2"),
        schedule(STREAMED),
    ]
    program = target.compile(qr_text((None, None, None), "f32", ", ".join(choices)))
    for shape in [(3, 48, 48), (2, 49, 48), (3, 49, 48), (1, 128, 70), (1, 129, 70)]:
        a = matrices(shape)
        assert_passes(a, *program(a))
