"""The GEMM of every chip: its tiles, copy widths, split sums and f32 arithmetic."""

import numpy as np
import pytest

from kxtest.text import matmul_text
from matmul_checks import ANY, assert_product, embedded, normal, operands, stored
from targets import (
    CUDA_AS_AMPERE,
    CUDA_GENERATED,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    assert_same_bits,
    assert_surroundings_untouched,
    case,
    on,
    run,
)

GENERATED = (EMULATED_HOPPER, CUDA_GENERATED)
AMPERE = (EMULATED_AMPERE, CUDA_AS_AMPERE)
EPS = 2.0**-23
LARGEST = np.finfo(np.float32).max
SPLIT = "#kx.gemm<tile = 16 x 32 x 16, warps = 1 x 2, stages = 2, blocks = 300>"
PLAIN = "#kx.gemm<tile = 64 x 64 x 32, warps = 2 x 2, stages = 3>"
UNSPLIT = "#kx.gemm<tile = 16 x 16 x 32, warps = 1 x 1, stages = 2>"


def multiply(target, a, b, schedule=PLAIN, **options):
    text = matmul_text(ANY, ANY, "f32", schedule=schedule)
    return run(target.compile(text, **options), a[None], b[None])[0][0]


def error_in_eps(d, a, b):
    """The worst entry's, beside the sum of its terms' magnitudes."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    return (abs(d - a @ b) / (abs(a) @ abs(b))).max() / EPS


@pytest.mark.parametrize(
    ("target", "element"),
    [case(where, each) for where in GENERATED for each in ("f16", "bf16", "f32", "f64")]
    # Only f64 has another instruction there.
    + [case(where, "f64") for where in AMPERE],
)
@pytest.mark.parametrize("transposes", ["nn", "nt", "tn", "tt"])
def test_every_alignment_with_whole_and_ragged_tiles(target, element, transposes):
    schedule = "#kx.gemm<tile = 32 x 64 x 32, warps = 2 x 2, stages = 3>"
    text = matmul_text(
        ANY, ANY, element, transposes=transposes, beta=2, schedule=schedule
    )
    program = target.compile(text)
    a, b, c = operands(2, 35, 67, 133, element)
    for layout in [(0, 0), (2, 0), (1, 0), (0, 2), (0, 1)]:
        views = [embedded(each, *layout) for each in (*stored(a, b, transposes), c)]
        assert_product(*run(program, *views), a, b, c, beta=2)
        assert_product(*program(*views, outputs=views[2:]), a, b, c, beta=2)
        assert_surroundings_untouched(views[2])


@on(*GENERATED)
@pytest.mark.parametrize(
    ("element", "result", "transposes", "tile", "warps", "stages"),
    [
        # Rows of each length in bytes, and so each swizzle.
        ("f16", "f16", "nt", (16, 16, 16), (1, 1), 2),
        ("f16", "f32", "tn", (16, 32, 16), (1, 2), 5),
        ("bf16", "f32", "tn", (128, 128, 64), (2, 2), 2),
        ("f32", "f32", "nt", (16, 16, 16), (1, 1), 8),
        ("f32", "f32", "tn", (16, 128, 64), (1, 4), 2),
        ("f64", "f64", "tn", (16, 16, 16), (1, 1), 4),
        ("f64", "f64", "nt", (64, 32, 64), (4, 1), 2),
        # More threads than pieces of a tile, and fewer than pieces of a row.
        ("f16", "f16", "nn", (64, 64, 16), (4, 4), 3),
        ("f64", "f64", "nn", (16, 128, 16), (1, 1), 2),
        # Too large to hold C beside the operands.
        ("f16", "f32", "nn", (128, 256, 32), (2, 4), 3),
    ],
    ids=lambda value: "x".join(map(str, value)) if isinstance(value, tuple) else None,
)
def test_schedules(target, element, result, transposes, tile, warps, stages):
    schedule = "#kx.gemm<tile = {} x {} x {}, warps = {} x {}, stages = {}>".format(
        *tile, *warps, stages
    )
    options = {"result": result, "transposes": transposes, "schedule": schedule}
    program = target.compile(matmul_text(ANY, ANY, element, beta=-1, **options))
    for m, n, k in [(*tile[:2], tile[2] * (stages + 1)), (tile[0] + 1, 7, 19)]:
        a, b, c = operands(1, m, n, k, element, result)
        d = run(program, *stored(a, b, transposes), c)
        assert_product(*d, a, b, c, beta=-1)


@on(*GENERATED, *AMPERE)
@pytest.mark.parametrize(("element", "transposes"), [("f64", "tn"), ("f16", "nt")])
@pytest.mark.sanitize
def test_plain_tiles_give_the_bits_of_any_others(target, element, transposes):
    """Whole and aligned ones have a loop of their own, until k nears its end."""
    text = matmul_text(ANY, ANY, element, transposes=transposes, schedule=PLAIN)
    program = target.compile(text)
    for k in 64, 96, 200:
        a, b, _ = operands(1, 72, 136, k, element)
        views = stored(a, b, transposes)
        d = run(program, *(embedded(each, 0, 0) for each in views))
        assert_product(*d, a, b)
        assert_same_bits(d, program(*(embedded(each, 1, 1) for each in views)))


@on(*GENERATED)
def test_bands_of_tiles_cover_the_result(target):
    a, b = normal((19 * 16 - 3, 5), "f32", 1), normal((5, 40), "f32", 2)
    assert_product(multiply(target, a, b, UNSPLIT), a, b)


@on(*GENERATED)
@pytest.mark.parametrize(
    ("element", "result"), [("f16", "f16"), ("bf16", "f32"), ("f32",) * 2, ("f64",) * 2]
)
def test_split_k(target, element, result):
    """From 3 ranges to 75, which 1 to 16 threads add for each element."""
    factors = {"alpha": 0.5, "beta": -2}
    options = {"result": result, "transposes": "tn", "schedule": SPLIT}
    program = target.compile(matmul_text(ANY, ANY, element, **options, **factors))
    for sizes in [(3, 17, 35, 190), (2, 5, 9, 700), (1, 3, 33, 2200), (1, 2, 6, 4795)]:
        a, b, c = operands(*sizes, element, result)
        views = [embedded(each, 1, 1) for each in (*stored(a, b, "tn"), c)]
        assert_product(*run(program, *views), a, b, c, **factors)
        assert_product(*program(*views, outputs=views[2:]), a, b, c, **factors)
        assert_surroundings_untouched(views[2])


@on(*GENERATED)
@pytest.mark.parametrize("k", [0, 20, 400])
@pytest.mark.parametrize("beta", [0, 3])
def test_beta_with_no_k_or_a_split_one(target, k, beta):
    a, b, c = operands(2, 9, 12, k, "f32")
    program = target.compile(matmul_text(ANY, ANY, "f32", beta=beta, schedule=SPLIT))
    passed = c if beta else np.full_like(c, np.nan)
    assert_product(*run(program, a, b, passed), a, b, c, beta=beta)


@on(*GENERATED)
@pytest.mark.parametrize("schedule", [UNSPLIT, SPLIT], ids=["one-block", "split"])
def test_long_f32_sums_do_not_drift(target, schedule):
    """A plain f32 sum of the first row's equal terms is off by over 100 eps."""
    generator = np.random.default_rng(0)
    a = generator.random((4, 20000), np.float32)
    b = generator.random((20000, 4), np.float32)
    a[0], b[:, 0] = 0.1, 0.7
    assert error_in_eps(multiply(target, a, b, schedule), a, b) <= 4


