"""Inputs and assertions that the QR tests share."""

import numpy as np

from kxtest.accuracy import judge_qr
from kxtest.arrays import EPSILON, numpy_type, type_of, widen
from kxtest.inputs import CONSTANT_KINDS, KINDS, make_matrices, numpy_normal
from kxtest.ir import COMPUTED
from kxtest.qr_text import lstsq_text, qr_text
from kxtest.reflectors import form_q
from targets import run

# For the sizes at which all the kinds would take too long.
FEW_KINDS = ("dense", "rankdef", "tiny", "ones")


def matrices(shape, element="f32", kind="dense", seed=0):
    return make_matrices(kind, shape, element, numpy_normal(seed))


def compile_qr(target, m, n, element="f32", schedules=None, **options):
    """For any batch."""
    return target.compile(qr_text((None, m, n), element, schedules), **options)


def count_workspace(program, shape, element="f32"):
    return program.query([np.broadcast_to(np.zeros((), numpy_type(element)), shape)])[1]


def solve(target, a, b=None, rcond=None):
    b = np.ones((*a.shape[:-1], 1), a.dtype) if b is None else b
    element = COMPUTED[type_of(a)]
    return run(target.compile(lstsq_text(a.shape, b.shape, element, rcond)), a, b)


def assert_passes(a, *factors, **options):
    assert judge_qr(a, *factors, **options).failures == []


def assert_kinds_pass(program, m, n, element, kinds=KINDS, precision="full"):
    """Factors a batch of one matrix of each kind, into H and tau or Q and R."""
    a = np.concatenate(
        [matrices((1, m, n), element, kind, seed) for seed, kind in enumerate(kinds)]
    )
    factors = run(program, a)
    failures = {
        kind: judge_qr(
            *(each[index : index + 1] for each in (a, *factors)),
            precision,
            constant=kind in CONSTANT_KINDS,
        ).failures
        for index, kind in enumerate(kinds)
    }
    assert {kind: found for kind, found in failures.items() if found} == {}


def complete_q(h, tau):
    """Of a batch, in f64."""
    batch, m, _ = h.shape
    count = tau.shape[1]
    wide = widen(h).dtype
    square, taus = np.zeros((batch, m, m), wide), np.zeros((batch, m), wide)
    square[:, :, :count], taus[:, :count] = h[:, :, :count], tau
    return form_q(square, taus)


def assert_columns_close(actual, expected, eps_count, axis=-2):
    """The error of each column, relative to its norm and in the result's eps."""
    allowed = eps_count * EPSILON[type_of(actual)] * np.linalg.norm(expected, axis=axis)
    assert actual.shape == expected.shape
    errors = np.linalg.norm(widen(actual) - expected, axis=axis)
    assert (errors <= allowed).all(), np.max(errors / allowed)
