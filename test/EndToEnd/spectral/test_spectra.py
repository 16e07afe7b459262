"""kx.eigh and kx.svd, on every kind of spectrum and through every stage."""

from itertools import product

import numpy as np
import pytest

from kxtest.arrays import adjoint, cast, numpy_type
from kxtest.inputs import numpy_normal
from kxtest.spectra import KINDS, judge_spectra, make_spectra, spectral_text
from targets import (
    CPU,
    CPU_AS_HOPPER,
    CUDA,
    CUDA_AS_AMPERE,
    CUDA_GENERATED,
    DEVICES,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    assert_same_bits,
    case,
    on,
    run,
    strided_copies,
)

ANY = None, None, None
TYPES = "f32", "f64", "c64", "c128"
# So small that a modest order ends in a cluster and then in one block. It starts with
# panels, or with blocks that meet in global memory and spill their columns.
LIMITS = "warps = 2, shared = 6144, steps = 8, runs = 4, cluster = 2, registers = 32"
CRAMPED = {
    "panels": f"#kx.shared_columns<{LIMITS}>",
    "teams": f"#kx.shared_columns<{LIMITS}, blocks = 3>",
}
FEW = "dense", "repeated", "rankone", "glued"
jobs = pytest.mark.parametrize("job", ["eigh", "svd"])
# One kernel takes the first, and the stages the second.
orders = pytest.mark.parametrize("order", [12, 35])


def draw(job, size, element, kinds=KINDS):
    """A matrix of each kind."""
    return np.concatenate(
        [make_spectra(x, job, (1, *size), element, numpy_normal(7)) for x in kinds]
    )


def solve_and_judge(program, job, a):
    results = run(program, a)
    assert not judge_spectra(job, a, results).failures
    values = results[job == "svd"]
    assert (np.diff(values) * (1 if job == "eigh" else -1) >= 0).all()
    m, n = a.shape[-2:]
    first = (
        results[-1][..., 0] if job == "svd" and m >= n else results[job == "eigh"][:, 0]
    )
    assert (first.real >= 0).all()
    assert not first.imag.any()
    return results


def sizes_of(job, squares):
    others = [(5, 9), (24, 23), (25, 4), (70, 34)] if job == "svd" else []
    return [(n, n) for n in squares] + others


@jobs
@pytest.mark.parametrize(
    ("target", "element"), [case(x, y) for x in (CPU, CUDA) for y in TYPES]
)
def test_every_kind_and_size(target, element, job):
    program = target.compile(spectral_text(job, ANY, element))
    squares = [1, 2, 3, 8, 24, 25, 33, 64, 65, 131] + [257, 520] * (target != CPU)
    for size in sizes_of(job, squares):
        solve_and_judge(program, job, draw(job, size, element))


@pytest.mark.parametrize(
    ("target", "job", "element", "size"),
    [
        case(EMULATED_HOPPER, "eigh", "f32", (3, 3)),
        case(EMULATED_HOPPER, "eigh", "c64", (35, 35)),
        case(EMULATED_HOPPER, "svd", "f64", (9, 41)),
        case(EMULATED_AMPERE, "eigh", "f64", (66, 66)),
        case(EMULATED_AMPERE, "svd", "f32", (140, 140)),
        case(CUDA_AS_AMPERE, "eigh", "f64", (400, 400)),
        case(CUDA_AS_AMPERE, "svd", "f32", (700, 300)),
    ],
)
def test_fixed_sizes(target, job, element, size):
    a = draw(job, size, element, FEW[:2] if max(size) > 64 else KINDS)
    solve_and_judge(target.compile(spectral_text(job, a.shape, element)), job, a)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("target", "job", "element"),
    [
        case(CPU, "eigh", "c128"),
        case(CPU, "svd", "c64"),
        case(EMULATED_HOPPER, "eigh", "f32"),
        case(EMULATED_HOPPER, "eigh", "c64"),
        case(EMULATED_HOPPER, "svd", "c128"),
        *(case(CUDA_GENERATED, x, y) for x in ("eigh", "svd") for y in TYPES),
    ],
)
@pytest.mark.parametrize("start", CRAMPED)
def test_each_place_of_the_columns_in_turn(target, job, element, start):
    order = {"f32": 90, "c128": 35}.get(element, 50)
    a = draw(job, (order, order), element, FEW)
    text = spectral_text(job, a.shape, element, schedule=CRAMPED[start])
    solve_and_judge(target.compile(text), job, a)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("target", "job", "element", "size"),
    [
        case(EMULATED_HOPPER, "eigh", "c64", (24, 24)),
        case(EMULATED_HOPPER, "svd", "f32", (21, 9)),
        case(EMULATED_AMPERE, "svd", "c128", (23, 24)),
        *(case(CUDA, "eigh", x, (21, 21)) for x in TYPES),
        *(case(CUDA, "svd", x, (24, 19)) for x in TYPES),
    ],
)
def test_small_matrices_in_one_kernel(target, job, element, size):
    a = draw(job, size, element, FEW)
    complete = {"complete": True} if job == "svd" else {}
    program = target.compile(spectral_text(job, a.shape, element, **complete))
    assert program.query([a])[1] == 0
    solve_and_judge(program, job, a)


