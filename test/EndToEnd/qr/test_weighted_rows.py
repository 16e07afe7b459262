"""Every row keeps its digits, however much heavier the rows before it are."""

import numpy as np
import pytest

from kxtest.arrays import EPSILON, cast
from kxtest.inputs import row_weights
from kxtest.qr_text import apply_q_text, factors_text, lstsq_text, qr_text
from kxtest.rows import limit_row_error, measure_rows, solve_with_lapack
from qr_checks import assert_passes, complete_q
from schedules import SCHEDULES
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    CUDA_AS_AMPERE,
    CUDA_GENERATED,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    case,
    on,
    run,
)

# The update changes its arithmetic at ratios between 1e4 and 1e7.
RATIOS = 1e2, 1e4, 1e5, 1e6, 1e7, 1e8, 1e15
PATTERNS = "one", "few", "third", "most", "ramp", "triangular", "ridge"
EVERY_KIND = [(pattern, ratio) for pattern in PATTERNS for ratio in RATIOS]
# The emulator is slow, so it takes each pattern and most ratios once.
FEW_KINDS = list(zip(PATTERNS, (1e15, 1e8, 1e5, 1e7, 1e12, 1e8, 1e6), strict=True))


def weighted(pattern, ratio, m, n, seed):
    a = np.random.default_rng(seed).standard_normal((m, n))
    heavy = min(m, n) // 3
    if pattern == "triangular":
        # No reflector mixes the heavy rows with the light ones.
        a[heavy:, :heavy] = 0
    elif pattern == "ridge":
        # The light rows are sparse, and are filled in by the heavy ones.
        a[heavy:] = np.eye(n)[np.arange(m - heavy) % n]
    else:
        return a * row_weights(pattern, m, ratio)[:, None]
    a[heavy:] /= ratio
    return a


def batch_for(target, m, n, element="f32"):
    kinds = FEW_KINDS if target.device != "cuda" or m * n > 2**21 else EVERY_KIND
    if element == "f64":
        kinds = [(pattern, ratio**6.5) for pattern, ratio in kinds]
    a = [weighted(*kind, m, n, seed) for seed, kind in enumerate(kinds)]
    return kinds, cast(np.stack(a), element)


def assert_within(kinds, errors, limits):
    worse = zip(kinds, errors, limits, strict=True)
    assert {kind: (x, limit) for kind, x, limit in worse if not x <= limit} == {}


def assert_rows_pass(kinds, a, *factors):
    assert_passes(a, *factors)
    assert_within(kinds, measure_rows(a, *factors), limit_row_error(a))


@on(EMULATED_HOPPER, CUDA_GENERATED)
@pytest.mark.parametrize(
    "name", ["fused", "groups", "groups-cluster", "gram-cluster", "look-ahead"]
)
@pytest.mark.sanitize
def test_q_and_r_under_a_schedule(target, name):
    text, m, n, element = SCHEDULES[name]
    kinds, a = batch_for(target, m, n)
    program = target.compile(factors_text((None, m, n), element, schedules=text))
    assert_rows_pass(kinds, a, *run(program, a))


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [
        case(target, (320, 256), "f32")
        for target in (CPU, CPU_AS_HOPPER, EMULATED_HOPPER, EMULATED_AMPERE)
    ]
    + [
        case(target, size, "f64")
        for target in (CPU, EMULATED_HOPPER, CUDA)
        for size in [(150, 140), (300, 300)]
    ]
    + [case(CUDA, (1500, 1400), "f64")]
    + [
        case(target, size, element)
        for target, size in [(EMULATED_HOPPER, (300, 30)), (CUDA, (3000, 30))]
        for element in ("f32", "f64")
    ]
    + [
        case(target, size, "f32")
        for target in (CUDA, CUDA_AS_AMPERE)
        for size in [(320, 256), (200, 700), (1024, 512), (4100, 300), (9000, 100)]
    ],
)
def test_h_and_tau(target, size, element):
    kinds, a = batch_for(target, *size, element)
    program = target.compile(qr_text((None, *size), element))
    assert_rows_pass(kinds, a, *program(a))


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("target", "size"),
    [case(EMULATED_HOPPER, (300, 30))]
    + [case(CUDA, size) for size in [(700, 30), (3000, 30), (3000, 12)]],
)
def test_q_and_r_of_one_panel(target, size, element):
    kinds, a = batch_for(target, *size, element)
    program = target.compile(factors_text((None, *size), element))
    assert_rows_pass(kinds, a, *program(a))


