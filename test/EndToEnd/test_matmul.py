"""kx.matmul is right for every type, transpose, batch, scaling and layout."""

import numpy as np
import pytest

from kxtest.accuracy import MatmulReference
from kxtest.arrays import cast
from kxtest.text import matmul_text
from targets import (
    CPU,
    CUDA,
    CUDA_AS_AMPERE,
    CUDA_CUBLASLT,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    GPU_BACK_ENDS,
    Target,
    assert_surroundings_untouched,
    on,
    padded,
    run,
    strided_copies,
)

BACK_ENDS = (CPU, EMULATED_HOPPER, *GPU_BACK_ENDS)
TYPES = [(each, each) for each in ("f16", "bf16", "f32", "f64")]
TYPES += [("f16", "f32"), ("bf16", "f32")]
ANY = (None, None, None)
# Batch, m, n and k: single entries, ragged tiles, whole tiles and a long k.
SIZES = [(1, 1, 1, 1), (3, 37, 29, 51), (2, 130, 140, 72), (1, 128, 256, 64)]
SIZES += [(1, 8, 24, 3000)]
GPU_SIZES = [(1, 1000, 1001, 1003), (5, 512, 768, 256)]


def normal(shape, element, seed):
    return cast(np.random.default_rng(seed).standard_normal(shape), element)


def assert_product(d, *operands, **factors):
    assert MatmulReference(*operands, **factors).judge(d).failures == []


def sizes_for(target):
    return SIZES + GPU_SIZES if target.device == "cuda" else SIZES


@on(*BACK_ENDS, EMULATED_AMPERE, CUDA_AS_AMPERE)
@pytest.mark.parametrize(("element", "result"), TYPES)
def test_types_with_alpha_and_beta(target, element, result):
    factors = {"alpha": -1.5, "beta": 0.25}
    program = target.compile(matmul_text(ANY, ANY, element, result=result, **factors))
    for batch, m, n, k in sizes_for(target):
        a, b = normal((batch, m, k), element, 1), normal((batch, k, n), element, 2)
        c = normal((batch, m, n), result, 3)
        assert_product(*run(program, a, b, c), a, b, c, **factors)


@on(*BACK_ENDS)
@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
@pytest.mark.parametrize("transposes", ["nt", "tn", "tt"])
def test_transposes(target, element, transposes):
    program = target.compile(matmul_text(ANY, ANY, element, transposes=transposes))
    for batch, m, n, k in sizes_for(target):
        a, b = normal((batch, m, k), element, 1), normal((batch, k, n), element, 2)
        stored = [
            each.mT.copy() if letter == "t" else each
            for each, letter in zip((a, b), transposes, strict=True)
        ]
        assert_product(*run(program, *stored), a, b)


@on(*BACK_ENDS)
@pytest.mark.parametrize(
    "shapes",
    [
        [(64, 48), (48, 80)],
        [(2, 3, 20, 17), (17, 9)],
        [(20, 17), (5, 17, 9)],
        [(65536, 2, 3), (65536, 3, 2)],
    ],
    ids=["single", "shared-b", "shared-a", "past-a-grid-dimension"],
)
def test_static_batches(target, shapes):
    a, b = (normal(shape, "f32", seed) for seed, shape in enumerate(shapes))
    (d,) = target.compile(matmul_text(*shapes, "f32"))(a, b)
    assert d.shape == np.matmul(a, b).shape
    assert_product(d, a, b)


@on(*BACK_ENDS, CUDA, Target("emulate", "sm_90a", "auto"))
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_layouts(target, element):
    program = target.compile(matmul_text(ANY, ANY, element, beta=2))
    shapes = [(2, 40, 56), (2, 56, 24), (2, 40, 24)]
    a, b, c = (normal(shape, element, seed) for seed, shape in enumerate(shapes))
    for views in zip(*map(strided_copies, (a, b, c)), strict=True):
        d = padded(c)
        assert_product(*program(*views, outputs=[d]), a, b, c, beta=2)
        assert_surroundings_untouched(d)

    shared = np.broadcast_to(b[:1], b.shape)
    assert_product(*run(program, a, shared, c), a, shared, c, beta=2)

    original = c.copy()
    assert_product(*program(a, b, c, outputs=[c]), a, b, original, beta=2)


@on(*BACK_ENDS, CUDA)
def test_empty_sizes(target):
    program = target.compile(matmul_text(ANY, ANY, "f32"))
    for batch, m, n, k in [(2, 3, 4, 0), (2, 0, 4, 5), (2, 3, 0, 5), (0, 3, 4, 5)]:
        (d,) = run(
            program, normal((batch, m, k), "f32", 1), normal((batch, k, n), "f32", 2)
        )
        np.testing.assert_array_equal(
            d, np.zeros((batch, m, n), np.float32), strict=True
        )


@on(*BACK_ENDS)
def test_f32_keeps_its_precision_and_range(target):
    program = target.compile(matmul_text(ANY, ANY, "f32"))
    a = (1 + 2**-12) * np.eye(128, dtype=np.float32)[None]
    (d,) = run(program, a, a)
    np.testing.assert_allclose(d[0], (1 + 2**-11) * np.eye(128), rtol=2**-23, atol=0)

    ramp = np.logspace(-15, 15, 64, dtype=np.float32)
    a = normal((1, 64, 96), "f32", 1) * ramp[:, None]
    b = normal((1, 96, 64), "f32", 2) * ramp
    assert_product(*run(program, a, b), a, b)


@on(*BACK_ENDS)
def test_f16_sums_in_f32(target):
    """In f16, a sum of ones stops at 2048, and these partial sums overflow."""
    a, b = np.ones((1, 16, 16384), np.float16), np.ones((1, 16384, 16), np.float16)
    b[:, :8192, 1:], b[:, 8192:, 1:] = 256, -256
    (d,) = run(target.compile(matmul_text(ANY, ANY, "f16")), a, b)
    assert (d[..., 0] == 16384).all()
    assert (d[..., 1:] == 0).all()


@on(*BACK_ENDS)
def test_c_is_not_read_when_beta_is_zero(target):
    a, b = normal((9, 20), "f32", 1), normal((20, 12), "f32", 2)
    program = target.compile(matmul_text(a.shape, b.shape, "f32", beta=0))
    assert_product(*run(program, a, b, np.full((9, 12), np.nan, np.float32)), a, b)


@on(CUDA_CUBLASLT)
def test_autotuning_leaves_c_alone(target):
    """Small integers make every candidate exact, wherever it rounds."""
    a, b, c = np.random.default_rng(0).integers(-1, 2, (3, 512, 512))
    expected = a @ b + c
    a, b, c = (cast(each, "f16") for each in (a, b, c))
    text = matmul_text(a.shape, b.shape, "f16", beta=1)
    (d,) = target.compile(text, autotune=True)(a, b, c, outputs=[c])
    np.testing.assert_array_equal(d, expected)
