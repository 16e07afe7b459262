"""QR and its uses on seeded random shapes, kinds, scales, strides and schedules.

A seed draws the same problem for every device, and each is compared with LAPACK.
"""

import random

import numpy as np
import pytest

from kxtest.accuracy import judge_lstsq, lapack_geqrf
from kxtest.arrays import cast
from kxtest.inputs import CONSTANT_KINDS, KINDS
from kxtest.qr_text import apply_q_text, factors_text, lstsq_text, qr_text
from qr_checks import assert_columns_close, assert_passes, complete_q, matrices
from schedules import SCHEDULES, TILES
from targets import (
    CPU_AS_HOPPER,
    CUDA,
    DEVICES,
    EMULATED_HOPPER,
    on,
    run,
    strided_copies,
)

TARGETS = CPU_AS_HOPPER, EMULATED_HOPPER, CUDA
# With no schedule, the planner chooses.
CHOICES = [*(SCHEDULES | TILES).values(), *[(None, 260, 260, "")] * 8]


class Problem:
    def __init__(self, seed, planned=False):
        self.draw = draw = random.Random(seed)
        self.schedule, most_m, most_n, element = (
            CHOICES[-1] if planned else draw.choice(CHOICES)
        )
        is_fixed = "update" in (self.schedule or "")
        self.element = element if is_fixed else draw.choice(["f32", "f64"])
        self.m, self.n = (draw.randint(1, min(most, 260)) for most in (most_m, most_n))
        self.batch = draw.randint(1, 3)
        self._is_dynamic = [draw.random() < 0.4 for _ in range(3)]
        if planned:
            # Dynamic sizes take dozens of kernels, and are left to the example.
            self._is_dynamic[1:] = False, False

    def make(self, kind, columns=None):
        shape = self.batch, self.m, columns or self.n
        return matrices(shape, self.element, kind, self.draw.randrange(2**32))

    def scale(self, a):
        """By a power of two for each column, which QR commutes with."""
        reach = self.draw.choice([0, 8, 60 if self.element == "f32" else 700])
        powers = [self.draw.randint(-reach, reach) for _ in range(a.shape[2])]
        return np.ldexp(a, powers)

    def shape_of(self, array):
        pairs = zip(array.shape, self._is_dynamic, strict=True)
        return [None if is_dynamic else size for size, is_dynamic in pairs]

    def run(self, target, text, *inputs):
        views = [self.draw.choice([x, *strided_copies(x)]) for x in inputs]
        return run(target.compile(text), *views)


@on(*TARGETS)
@pytest.mark.parametrize("seed", range(10))
def test_random_factorization(target, seed):
    problem = Problem(seed)
    kind, positive = problem.draw.choice(KINDS), problem.draw.random() < 0.5
    a = problem.make(kind)
    if kind not in ("huge", "tiny"):
        a = problem.scale(a)
    shape, element, schedule = problem.shape_of(a), problem.element, problem.schedule
    text = (
        factors_text(shape, element, positive=positive, schedules=schedule)
        if seed % 3
        else qr_text(shape, element, schedule)
    )
    assert_passes(a, *problem.run(target, text, a), constant=kind in CONSTANT_KINDS)


@on(*TARGETS)
@pytest.mark.parametrize("seed", range(100, 105))
def test_random_application(target, seed):
    problem = Problem(seed)
    h, tau = lapack_geqrf(problem.make(problem.draw.choice(KINDS)))
    c = problem.scale(problem.make("dense", problem.draw.randint(1, 100)))
    transpose, q = problem.draw.random() < 0.5, complete_q(h, tau)
    options = {"given": True, "transpose": transpose, "schedules": problem.schedule}
    text = apply_q_text(*map(problem.shape_of, (h, c)), problem.element, **options)
    (d,) = problem.run(target, text, h, tau, c)
    largest = abs(c).max(1, keepdims=True)
    units = np.ldexp(np.ones_like(largest), np.frexp(largest)[1])
    assert_columns_close(d / units, (q.mT if transpose else q) @ (c / units), 32)


@on(*DEVICES)
@pytest.mark.parametrize("seed", range(200, 204))
def test_random_least_squares(target, seed):
    problem = Problem(seed, planned=True)
    a = problem.make("wellconditioned")
    sides = problem.draw.randint(1, 50)
    b = a @ matrices((problem.batch, problem.n, sides), problem.element, seed=seed)
    text = lstsq_text(*map(problem.shape_of, (a, b)), problem.element)
    x, info = problem.run(target, text, a, b)
    assert not info.any()
    assert judge_lstsq(a, b, x).failures == []
    assert_columns_close(x, np.linalg.pinv(cast(a, "f64")) @ b, 64)
