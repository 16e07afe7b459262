"""kx.solve_triangular in each of its forms."""

import itertools

import numpy as np
import pytest

from kxtest.arrays import EPSILON, cast
from kxtest.qr_text import solve_text
from matmul_checks import ANY
from qr_checks import matrices
from targets import CPU, CUDA, DEVICES, assert_same_bits, on, run

FLAGS = "lower", "right", "transpose"
FORMS = [
    *(form for count in range(4) for form in itertools.combinations(FLAGS, count)),
    ("unit_diagonal",),
    ("lower", "right", "unit_diagonal"),
]


def make_system(order, sides, element, flags):
    """A with NaN wherever it is not to be read, op(A) in f64, and B."""
    a = matrices((2, order, order), "f64") / (order + 1) + np.eye(order)
    is_used = np.triu(np.ones((order, order), bool), "unit_diagonal" in flags)
    is_used = is_used.T if "lower" in flags else is_used
    a = cast(np.where(is_used, a, np.nan), element)
    triangle = np.where(is_used, cast(a, "f64"), np.eye(order))
    shape = (2, sides, order) if "right" in flags else (2, order, sides)
    b = matrices(shape, element, seed=1)
    return a, triangle.mT if "transpose" in flags else triangle, b


def assert_solves(program, order, sides, element, flags):
    a, triangle, b = make_system(order, sides, element, flags)
    (x,) = run(program, a, b)
    pair = (x, triangle) if "right" in flags else (triangle, x)
    allowed = (8 + order**0.5) * EPSILON[element] * np.matmul(*map(abs, pair))
    assert (abs(np.matmul(*pair) - b) <= allowed).all(), (order, sides)
    assert_same_bits(program(a, b, outputs=[b]), [x])


@on(*DEVICES)
@pytest.mark.parametrize("flags", FORMS, ids="-".join)
@pytest.mark.sanitize
def test_each_form_at_any_size(target, flags):
    element = "f64" if len(flags) % 2 else "f32"
    program = target.compile(solve_text(ANY, ANY, element, *flags))
    for order, sides in [(0, 2), (3, 0), (1, 1), (9, 5), (32, 4), (97, 3), (270, 9)]:
        assert_solves(program, order, sides, element, flags)


@on(*DEVICES)
@pytest.mark.parametrize("flags", FORMS[::3], ids="-".join)
@pytest.mark.parametrize(
    ("order", "sides"), [(1, 1), (7, 3), (30, 4), (50, 40), (100, 2), (1100, 1)]
)
@pytest.mark.sanitize
def test_known_sizes(target, flags, order, sides):
    """With few sides, each has lanes or a block of its own."""
    element = "f64" if len(flags) % 2 else "f32"
    shape = (None, sides, order) if "right" in flags else (None, order, sides)
    program = target.compile(solve_text((None, order, order), shape, element, *flags))
    assert_solves(program, order, sides, element, flags)


@on(CPU, CUDA)
@pytest.mark.parametrize("flags", FORMS[1:3], ids="-".join)
def test_the_sides_choose_the_order_of_the_blocks(target, flags):
    for known in None, 200:
        a = None, known, known
        program = target.compile(solve_text(a, ANY, "f32", *flags))
        for order, sides in itertools.product({200, known or 600}, (5, 2048, 2049)):
            assert_solves(program, order, sides, "f32", flags)


@on(*DEVICES)
def test_extreme_diagonals(target):
    program = target.compile(solve_text((2, 2), (2, 1), "f32"))

    def solve(a, b):
        return run(program, np.float32(a), np.float32(b)[:, None])[0].ravel().tolist()

    assert solve([[2.0**-140, 0], [0, 2.0**127]], [2.0**-139, 2.0**126]) == [2, 0.5]
    assert solve([[0, 1], [0, 2]], [3, 4]) == [np.inf, 2]


@on(*DEVICES)
def test_sixteen_bits_are_computed_in_f32(target):
    a, _, b = make_system(20, 3, "bf16", ())
    (x,) = run(target.compile(solve_text(a.shape, b.shape, "bf16")), a, b)
    program = target.compile(solve_text(a.shape, b.shape, "f32"))
    (wide,) = run(program, cast(a, "f32"), cast(b, "f32"))
    assert_same_bits([x], [cast(wide, "bf16")])
