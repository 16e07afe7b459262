"""A wide Gram panel gives Householder's results, whichever matrices fall back."""

import numpy as np
import pytest

from kxtest.accuracy import lapack_geqrf
from kxtest.arrays import EPSILON, cast
from kxtest.inputs import row_weights
from kxtest.qr_text import factors_text, qr_text
from kxtest.rows import limit_row_error, measure_rows
from qr_checks import FEW_KINDS, assert_kinds_pass, assert_passes, matrices
from targets import (
    CPU_AS_HOPPER,
    CUDA,
    CUDA_AS_AMPERE,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    assert_same_bits,
    assert_surroundings_untouched,
    case,
    on,
    run,
    strided_copies,
)

pytestmark = pytest.mark.xdist_group("wide gram")

ANY = (None,) * 3
PLAIN = "panel = #kx.streamed<columns = 16, warps = 2, blocks = 8>, outer = 96"
FUSED = (
    "panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 16 x 4>, "
    "outer = 64, update = #kx.fused_update<rows = 128, warps = 4>"
)
PANELS = (
    "panel = #kx.streamed<columns = 32, warps = 8, blocks = 8, gram = true, "
    "panels = 3>, outer = 96"
)
on_each = on(CPU_AS_HOPPER, EMULATED_HOPPER, CUDA)


def schedule(columns=48, rest=PLAIN):
    gram = f"#kx.wide_gram<columns = {columns}, blocks = 6>"
    return f"#kx.qr_schedule<{rest}, gram = {gram}>"


def compile_any(target, element="f32", **options):
    return target.compile(qr_text(ANY, element, schedule(**options)))


def conditioned(exponents, m, n, element):
    """Matrices whose singular values fall evenly, or at once, by a power of ten."""
    u, _, vt = np.linalg.svd(matrices((1, m, n), "f64")[0], full_matrices=False)
    falls = np.linspace(0, 1, n), np.arange(n) == n - 1
    spectra = [10.0 ** (-exponent * fall) for exponent in exponents for fall in falls]
    return cast(np.stack([(u * values) @ vt for values in spectra]), element)


