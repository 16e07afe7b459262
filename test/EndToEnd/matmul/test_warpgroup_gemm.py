"""Hopper's GEMM: its schedules, its operands' layouts, and f32 in three parts."""

import shutil

import numpy as np
import pytest

from kxtest.program import Program
from kxtest.text import matmul_text
from matmul_checks import ANY, assert_product, embedded, normal, operands, stored
from targets import (
    CUDA_GENERATED,
    EMULATED_HOPPER,
    assert_same_bits,
    assert_surroundings_untouched,
    on,
    run,
    strided_copies,
)

HOPPER = (EMULATED_HOPPER, CUDA_GENERATED)
EPS = 2.0**-23


def schedule(m, n, groups, stages, more=""):
    fields = f"tile = {m} x {n}, groups = {groups}, stages = {stages}{more}"
    return f"#kx.warpgroup_gemm<{fields}>"


SMALL = schedule(64, 64, 1, 2, ", blocks = 3")
SCHEDULES = [
    schedule(128, 256, 2, 4, ", cluster = 2, blocks = 2"),
    schedule(256, 128, 2, 3, ", blocks = 2"),
    schedule(128, 192, 2, 5, ", blocks = 3"),
    schedule(128, 128, 2, 3, ", cluster = 2, alternate = true, blocks = 2"),
    schedule(64, 128, 2, 2, ", alternate = true, blocks = 2"),
]


@on(*HOPPER)
@pytest.mark.parametrize("chosen", SCHEDULES)
def test_blocks_take_many_tiles_and_ragged_ones(target, chosen):
    program = target.compile(matmul_text(ANY, ANY, "f16", beta=-1, schedule=chosen))
    for sizes in [(2, 300, 264, 136), (1, 1, 8, 8), (1, 70, 72, 700)]:
        a, b, c = operands(*sizes, "f16")
        assert_product(*run(program, a, b, c), a, b, c, beta=-1)


@on(*HOPPER)
@pytest.mark.parametrize("transposes", ["nn", "nt", "tn", "tt"])
@pytest.mark.parametrize(
    ("element", "result", "precision"),
    [
        ("bf16", "bf16", "full"),
        ("f8E4M3FN", "f16", "full"),
        ("f32", "f32", "full"),
        ("f32", "f32", "fast"),
    ],
)
def test_types_transposes_and_layouts(target, transposes, element, result, precision):
    """Rows of odd length are copied, unless their strides pad them."""
    options = {"result": result, "transposes": transposes}
    text = matmul_text(ANY, ANY, element, schedule=schedule(128, 128, 2, 2), **options)
    program = target.compile(text, precision=precision)
    for sizes in [(2, 131, 77, 141), (1, 144, 80, 32)]:
        a, b, c = operands(*sizes, element, result)
        assert_product(
            *run(program, *stored(a, b, transposes)), a, b, precision=precision
        )
        for layout in [(0, 0), (1, 0), (0, 1)]:
            *inputs, d = (
                embedded(each, *layout) for each in (*stored(a, b, transposes), c)
            )
            assert_product(*program(*inputs, outputs=[d]), a, b, precision=precision)
            assert_surroundings_untouched(d)


@on(*HOPPER)
@pytest.mark.parametrize(
    ("transposes", "tile"),
    [
        ("nn", (128, 128, 2)),
        ("tn", (128, 128, 2)),
        ("nt", (64, 128, 1)),
        ("tt", (64, 64, 1)),
    ],
)
@pytest.mark.sanitize
def test_f32_that_is_split_inside(target, transposes, tile):
    """It takes any layout with no copy, and gives the same bits for each."""

    def compile_with(more):
        chosen = schedule(*tile, 2, more)
        options = {"transposes": transposes, "beta": -1, "schedule": chosen}
        return target.compile(matmul_text(ANY, ANY, "f32", **options))

    inside, before = compile_with(", split_inside = true"), compile_with("")
    for sizes in [(2, 131, 77, 141), (1, 144, 80, 200)]:
        a, b, c = operands(*sizes, "f32")
        pair = stored(a, b, transposes)
        (d,) = run(inside, *pair, c)
        assert_product(d, a, b, c, beta=-1)
        assert inside.query([*pair, c])[1] < before.query([*pair, c])[1]
        for views in zip(*map(strided_copies, pair), strict=True):
            assert_same_bits(inside(*views, c), [d])


