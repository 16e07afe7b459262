"""The factorizations and solvers on complex numbers."""

import itertools

import numpy as np
import pytest
import scipy.linalg

from kxtest.accuracy import judge_lstsq, judge_pivoted, lapack_geqrf
from kxtest.arrays import EPSILON, adjoint, cast, widen
from kxtest.inputs import row_weights
from kxtest.ir import COMPLEX, PARTS
from kxtest.qr_text import (
    apply_q_text,
    factors_text,
    lstsq_text,
    pivoted_text,
    qr_text,
    solve_text,
)
from kxtest.rows import limit_row_error, measure_rows
from matmul_checks import normal
from qr_checks import (
    FEW_KINDS,
    assert_columns_close,
    assert_kinds_pass,
    assert_passes,
    compile_qr,
    complete_q,
    matrices,
)
from schedules import STREAMED, schedule
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    DEVICES,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    assert_same_bits,
    case,
    on,
    run,
    strided_copies,
)

each_type = pytest.mark.parametrize("element", COMPLEX)


def cases(sizes, emulated):
    """The emulator is slow, and takes each size in one type."""
    return [
        case(target, size, element)
        for target in (CPU, CUDA)
        for size in sizes
        for element in COMPLEX
    ] + [case(EMULATED_HOPPER, size, element) for size, element in emulated]


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases(
        [(1, 1), (7, 5), (30, 30), (20, 70), (600, 12), (150, 140)],
        [((7, 5), "c128"), ((30, 30), "c64"), ((20, 70), "c128"), ((600, 12), "c64")],
    ),
)
@pytest.mark.sanitize
def test_every_kind(target, size, element):
    assert_kinds_pass(compile_qr(target, *size, element), *size, element)


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [
        case(EMULATED_HOPPER, (300, 70), "c128"),
        case(EMULATED_AMPERE, (170, 140), "c64"),
        case(EMULATED_HOPPER, (40, 20), "c64"),
    ]
    + [
        case(target, size, element)
        for target, sizes in [
            (CPU_AS_HOPPER, [(200, 170)]),
            (CUDA, [(64, 64), (512, 512), (3000, 300), (20000, 100), (300, 1000)]),
        ]
        for size in sizes
        for element in COMPLEX
    ],
)
@pytest.mark.sanitize
def test_q_and_r(target, size, element):
    program = target.compile(factors_text((None, *size), element))
    assert_kinds_pass(program, *size, element, FEW_KINDS)


@on(EMULATED_HOPPER, CUDA)
@each_type
@pytest.mark.sanitize
def test_blocks_share_a_streamed_panel(target, element):
    program = compile_qr(target, 500, 12, element, schedule(STREAMED))
    assert_kinds_pass(program, 500, 12, element, FEW_KINDS)


@on(*DEVICES)
@each_type
def test_reflectors_are_those_of_lapack(target, element):
    """A column that is zero below a complex entry still needs a reflector."""
    a = normal((4, 7, 5), element)
    a[1], a[2] = np.triu(a[1]), np.triu(a[2].real)
    a[3, :, 0] = 1j * np.eye(7)[0]
    h, tau = run(compile_qr(target, 7, 5, element), a)
    for own, lapack in zip((h, tau), lapack_geqrf(a), strict=True):
        np.testing.assert_allclose(own, lapack, atol=64 * EPSILON[element])
    assert not np.diagonal(h, 0, 1, 2).imag.any()
    assert tau[1].all()
    assert not tau[2].any()


@on(*DEVICES)
@each_type
def test_no_magnitude_overflows_or_underflows(target, element):
    limits = np.finfo(normal((), element).dtype)
    a = normal((3, 7, 5), element)
    a[0] *= limits.max / 16
    a[1] *= limits.tiny * 2**10
    # Each diagonal entry is far smaller than its column.
    a[2] = np.triu(a[2], 1) + np.triu(np.tril(a[2])) * limits.tiny * 2**10
    h, tau = run(compile_qr(target, 7, 5, element), a)
    assert_passes(a, h, tau)
    np.testing.assert_allclose(abs(np.diag(h[2])), abs(np.diag(a[2])), 8 * limits.eps)


@on(*DEVICES)
def test_a_positive_diagonal(target):
    a = normal((3, 9, 6), "c64")
    q, r = run(target.compile(factors_text(a.shape, "c64", positive=True)), a)
    assert_passes(a, q, r)
    diagonal = np.diagonal(r, 0, 1, 2)
    np.testing.assert_array_equal(diagonal, abs(diagonal))


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases([(60, 20), (300, 140)], [((60, 20), "c64"), ((300, 70), "c128")]),
)
def test_light_rows_keep_their_digits(target, size, element):
    weights = [row_weights(each, size[0], 1e8) for each in ("few", "third", "ramp")]
    a = cast(normal((3, *size), element) * np.array(weights)[:, :, None], element)
    q, r = target.compile(factors_text((None, *size), element))(a)
    assert (measure_rows(a, q, r) <= limit_row_error(a)).all()


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(
    ("target", "size", "element"),
    [
        *cases([(12, 7, 3), (70, 40, 36)], [((12, 7, 3), "c128")]),
        case(CPU_AS_HOPPER, (200, 170, 36), "c64"),
    ],
)
def test_q_is_applied(target, size, element, transpose, right):
    m, n, sides = size
    h, tau = lapack_geqrf(normal((2, m, n), element))
    c = normal((2, sides, m) if right else (2, m, sides), element, 1)
    flags = {"right": right, "transpose": transpose, "given": True}
    program = target.compile(apply_q_text(h.shape, c.shape, element, **flags))
    (d,) = run(program, h, tau, c)
    q = adjoint(complete_q(h, tau)) if transpose else complete_q(h, tau)
    assert_columns_close(d, c @ q if right else q @ c, 32, -1 if right else -2)