@pytest.mark.parametrize(
    ("target", "columns", "element"),
    [
        case(EMULATED_HOPPER, 8, "f32"),
        case(EMULATED_AMPERE, 8, "c128"),
        case(EMULATED_HOPPER, 16, "f32"),
        case(EMULATED_HOPPER, 112, "f32"),
        case(EMULATED_HOPPER, 32, "c64"),
        case(EMULATED_AMPERE, 64, "f64"),
        case(CPU_AS_HOPPER, 48, "c128"),
        case(CUDA_AS_AMPERE, 64, "f32"),
    ]
    + [case(CUDA, n, x) for n in (8, 16, 48, 112, 128) for x in ("f32", "f64")]
    + [case(CUDA, n, x) for n in (8, 32, 64) for x in ("c64", "c128")],
)
@pytest.mark.sanitize
def test_each_width(target, columns, element):
    """The last panel is narrower than the others, and one matrix has two blocks."""
    program = compile_any(target, element, columns=columns)
    assert_kinds_pass(program, 4 * columns + 9, columns + 7, element, FEW_KINDS)
    a = matrices((1, 2**14 // columns + 3 * columns, columns - 1), element)
    assert_passes(a, *run(program, a))


@on_each
def test_every_kind_and_a_wide_matrix(target):
    assert_kinds_pass(compile_any(target), 130, 40, "f32")
    assert_kinds_pass(compile_any(target), 110, 120, "f32", FEW_KINDS)


@on_each
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_any_condition_number(target, element):
    exponents = [0.1, 0.2, 0.3, 0.5, 1, 2, 3, 3.5, 4, 4.5, 6, 7, 8, 12]
    a = conditioned(exponents, 100, 30, element)
    assert_passes(a, *compile_any(target, element)(a))


@on_each
@pytest.mark.parametrize("rest", [PLAIN, FUSED], ids=["plain", "fused"])
@pytest.mark.sanitize
def test_each_matrix_goes_its_own_way(target, rest):
    """The first try, the fallback, the second try, and the fallback."""
    a = conditioned([1, 7], 180, 40, "f32")[[0, 1, 2, 3]]
    a[1, :, 20] = 0
    a[3, :5] *= 1e6
    program = compile_any(target, rest=rest)
    tried = run(program, a)
    assert_passes(a, *tried)
    # The matmuls of a fallback are always generated.
    without = target.compile(qr_text(ANY, "f32", f"#kx.qr_schedule<{rest}>"))(a)
    same = (tried[0] == without[0])[:, :, :16].all(axis=(1, 2))
    assert same.tolist() == [False, True, False, True]
    a[1, 5, 7] = np.nan
    assert_same_bits([each[::2] for each in program(a)], [each[::2] for each in tried])


def hard_matrices(m, n, element):
    """Of a low rank, exactly or to rounding, and with powers as their columns."""
    kinds = "ones", "twin", "nearsingular", "nearcollinear", "statistic"
    a = [matrices((1, m, n), element, kind)[0] for kind in kinds]
    powers = np.linspace(0, 1, m)[::-1, None] ** (np.arange(n) % 12)
    order = np.random.default_rng(0).permutation(m)
    classes = order[:, None] % (n - 1) == np.arange(n)
    classes[:, -1] = True
    return np.stack([*a, *(cast(x, element) for x in (powers[order], classes * 0.1))])


@pytest.mark.parametrize(
    ("target", "n", "element"),
    [case(CPU_AS_HOPPER, 45, "c64"), case(EMULATED_HOPPER, 45, "f32")]
    + [case(EMULATED_HOPPER, 13, "c64"), case(EMULATED_HOPPER, 7, "f32")]
    + [case(CUDA, n, x) for n in (7, 13, 32, 64) for x in ("f32", "c64")]
    + [case(CUDA, n, "f32") for n in (100, 128)],
)
@pytest.mark.parametrize("make_text", [qr_text, factors_text])
@pytest.mark.sanitize
def test_a_second_try_takes_any_rank(target, n, element, make_text):
    """No matrix falls back, so the panel's schedule changes no bit."""
    m = 20 * n + 7 if target.device != "cuda" else 20007
    a = hard_matrices(m, n, element)
    results = []
    for rest in PLAIN, PLAIN.replace("columns = 16", "columns = 8"):
        chosen = schedule(-n // 16 * -16 if n > 8 else 8, rest.replace("96", "128"))
        text = make_text((None, m, n), element, schedules=chosen)
        results.append(target.compile(text)(a))
    assert_passes(a, *results[0])
    assert_same_bits(*results)


@on_each
@pytest.mark.sanitize
def test_a_fallback_of_several_panels(target):
    program = compile_any(target, columns=96, rest=PANELS)
    assert_kinds_pass(program, 130, 101, "f32", (*FEW_KINDS, "upper", "weighted"))
    alone = target.compile(qr_text(ANY, "f32", f"#kx.qr_schedule<{PANELS}>"))
    for m, n in (1300, 70), (40, 90):
        a = matrices((1, m, n), kind="nearcollinear")
        assert_passes(a, *run(alone, a))


@on_each
def test_the_results_are_lapacks(target):
    a = matrices((4, 150, 40))
    a[1, :, 30:] = 0
    a[2] = np.triu(a[2])
    a[3, 1:, 0] = 0
    for actual, expected in zip(compile_any(target)(a), lapack_geqrf(a), strict=True):
        np.testing.assert_allclose(actual, expected, atol=300 * EPSILON["f32"])
        np.testing.assert_array_equal(actual == 0, expected == 0)


@on_each
def test_every_row_keeps_its_digits(target):
    weights = [row_weights(pattern, 200, 1e9) for pattern in ("few", "third", "ramp")]
    a = cast(matrices((3, 200, 40), "f64") * np.stack(weights)[:, :, None], "f32")
    assert (measure_rows(a, *compile_any(target)(a)) <= limit_row_error(a)).all()


@on_each
def test_any_strides_and_in_place(target):
    program, a = compile_any(target), conditioned([1, 7], 100, 36, "f32")[1:3]
    expected = program(a)
    for view in strided_copies(a):
        outputs = [view, np.empty_like(expected[1])]
        assert_same_bits(program(view, outputs=outputs), expected)
        assert_surroundings_untouched(view)


@on_each
@pytest.mark.parametrize(
    ("rest", "positive", "element"),
    [(FUSED, False, "f32"), (PLAIN, True, "c64")],
    ids=["fused", "plain"],
)
def test_q_and_r_need_no_reflectors(target, rest, positive, element):
    text = factors_text(
        (None, 120, 40), element, positive=positive, schedules=schedule(rest=rest)
    )
    program = target.compile(text)
    assert_kinds_pass(program, 120, 40, element, FEW_KINDS)
    a = matrices((1, 120, 40), element)
    q, r = np.linalg.qr(a)
    signs = np.sign(r.diagonal(0, 1, 2)) if positive else np.ones((1, 40))
    expected = q * signs[:, None], r * signs[:, :, None]
    for actual, wanted in zip(program(a), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=300 * EPSILON[element])
