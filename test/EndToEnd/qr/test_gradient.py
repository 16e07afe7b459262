"""kx.qr_gradient, against differences of LAPACK's factors."""

import numpy as np
import pytest

from kxtest.arrays import EPSILON, widen
from kxtest.qr_text import gradient_text
from matmul_checks import normal
from targets import CPU, CUDA, DEVICES, EMULATED_HOPPER, case, on, run

CASES = [
    case(target, size, element)
    for target in (CPU, CUDA)
    for size in [(24, 10), (300, 140)]
    for element in ("f32", "f64", "c64")
] + [case(EMULATED_HOPPER, (70, 34), "f32"), case(EMULATED_HOPPER, (9, 5), "c128")]


def draw_operands(shape, element):
    a = normal(shape, element)
    q, r = np.linalg.qr(a)
    return a, [q, r, normal(shape, element, 1), normal(r.shape, element, 2)]


@pytest.mark.parametrize(("target", "size", "element"), CASES)
def test_it_gives_the_slope_in_any_direction(target, size, element):
    a, operands = draw_operands((2, *size), element)
    program = target.compile(gradient_text((None, *size), element))
    (gradient,) = run(program, *operands)
    direction, step = widen(normal(a.shape, element, 3)), 1e-4

    def rise(distance):
        ahead, behind = (np.linalg.qr(widen(a) + x * direction) for x in distance)
        pairs = zip(operands[2:], ahead, behind, strict=True)
        return sum(np.vdot(weight, x - y).real for weight, x, y in pairs)

    slope = (8 * rise([step, -step]) - rise([2 * step, -2 * step])) / (12 * step)
    # The differences lose the digits of their step.
    error = 64 * max(EPSILON[element], EPSILON["f64"] / step)
    found = np.vdot(widen(gradient), direction).real
    assert abs(found - slope) <= error * np.linalg.norm(gradient)


@on(*DEVICES)
def test_a_matrix_without_a_gradient(target):
    _, (q, r, gq, gr) = draw_operands((5, 6, 3), "f32")
    r[:3, 1, 1], r[3, 0, 2] = 0, np.inf
    gq[1:4], gr[[0, 2, 3]] = 0, np.tril(gr[0], -1)
    program = target.compile(gradient_text((None, 6, 3), "f32"))
    (gradient,) = run(program, q, r, gq, gr)
    (turned,) = run(program, *(x.mT.copy().mT for x in (q, r, gq, gr)))
    np.testing.assert_allclose(turned, gradient, atol=1e-5)
    assert np.isnan(gradient[:2]).all()
    assert not gradient[2:4].any()
    assert np.isfinite(gradient[4]).all()