FLAGS = "lower", "right", "transpose", "conjugate", "unit_diagonal"


def check_solve(target, order, sides, element, flags):
    a = normal((2, order, order), element) / order + np.eye(order) * (1 - 2j)
    a = cast(a, element)
    b = normal((2, sides, order) if "right" in flags else (2, order, sides), element)
    (x,) = run(target.compile(solve_text(a.shape, b.shape, element, *flags)), a, b)
    used = widen(np.tril(a) if "lower" in flags else np.triu(a))
    if "unit_diagonal" in flags:
        used[:, range(order), range(order)] = 1
    used = used.mT if "transpose" in flags else used
    inverse = np.linalg.inv(used.conj() if "conjugate" in flags else used)
    if "right" in flags:
        assert_columns_close(x, b @ inverse, 16, -1)
    else:
        assert_columns_close(x, inverse @ b, 16)


@on(CPU, CUDA)
def test_every_form_of_a_triangular_solve(target):
    for chosen in itertools.product([False, True], repeat=len(FLAGS)):
        check_solve(target, 9, 3, "c64", list(itertools.compress(FLAGS, chosen)))


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize(
    ("order", "sides", "element", "flags"),
    [
        (9, 1, "c128", ["conjugate"]),
        (100, 2, "c64", ["lower", "conjugate"]),
        (70, 1, "c128", ["right", "transpose"]),
        (20, 40, "c64", ["right", "conjugate"]),
        (100, 20, "c128", ["transpose", "conjugate"]),
    ],
    ids=str,
)
@pytest.mark.sanitize
def test_each_kernel_of_a_triangular_solve(target, order, sides, element, flags):
    check_solve(target, order, sides, element, flags)


@on(*DEVICES)
def test_a_diagonal_whose_square_is_out_of_range(target):
    a = np.complex64([[[(3 + 4j) * scale]] for scale in (1e37, 1e-37)])
    (x,) = run(target.compile(solve_text(a.shape, a.shape, "c64")), a, a * 1j)
    np.testing.assert_allclose(x, 1j, 4 * EPSILON["c64"])


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases([(30, 12), (9, 40), (200, 90)], [((30, 12), "c64"), ((9, 40), "c128")]),
)
@pytest.mark.sanitize
def test_pivoting(target, size, element):
    kinds = "dense", "nearrank", "rowscale", "huge", "tiny"
    a = np.concatenate([matrices((1, *size), element, kind) for kind in kinds])
    h, tau, p = run(target.compile(pivoted_text(a.shape, element)), a)
    assert judge_pivoted(a, h, tau, p).failures == []
    np.testing.assert_array_equal(p[0], scipy.linalg.qr(a[0], pivoting=True)[2])


@pytest.mark.parametrize(
    ("target", "size", "element"),
    cases([(30, 8), (9, 40), (200, 90)], [((30, 8), "c128"), ((9, 40), "c64")]),
)
@pytest.mark.sanitize
def test_least_squares_at_every_rank(target, size, element):
    """Products of small Gaussian integers are exact."""
    (m, n), order = size, min(size)
    ranks = [order, order // 2, 1, 0]
    a = np.stack(
        [
            (4 * normal((m, r), element, 1)).round()
            @ (4 * normal((r, n), element, 2)).round()
            for r in ranks
        ]
    )
    b = normal((len(a), m, 2), element)
    program = target.compile(lstsq_text(a.shape, b.shape, element, reports=True))
    x, info, rank, residuals = run(program, a, b)
    assert rank.tolist() == ranks
    assert info.tolist() == [0] + [each + 1 for each in ranks[1:]]
    assert judge_lstsq(a, b, x, is_deficient=True).failures == []
    exact = np.linalg.pinv(widen(a), 1e-12) @ b
    assert_columns_close(x[1:], exact[1:], 256)
    assert residuals.dtype == cast(residuals, PARTS[element]).dtype
    squares = (abs(b - a @ exact) ** 2).sum(1)
    np.testing.assert_allclose(residuals, squares, atol=256 * m * EPSILON[element])


@on(*DEVICES)
def test_any_strides(target):
    a = normal((2, 9, 6), "c128")
    program = target.compile(qr_text((None, 9, 6), "c128"))
    for view in strided_copies(a):
        assert_same_bits(program(view), program(a))
