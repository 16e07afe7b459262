"""Products with a V in two halves of f16, alone and within a QR."""

import numpy as np
import pytest
import scipy.linalg

from kxtest.arrays import EPSILON, cast
from kxtest.inputs import row_weights
from kxtest.qr_text import apply_q_text, factors_text, qr_text
from kxtest.rows import limit_row_error, measure_rows
from matmul_checks import normal
from qr_checks import (
    FEW_KINDS,
    assert_columns_close,
    assert_kinds_pass,
    assert_passes,
    matrices,
)
from schedules import HALVES, SCHEDULES, panel, schedule
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    EMULATED_HOPPER,
    assert_same_bits,
    assert_surroundings_untouched,
    case,
    on,
    run,
    strided_copies,
)

pytestmark = pytest.mark.xdist_group("halves")
on_each = on(CPU_AS_HOPPER, EMULATED_HOPPER, CUDA)

STAGES = """
!any = memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>
!room = memref<?x?x256xf16>
!half = memref<?x?x?xf16, strided<[?, 256, 1]>>
func.func @main(%v: !any, %c: !any, %y: !any, %w: !any, %d: !any,
                %light: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %b = memref.dim %v, %c0 : !any
  %m = memref.dim %v, %c1 : !any
  %k = memref.dim %v, %c2 : !any
  %first = memref.alloc(%b, %m) : !room
  %second = memref.alloc(%b, %m) : !room
  %high = memref.subview %first[0, 0, 0] [%b, %m, %k] [1, 1, 1] : !room to !half
  %low = memref.subview %second[0, 0, 0] [%b, %m, %k] [1, 1, 1] : !room to !half
  kx.split_halves ins(%v : !any) outs(%high, %low, %light : !half, !half, memref<?xi32>)
  kx.project_halves ins(%c, %high, %low : !any, !half, !half) outs(%w : !any)
      {schedule = #kx.halves<blocks = 5>}
  kx.subtract_halves ins(%c, %high, %low, %y : !any, !half, !half, !any)
      outs(%d : !any) {schedule = #kx.halves<blocks = 3>}
  return
}
"""
PLAIN = schedule(
    panel(6, 2),
    "look_ahead = true",
    "gram = #kx.wide_gram<columns = 32, blocks = 4>",
    *HALVES,
)
CHOICES = {"fused": SCHEDULES["halves"][:3], "plain": (PLAIN, 341, 330)}


def multiply(target, v, c, y, d=None):
    """Returns V^T C, C - V Y, and whether each V is light."""
    w, light = np.full_like(y, np.nan), np.full(len(v), -1, np.int32)
    d = np.full_like(c, np.nan) if d is None else d
    target.compile(STAGES)(v, c, y, w, d, light)
    return w, d, light.tolist()


def make_operands(batch, m, k, n):
    v = normal((batch, m, k), "f32") / np.float32(8)
    return v, normal((batch, m, n), "f32", 1), normal((batch, k, n), "f32", 2)


@on_each
@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (2, 131, 130, 7), (1, 700, 65, 129)])
@pytest.mark.sanitize
def test_columns_of_any_size_keep_their_digits(target, sizes):
    v, c, y = make_operands(*sizes)
    scales = np.ldexp(np.float32(1), np.arange(sizes[-1]) * 61 % 231 - 115)
    c, y = c * scales, y * scales
    w, d, light = multiply(target, v, c, y)
    assert light == [0] * len(v)
    v, allowed = v.astype(np.float64), 4 * EPSILON["f32"]
    assert (abs(w - v.mT @ c) <= allowed * (abs(v.mT) @ abs(c))).all()
    assert (abs(d - (c - v @ y)) <= allowed * (abs(c) + abs(v) @ abs(y))).all()


@on_each
def test_any_strides_and_in_place(target):
    v, c, y = make_operands(1, 136, 20, 132)
    expected = multiply(target, v, c, y)[:2]
    for views in zip(*map(strided_copies, (v, c, y)), strict=True):
        assert_same_bits(multiply(target, *views, d=views[1])[:2], expected)
        assert_surroundings_untouched(views[1])


@on_each
def test_what_makes_a_v_light(target):
    v, c, y = make_operands(6, 200, 40, 3)
    v[0, 50, 7] = 1e-9
    v[1, 100:] = 0
    v[2, 199] *= 1e-7
    v[3, 8:, 7] *= 1e-7
    v[4, 150, 39] = 5
    c[5, 3, 1] = np.inf
    w, _, light = multiply(target, v, c, y)
    assert light == [0, 0, 1, 1, 1, 0]
    assert np.isfinite(w[5]).all(0).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("target", "name"),
    [case(target, name) for target in (CPU_AS_HOPPER, CUDA) for name in CHOICES]
    + [case(EMULATED_HOPPER, "fused")],
)
def test_every_row_of_q_and_r_keeps_its_digits(target, name):
    text, m, n = CHOICES[name]
    kinds = [("one", 1e15), ("third", 1e8), ("most", 1e4), ("ramp", 1e7)]
    weights = np.stack([row_weights(pattern, m, ratio) for pattern, ratio in kinds])
    a = cast(matrices((len(kinds), m, n), "f64") * weights[:, :, None], "f32")
    factors = target.compile(factors_text((None, m, n), "f32", schedules=text))(a)
    assert_passes(a, *factors)
    assert (measure_rows(a, *factors) <= limit_row_error(a)).all()


@on(CPU_AS_HOPPER, CUDA)
@pytest.mark.parametrize("name", CHOICES)
def test_sizes_on_either_side_of_far(target, name):
    text, m, n = CHOICES[name]
    program = target.compile(factors_text((None,) * 3, "f32", schedules=text))
    for rows, columns in (m, n), (n, m), (m, 70):
        assert_kinds_pass(program, rows, columns, "f32", FEW_KINDS)


@on(CPU_AS_HOPPER, CUDA)
@pytest.mark.parametrize("name", CHOICES)
def test_given_reflectors(target, name):
    """Q times R is A again."""
    text, m, n = CHOICES[name]
    a = matrices((2, m, n))
    h, tau = CPU.compile(qr_text((None, m, n), "f32"))(a)
    shape = None, m, n
    text = apply_q_text(shape, shape, "f32", given=True, schedules=text)
    assert_columns_close(run(target.compile(text), h, tau, np.triu(h))[0], a, 32)


@on(CUDA)
@pytest.mark.parametrize("shape", [(1, 9001, 1700), (2, 4500, 3801)], ids=str)
def test_the_planners_schedules(target, shape):
    a = np.random.default_rng(0).standard_normal(shape, np.float32)
    a[0] *= row_weights("few", shape[1], 1e6)[:, None]
    q, r = run(target.compile(factors_text(shape, "f32")), a)
    probes = normal((shape[0], shape[2], 3), "f32").astype(np.float64)

    def measure(q, r):
        """Of the rows' errors: the median, and the most beyond the heavy rows."""
        errors = np.linalg.norm(q @ (r @ probes) - a @ probes, axis=2)
        errors /= np.linalg.norm(a, axis=2)
        return np.stack([np.median(errors, axis=1), errors[:, 100:].max(1)], 1)

    lapack = zip(*(scipy.linalg.qr(x, mode="economic") for x in a), strict=True)
    assert (measure(q, r) <= [2, 4] * measure(*map(np.stack, lapack))).all()
    assert_columns_close(q.mT @ (q @ probes).astype(np.float32), probes, 64)