@pytest.mark.parametrize(
    ("target", "job", "shape", "element"),
    [
        case(CUDA, "eigh", (1, 3000, 3000), "f32"),
        case(CUDA, "eigh", (300, 300, 300), "f32"),
        case(CUDA, "eigh", (2, 1500, 1500), "c128"),
        case(CUDA, "svd", (1, 2100, 2100), "f32"),
        case(CUDA, "svd", (1, 2101, 2100), "f64"),
        case(CUDA, "svd", (5000, 20, 20), "f64"),
        case(CUDA, "svd", (1, 20000, 100), "c64"),
    ],
)
def test_more_than_the_card_holds_at_once(target, job, shape, element):
    program = target.compile(spectral_text(job, shape, element))
    for kind in "dense", "ones":
        a = make_spectra(kind, job, shape, element, numpy_normal(1))
        solve_and_judge(program, job, a)


@on(CPU, CUDA)
@pytest.mark.parametrize(
    ("job", "shape"), [("eigh", (70, 131, 131)), ("svd", (1, 1025, 1025))]
)
def test_levels_that_are_multiplied_in_strips(target, job, shape):
    a = make_spectra("dense", job, shape, "f64", numpy_normal(2))
    solve_and_judge(target.compile(spectral_text(job, shape, "f64")), job, a)


@on(CPU, CUDA)
def test_a_batch_that_is_solved_in_slices(target):
    a = make_spectra("dense", "svd", (901, 35, 33), "f64", numpy_normal(2))
    program = target.compile(spectral_text("svd", ANY, "f64"))
    u, s, vh = program(a)
    np.testing.assert_allclose(u * s[:, None] @ vh, a, atol=1e-13)


@on(*DEVICES)
@jobs
@orders
def test_values_alone_have_the_same_bits(target, job, order):
    # One block of the divide and conquer, so that both cut the matrix alike.
    a = draw(job, (order, order), "f32", FEW)
    alone = {"eigh": "eigvalsh", "svd": "svdvals"}[job]
    whole, values = (
        run(target.compile(spectral_text(x, a.shape, "f32")), a) for x in (job, alone)
    )
    assert_same_bits(values, [whole[job == "svd"]])


@on(CPU, CUDA)
@pytest.mark.parametrize("job", ["eigvalsh", "svdvals"])
def test_values_alone(target, job):
    program = target.compile(spectral_text(job, ANY, "c128"))
    for size in sizes_of(job.removesuffix("vals"), [1, 2, 150]):
        a = draw(job, size, "c128")
        assert not judge_spectra(job, a, run(program, a)).failures


@on(CPU, CUDA)
def test_complete_factors(target):
    program = target.compile(spectral_text("svd", ANY, "c64", complete=True))
    for m, n in (40, 7), (7, 40), (6, 6), (90, 70):
        u, _, vh = solve_and_judge(program, "svd", draw("svd", (m, n), "c64"))
        assert (u.shape[1:], vh.shape[1:]) == ((m, m), (n, n))
    u, s, vh = run(program, np.zeros((2, 3, 0), np.complex64))
    assert (s.shape, vh.shape) == ((2, 0), (2, 0, 0))
    assert (u == np.eye(3)).all()
    assert run(program, np.zeros((0, 3, 3), np.complex64))[0].shape == (0, 3, 3)


@on(*DEVICES)
@pytest.mark.parametrize("upper", [False, True])
@orders
def test_only_one_triangle_is_read(target, upper, order):
    a = draw("eigh", (order, order), "c64", FEW)
    program = target.compile(spectral_text("eigh", a.shape, "c64", upper=upper))
    spoilt = np.where(np.tri(order).T if upper else np.tri(order), a, np.nan)
    spoilt.imag[:, range(order), range(order)] = np.inf
    expected = solve_and_judge(program, "eigh", a)
    assert_same_bits(run(program, spoilt), expected)