@on(CPU, EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize(
    ("rows", "element"),
    [(24, "f32"), (101, "f32"), (64, "f64"), (128, "f64"), (131, "f64"), (170, "f64")],
)
def test_short_and_wide(target, rows, element):
    """A ramp is steep here, and blocks of reflectors would miss its gate."""
    kinds, a = batch_for(target, rows, 290, element)
    program = target.compile(factors_text((None, rows, 290), element))
    assert_rows_pass(kinds, a, *program(a))


@on(EMULATED_HOPPER, CUDA_GENERATED)
@pytest.mark.parametrize("name", ["fused", "groups"])
def test_given_reflectors(target, name):
    """Q times R is A again, row by row."""
    text, m, n, element = SCHEDULES[name]
    kinds, a = batch_for(target, m, n)
    h, tau = CPU.compile(qr_text((None, m, n), element))(a)
    shape = None, m, n
    program = target.compile(
        apply_q_text(shape, shape, element, given=True, schedules=text)
    )
    (product,) = run(program, h, tau, np.triu(h))
    identity = np.broadcast_to(np.eye(n, dtype=a.dtype), (len(a), n, n))
    assert_within(kinds, measure_rows(a, product, identity), limit_row_error(a))


@on(EMULATED_HOPPER, CUDA_GENERATED)
@pytest.mark.parametrize("name", ["fused", "groups"])
def test_reflectors_with_large_entries(target, name):
    """Any v makes a reflector with the right tau, as in a parametrization of Q."""
    text, m, n, element = SCHEDULES[name]
    h = 100 * np.random.default_rng(0).standard_normal((1, m, n), np.float32)
    tau = 2 / (1 + (np.tril(h, -1).astype(np.float64) ** 2).sum(1))
    shape = None, m, n
    program = target.compile(factors_text(shape, element, given=True, schedules=text))
    q, _ = program(h, tau.astype(np.float32))
    errors = np.linalg.norm(q - complete_q(h, tau)[:, :, :n], axis=1)
    assert errors.max() <= 32 * EPSILON[element]


@pytest.mark.parametrize(
    ("target", "size"),
    [case(target, (320, 256)) for target in (CPU, EMULATED_HOPPER, EMULATED_AMPERE)]
    + [case(EMULATED_HOPPER, (300, 30)), case(CUDA, (3000, 30))]
    + [
        case(target, size)
        for target in (CUDA, CUDA_AS_AMPERE)
        for size in [(320, 256), (1024, 512), (9000, 100)]
    ],
)
def test_least_squares(target, size):
    """With rcond = 0, so that the first solve stands, and no second one hides it."""
    m, n = size
    kinds, a = batch_for(target, m, n)
    b = cast(a @ np.random.default_rng(99).standard_normal((n, 1)), "f32")
    exact = solve_with_lapack(cast(a, "f64"), cast(b, "f64"))
    x, info = target.compile(lstsq_text(a.shape, b.shape, "f32", rcond=0))(a, b)
    assert not info.any()
    errors, lapacks = (
        np.linalg.norm(each - exact, axis=(1, 2))
        for each in (x, solve_with_lapack(a, b))
    )
    assert_within(kinds, errors, 30 * lapacks)


@on(CPU, EMULATED_HOPPER, CUDA, CUDA_AS_AMPERE)
def test_a_few_heavy_rows_are_not_a_deficient_rank(target):
    a = np.random.default_rng(0).standard_normal((1, 320, 256), np.float32)
    a[:, :8] *= 1e5
    b = cast(a @ np.ones((256, 1)), "f32")
    x, info = target.compile(lstsq_text(a.shape, b.shape, "f32"))(a, b)
    assert info.tolist() == [0]
    exact = solve_with_lapack(cast(a, "f64"), cast(b, "f64"))
    lapacks = np.linalg.norm(solve_with_lapack(a, b) - exact)
    assert np.linalg.norm(x - exact) <= 30 * lapacks