@on(*HOPPER)
@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize("k", [40, 43])
def test_shared_and_interleaved_batches(target, element, k):
    a, b, _ = operands(3, 66, 72, k, element)
    one = target.compile(matmul_text(ANY[1:], ANY, element, schedule=SMALL))
    assert_product(*run(one, a[0].copy(), b), a[0], b)
    program = target.compile(matmul_text(ANY, ANY, element, schedule=SMALL))
    shared = np.broadcast_to(b[:1], b.shape)
    interleaved = a.transpose(1, 0, 2).copy().transpose(1, 0, 2)
    assert_product(*run(program, interleaved, shared), a, shared)
    assert_product(*run(program, a[::-1], b), a[::-1], b)


@on(*HOPPER)
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_split_k_in_clusters(target, element):
    chosen = schedule(64, 128, 1, 2, ", cluster = 2, blocks = 8")
    program = target.compile(matmul_text(ANY, ANY, element, beta=2, schedule=chosen))
    a, b, c = operands(1, 20, 136, 2120, element)
    assert_product(*run(program, a, b, c), a, b, c, beta=2)


@on(*HOPPER)
def test_c_is_not_read_when_beta_is_zero(target):
    program = target.compile(matmul_text(ANY, ANY, "f16", beta=0, schedule=SMALL))
    a, b, c = operands(1, 70, 72, 16, "f16")
    assert_product(*run(program, a, b, np.full_like(c, np.nan)), a, b)


@on(*HOPPER)
def test_no_k_goes_to_the_last_schedule(target):
    program = target.compile(
        matmul_text(ANY, ANY, "f16", epilogue=["bias"], schedule=SMALL)
    )
    a, b, c = operands(1, 64, 64, 0, "f16")
    (d,) = run(program, a, b, c[0, 0].copy())
    np.testing.assert_array_equal(d[0], np.broadcast_to(c[0, 0], (64, 64)))


def multiply(target, a, b, **options):
    text = matmul_text(ANY, ANY, "f32", schedule=SMALL)
    return run(target.compile(text, **options), a[None], b[None])[0][0]


@on(*HOPPER)
@pytest.mark.parametrize("exponents", [(0, 0), (-105, 100), (-40, -40), (126, -100)])
def test_f32_in_three_parts_is_accurate(target, exponents):
    a, b = (
        np.ldexp(1 + np.random.default_rng(seed).random((16, 16), np.float32), exponent)
        for seed, exponent in enumerate(exponents)
    )
    a[:, ::2] *= -1
    d = multiply(target, a, b)
    a, b = a.astype(np.float64), b.astype(np.float64)
    assert (abs(d - a @ b) / (abs(a) @ abs(b))).max() <= 2 * EPS


@on(*HOPPER)
def test_f32_infinities_nans_and_the_largest_number(target):
    largest = np.finfo(np.float32).max
    a, b = np.zeros((6, 72), np.float32), np.zeros((72, 3), np.float32)
    a[:, -1], b[-1] = [1, largest, -largest, np.inf, -np.inf, np.nan], [1, 0, -2]
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(multiply(target, a, b), a[:, -1:] * b[-1])


@on(*HOPPER)
def test_tf32_is_on_request_only_and_rounds_to_nearest(target):
    a = np.diag(np.float32([1 + 2**-12, 1 + 3 * 2**-12, -1 - 3 * 2**-12, 1]))
    one = np.eye(4, dtype=np.float32)
    np.testing.assert_array_equal(multiply(target, a, one), a)
    expected = np.diag([1, 1 + 2**-10, -1 - 2**-10, 1])
    np.testing.assert_array_equal(multiply(target, a, one, precision="fast"), expected)


@on(CUDA_GENERATED)
@pytest.mark.parametrize("chosen", SCHEDULES)
def test_the_whole_card(target, chosen):
    chosen = chosen[: chosen.index(", blocks")] + ">"
    program = target.compile(matmul_text(ANY, ANY, "bf16", schedule=chosen))
    a, b = normal((1, 2900, 200), "bf16", 1), normal((1, 200, 3000), "bf16", 2)
    assert_product(*run(program, a, b), a, b)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="no ptxas")
@pytest.mark.parametrize("element", ["f16", "f32", "f8E5M2"])
def test_planned_kernels_assemble_with_no_spills(element, tmp_path):
    steps = ["bias", "gelu", "residual"]
    text = matmul_text(ANY, ANY, element, result="f16", epilogue=steps)
    Program(text, "cuda", chip="sm_90a", dump_dir=str(tmp_path))
    reports = [
        path.with_suffix(".ptxas.txt").read_text()
        for path in tmp_path.glob("*.ptx")
        if "wgmma" in path.read_text()
    ]
    assert len(reports) == 2
    assert all(" 0 bytes spill stores" in report for report in reports)