@on(*DEVICES)
@jobs
@orders
def test_a_matrix_that_is_not_finite_spoils_only_itself(target, job, order):
    a = draw(job, (order, order), "f32", FEW)
    program = target.compile(spectral_text(job, a.shape, "f32"))
    expected = run(program, a)
    a[1, 7, 2], a[3, -1, -1] = np.nan, -np.inf
    results = run(program, a)
    assert all(np.isnan(each[1::2]).all() for each in results)
    assert_same_bits(
        [x[::2].copy() for x in results], [x[::2].copy() for x in expected]
    )


@on(CPU, CUDA)
def test_a_tall_matrix_that_is_not_finite(target):
    a = draw("svd", (70, 3), "f64", FEW)
    a[0, 69, 2], a[1, 0, 0], a[2, 5, 1] = np.nan, np.inf, -np.inf
    results = run(target.compile(spectral_text("svd", ANY, "f64")), a)
    assert all(np.isnan(x[:3]).all() and np.isfinite(x[3]).all() for x in results)


@on(CPU, CUDA)
@jobs
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_a_diagonal_matrix_is_solved_exactly(target, job, element):
    entries = cast(np.array([3, -1e-30, 0, 0.1, -7, 3, 1e5]), element)
    program = target.compile(spectral_text(job, ANY, element))
    for diagonal in entries, np.tile(entries, 5):
        results = run(program, np.diag(diagonal)[None])
        values, vectors = results[job == "svd"][0], results[-1][0]
        expected = np.sort(diagonal) if job == "eigh" else -np.sort(-abs(diagonal))
        np.testing.assert_array_equal(values, expected)
        assert set(abs(vectors).flat) == {0, 1}


@on(CPU, CUDA)
@jobs
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_a_power_of_two_only_scales_the_values(target, job, element):
    program = target.compile(spectral_text(job, ANY, element))
    limits = np.finfo(numpy_type(element))
    for order, power in product((9, 35), (limits.maxexp - 5, limits.minexp + 20)):
        a = draw(job, (order, order), element, FEW[:1])
        expected = list(run(program, a))
        expected[job == "svd"] = np.ldexp(expected[job == "svd"], power)
        assert_same_bits(run(program, np.ldexp(a, power)), expected)


@on(CPU, CUDA)
@jobs
def test_strides_change_no_bit(target, job):
    program = target.compile(spectral_text(job, ANY, "c64"))
    for order in 12, 35:
        a = draw(job, (order, order), "c64", FEW)
        for view in strided_copies(a):
            assert_same_bits(run(program, view), run(program, a))


@on(CPU, CUDA)
def test_16_bits_are_solved_in_f32(target):
    a = cast(draw("eigh", (10, 10), "f32", FEW), "f16")
    w, v = run(target.compile(spectral_text("eigh", a.shape, "f16")), a)
    wide = run(target.compile(spectral_text("eigh", ANY, "f32")), cast(a, "f32"))
    np.testing.assert_allclose(w, wide[0], atol=1e-5, strict=True)
    assert v.dtype == np.float16
    np.testing.assert_allclose(adjoint(v) @ v, np.stack([np.eye(10)] * 4), atol=4e-3)


@pytest.mark.parametrize("job", ["eigh", "svd", "svdvals"])
@on(CPU, EMULATED_HOPPER)
def test_the_workspace_is_a_few_times_the_input(target, job):
    program = target.compile(spectral_text(job, ANY, "f64"))
    orders = 33, 65, 129, 520, 1020, 1440, 2040, 2049, 8193
    extra_rows = [0] if job == "eigh" else [0, 1, 500]
    for n, more, entries in product(orders, extra_rows, (1, 2**22, 2**26)):
        # The pages of `a` are never touched.
        a = np.empty((max(entries // n**2, 1), n + more, n), np.float64)
        assert program.query([a])[1] <= 4 * a.nbytes + 64 * 2**20, a.shape


def test_so_is_that_of_narrow_matrices():
    program = CPU_AS_HOPPER.compile(spectral_text("svdvals", ANY, "f32"))
    shapes = [(1, 2**22, 1), (10000, 8192, 1), (1000, 9000, 2), (10**6, 2, 193)]
    for shape in shapes:
        a = np.broadcast_to(np.float32(0), shape)
        # The GPU adds 32 MiB of scratch.
        assert program.query([a])[1] <= 4 * a.nbytes + 32 * 2**20, shape
