"""Inputs and assertions that the QR tests share."""

import numpy as np

from kxtest.accuracy import judge_qr
from kxtest.inputs import CONSTANT_KINDS, KINDS, make_matrices, numpy_normal
from kxtest.text import qr_text
from targets import run

# For the sizes at which all the kinds would take too long.
FEW_KINDS = ("dense", "rankdef", "tiny", "ones")


def matrices(shape, element="f32", kind="dense", seed=0):
    return make_matrices(kind, shape, element, numpy_normal(seed))


def compile_qr(target, m, n, element="f32", schedules=None, **options):
    """For any batch."""
    return target.compile(qr_text((None, m, n), element, schedules), **options)


def assert_passes(a, h, tau, **options):
    assert judge_qr(a, h, tau, **options).failures == []


def assert_kinds_pass(program, m, n, element, kinds=KINDS, precision="full"):
    """Factors a batch that holds one matrix of each kind."""
    a = np.concatenate(
        [matrices((1, m, n), element, kind, seed) for seed, kind in enumerate(kinds)]
    )
    h, tau = run(program, a)
    failures = {
        kind: judge_qr(
            *(each[index : index + 1] for each in (a, h, tau)),
            precision,
            constant=kind in CONSTANT_KINDS,
        ).failures
        for index, kind in enumerate(kinds)
    }
    assert {kind: found for kind, found in failures.items() if found} == {}