@on(*GENERATED)
@pytest.mark.parametrize(
    "exponents", [(0, 0), (-120, 100), (100, -126), (-58, -58), (126, -100), (60, 60)]
)
def test_f32_is_accurate_over_its_whole_range(target, exponents):
    a, b = (
        np.ldexp(1 + np.random.default_rng(seed).random(shape, np.float32), exponent)
        for seed, shape, exponent in zip(
            (1, 2), [(16, 8), (8, 16)], exponents, strict=True
        )
    )
    a[:, ::2] *= -1
    assert error_in_eps(multiply(target, a, b), a, b) <= 2


@on(*GENERATED)
@pytest.mark.parametrize("precision", ["full", "fast"])
@pytest.mark.parametrize("k", [5, 300], ids=["one-block", "split"])
def test_f32_infinities_nans_and_the_largest_number(target, precision, k):
    a, b = np.zeros((7, k), np.float32), np.zeros((k, 3), np.float32)
    # The last is the NaN that GPUs produce, which rounding by a carry would lose.
    nan = np.uint32(0x7FFFFFFF).view(np.float32)
    a[:, -1] = [1, LARGEST, -LARGEST, np.inf, -np.inf, np.nan, nan]
    b[-1] = [1, 0, -2]
    with np.errstate(all="ignore"):
        expected = a[:, -1:] * b[-1]
    tolerance = 0 if precision == "full" else 2**-10
    for flip in (False, True):
        inputs = (b.T.copy(), a.T.copy()) if flip else (a, b)
        d = multiply(target, *inputs, SPLIT, precision=precision)
        np.testing.assert_allclose(d.T if flip else d, expected, rtol=tolerance)


@on(*GENERATED)
def test_fast_rounds_its_operands_to_the_nearest_tf32(target):
    a = np.diag(np.float32([1 + 2**-12, 1 + 3 * 2**-12, -1 - 3 * 2**-12]))
    d = multiply(target, a, np.eye(3, dtype=np.float32), precision="fast")
    np.testing.assert_array_equal(d, np.diag([1, 1 + 2**-10, -1 - 2**-10]))


@on(*GENERATED)
@pytest.mark.parametrize(
    ("element", "transposes"),
    [("f32", "nn"), ("f32", "tt"), ("f64", "nt"), ("f16", "tn"), ("c128", "ch")],
)
@pytest.mark.sanitize
def test_a_thread_for_each_few_elements(target, element, transposes):
    schedule = "#kx.thread_gemm<columns = 4, depth = 4>"
    program = target.compile(
        matmul_text(ANY, ANY, element, transposes=transposes, beta=2, schedule=schedule)
    )
    for sizes in [(300, 3, 3, 3), (5, 8, 8, 8), (2, 1, 21, 19), (2, 5, 1, 0)]:
        a, b, c = operands(*sizes, element)
        views = [embedded(each, 1, 1) for each in (*stored(a, b, transposes), c)]
        assert_product(*run(program, *views), a, b, c, beta=2)
        assert_product(*program(*views, outputs=views[2:]), a, b, c, beta=2)
        assert_surroundings_untouched(views[2])
