"""kx.pivoted_qr: QR's gates, geqp3's guarantee, and each way to share the work."""

import numpy as np
import pytest
import scipy.linalg

from kxtest.accuracy import judge_pivoted
from kxtest.arrays import cast
from kxtest.inputs import CONSTANT_KINDS, KINDS, row_weights
from kxtest.qr_text import pivoted_text
from kxtest.rows import limit_row_error, measure_rows
from qr_checks import FEW_KINDS, matrices
from targets import (
    CPU,
    CUDA,
    CUDA_AS_AMPERE,
    DEVICES,
    EMULATED_HOPPER,
    assert_same_bits,
    assert_surroundings_untouched,
    case,
    on,
    run,
    strided_copies,
)

pytestmark = pytest.mark.xdist_group("pivoting")

IN_WORKSPACE = "#kx.crew<warps = 2, blocks = 12>"

# Each holds 40 x 32.
TILES = {
    "warp": "#kx.column_tile<lanes = 4, warps = 1, registers = 16 x 4>",
    "block": "#kx.column_tile<lanes = 16, warps = 8, registers = 4 x 2>",
    "grid": "#kx.column_tile<lanes = 32, warps = 2, registers = 4 x 3, blocks = 13>",
}
each_way = pytest.mark.parametrize(
    ("target", "schedule"),
    [
        *(case(target, None) for target in DEVICES),
        *(case(target, way) for target in (EMULATED_HOPPER, CUDA) for way in TILES),
    ],
)


def compile_any(target, element="f32", schedules=None):
    schedules = TILES.get(schedules, schedules)
    return target.compile(pivoted_text((None,) * 3, element, schedules))


def assert_kinds_pass(program, size, element, kinds):
    a = np.concatenate(
        [matrices((1, *size), element, kind, seed) for seed, kind in enumerate(kinds)]
    )
    # The kinds have their largest columns first.
    a = a[:, :, np.random.default_rng(0).permutation(size[1])]
    results = run(program, a)
    failures = {
        kind: judge_pivoted(
            *(each[at : at + 1] for each in (a, *results)), kind in CONSTANT_KINDS
        ).failures
        for at, kind in enumerate(kinds)
    }
    assert {kind: found for kind, found in failures.items() if found} == {}


@pytest.mark.parametrize(
    ("target", "size"),
    [case(target, size) for target in DEVICES for size in [(33, 20), (12, 40)]]
    + [case(CPU, (300, 130))]
    + [
        case(target, size)
        for target in (CUDA, CUDA_AS_AMPERE)
        for size in [(256, 128), (512, 512), (300, 2000), (20000, 200), (400000, 8)]
    ],
)
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_every_kind(target, size, element):
    assert_kinds_pass(compile_any(target, element), size, element, KINDS)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize("size", [(1, 1), (70, 45), (300, 9), (700, 4)], ids=str)
@pytest.mark.sanitize
def test_lanes_warps_and_a_block_share_a_column(target, size):
    assert_kinds_pass(compile_any(target), size, "f32", FEW_KINDS)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize(
    ("size", "kinds"),
    [
        ((9, 7), KINDS * 2),
        ((1000, 33), ["nearrank"]),
        ((5, 7000), ["dense", "tiny"]),
        ((40000, 3), ["ones"]),
    ],
    ids=["in turn", "by warps", "wide", "by all blocks"],
)
@pytest.mark.sanitize
def test_crews_in_the_workspace(target, size, kinds):
    assert_kinds_pass(compile_any(target, "f32", IN_WORKSPACE), size, "f32", kinds)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize(
    ("way", "element"),
    [*((way, "f32") for way in TILES), ("block", "c128"), ("grid", "c64")],
)
@pytest.mark.sanitize
def test_tiles_in_registers(target, way, element):
    for size in [(40, 32), (12, 27), (1, 1)]:
        assert_kinds_pass(compile_any(target, element, way), size, element, KINDS)


@pytest.mark.parametrize(
    ("target", "size", "element"),
    [case(CPU, (2100, 20), "f32"), case(EMULATED_HOPPER, (520, 9), "c128")]
    + [
        case(CUDA, size, element)
        for size in [(256, 128), (512, 512), (1000, 1500), (20000, 200), (400000, 8)]
        for element in ("f32", "f64", "c64")
    ],
)
def test_known_sizes_take_a_tile_or_pivot_their_r(target, size, element):
    program = target.compile(pivoted_text((None, *size), element))
    assert_kinds_pass(program, size, element, KINDS)


@each_way
def test_the_results_are_lapacks(target, schedule):
    a = np.random.default_rng(0).standard_normal((3, 30, 24))
    for matrix, *results in zip(
        a, *compile_any(target, "f64", schedule)(a), strict=True
    ):
        (h, tau), _, p = scipy.linalg.qr(matrix, mode="raw", pivoting=True)
        for actual, expected in zip(results, (h, tau, p), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-13)


@each_way
def test_equal_columns_keep_their_order(target, schedule):
    a = np.stack([np.zeros((4, 6)), np.eye(4, 6)]).astype(np.float32)
    h, tau, p = compile_any(target, "f32", schedule)(a)
    assert_same_bits([h, tau], [a, np.zeros((2, 4), np.float32)])
    assert p.tolist() == [list(range(6))] * 2


@each_way
def test_every_row_keeps_its_digits(target, schedule):
    weights = [row_weights(pattern, 40, 1e15) for pattern in ("few", "third", "ramp")]
    normal = np.random.default_rng(0).standard_normal((3, 40, 30))
    a = cast(normal * np.stack(weights)[:, :, None], "f32")
    h, tau, p = compile_any(target, "f32", schedule)(a)
    assert judge_pivoted(a, h, tau, p).failures == []
    permuted = np.take_along_axis(a, p[:, None], 2)
    assert (measure_rows(permuted, h, tau) <= limit_row_error(permuted)).all()


@each_way
def test_a_nan_spoils_only_its_own_matrix(target, schedule):
    program, a = compile_any(target, "f32", schedule), matrices((3, 20, 12))
    clean = program(a)
    a[1, 3, 4], a[2, 0, 7] = np.nan, np.inf
    results = run(program, a)
    assert_same_bits(*([each[0] for each in all] for all in (results, clean)))
    assert not np.isfinite(results[0][1:]).all((1, 2)).any()
    assert np.sort(results[2]).tolist() == [list(range(12))] * 3


@on(*DEVICES)
@pytest.mark.parametrize("shape", [(0, 3, 2), (2, 0, 3), (2, 3, 0)], ids=str)
def test_empty(target, shape):
    h, tau, p = compile_any(target)(np.zeros(shape, np.float32))
    assert (h.shape, tau.size) == (shape, 0)
    assert p.tolist() == [list(range(shape[2]))] * shape[0]


@each_way
def test_any_strides_and_in_place(target, schedule):
    program, a = (
        compile_any(target, "f32", schedule),
        matrices((2, 21, 13))[:, :, ::-1].copy(),
    )
    expected = program(a)
    for view in strided_copies(a):
        outputs = [view, *(np.empty_like(each) for each in expected[1:])]
        assert_same_bits(program(view, outputs=outputs), expected)
        assert_surroundings_untouched(view)
