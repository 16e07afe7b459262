"""kx.matmul on complex numbers."""

import itertools

import numpy as np
import pytest

from kxtest.accuracy import MatmulReference
from kxtest.arrays import EPSILON, cast
from kxtest.epilogues import describe_extras
from kxtest.ir import COMPLEX, tensor_type
from kxtest.text import matmul_text
from matmul_checks import ANY, assert_product, normal, operands, stored
from targets import (
    CPU,
    CUDA,
    CUDA_AS_AMPERE,
    DEVICES,
    EMULATED_AMPERE,
    EMULATED_HOPPER,
    Target,
    assert_same_bits,
    case,
    on,
    run,
    strided_copies,
)

each_type = pytest.mark.parametrize("element", COMPLEX)
ALL_FORMS = list(map("".join, itertools.product("nthc", repeat=2)))
FACTORS = {"alpha": 0.5 - 2j, "beta": 1j}


@pytest.mark.parametrize(
    ("target", "transposes", "element"),
    [case(CPU, each, "c64") for each in ALL_FORMS]
    + [case(EMULATED_HOPPER, each, "c64") for each in ("nn", "hc", "ct", "th")]
    + [case(EMULATED_HOPPER, each, "c128") for each in ("nh", "hn")]
    + [case(EMULATED_AMPERE, "hh", "c128")]
    + [
        case(target, each, element)
        for target in (CUDA, CUDA_AS_AMPERE)
        for each in ALL_FORMS
        for element in COMPLEX
    ],
)
@pytest.mark.sanitize
def test_transposes_and_conjugates(target, transposes, element):
    text = matmul_text(ANY, ANY, element, transposes=transposes, **FACTORS)
    for sizes in [(2, 70, 67, 45), (1, 64, 64, 32), (1, 5, 3, 600), (1, 3, 2, 0)]:
        a, b, c = operands(*sizes, element)
        (d,) = run(target.compile(text), *stored(a, b, transposes), c)
        assert_product(d, a, b, c, **FACTORS)


@on(EMULATED_HOPPER, CUDA)
@pytest.mark.parametrize("transposes", ["nn", "hc", "ch", "tt"])
@pytest.mark.sanitize
def test_hopper_multiplies_as_if_they_were_real(target, transposes):
    hopper = "tile = 128 x 128, groups = 2, stages = 2, blocks = 8, split_inside = true"
    factors = {"alpha": 2, "beta": -1}
    options = {"transposes": transposes, "schedule": f"#kx.warpgroup_gemm<{hopper}>"}
    program = target.compile(matmul_text(ANY, ANY, "c64", **options, **factors))
    for sizes, scale in [((2, 131, 70, 45), 1), ((1, 9, 6, 300), 2.0**108)]:
        a, b, c = operands(*sizes, "c64")
        a *= np.float32(scale)
        pair = stored(a, b, transposes)
        (d,) = run(program, *pair, c)
        assert_product(d, a, b, c, **factors)
        for views in zip(*map(strided_copies, pair), strict=True):
            assert_same_bits(program(*views, c), [d])


@on(Target("emulate", "sm_90a"), CUDA)
@each_type
@pytest.mark.parametrize("transposes", ["nh", "hc"])
def test_what_the_library_is_offered(target, element, transposes):
    """It has no conjugate without a transpose, and is given real factors only."""
    for factors in (FACTORS, {"alpha": -3, "beta": 0.5}):
        text = matmul_text(ANY, ANY, element, transposes=transposes, **factors)
        a, b, c = operands(2, 9, 20, 13, element)
        (d,) = run(target.compile(text), *stored(a, b, transposes), c)
        assert_product(d, a, b, c, **factors)


@on(*DEVICES)
@each_type
def test_any_strides(target, element):
    program = target.compile(matmul_text(ANY, ANY, element, beta=1))
    a, b, c = operands(2, 66, 65, 34, element)
    for *views, out in zip(*map(strided_copies, (a, b, c, c)), strict=True):
        program(*views, outputs=[out])
        assert_product(out, a, b, c)


@on(*DEVICES)
@pytest.mark.parametrize("sizes", [(50, 3, 5, 4), (2, 40, 33, 20)], ids=str)
def test_an_epilogue(target, sizes):
    a, b, c = operands(*sizes, "c64")
    steps = "rowscale", "bias", "residual"
    extras = [normal(*each) for each in describe_extras(steps, c.shape, "c64")]
    left, right = stored(a, b, "hn")
    text = matmul_text(left.shape, right.shape, "c64", transposes="hn", epilogue=steps)
    (d,) = run(target.compile(text), left, right, *extras)
    assert MatmulReference(a, b).then(steps, extras).judge(d).failures == []


@on(*DEVICES)
@each_type
def test_a_small_imaginary_part_keeps_its_digits(target, element):
    """Three real products would lose it."""
    a, b = (
        abs(x.real) + 1e-20j * abs(x.imag) for x in operands(1, 40, 40, 50, element)[:2]
    )
    (d,) = target.compile(matmul_text(ANY, ANY, element, beta=1))(
        a, b, np.zeros((1, 40, 40), a.dtype)
    )
    exact = cast(a, "c128") @ cast(b, "c128")
    np.testing.assert_allclose(d.imag, exact.imag, 8 * EPSILON[element])


@on(*DEVICES)
def test_entries_that_are_too_large_to_split(target):
    a, b, c = operands(1, 40, 40, 50, "c64")
    a, b = a * np.float32(2.0**110), b * np.float32(2.0**-5)
    text = matmul_text(ANY, ANY, "c64", transposes="hc", **FACTORS)
    (d,) = target.compile(text)(*stored(a, b, "hc"), c)
    assert_product(d, a, b, c, **FACTORS)


@on(*DEVICES)
def test_a_program_of_linalg(target):
    """A product is raised, and the ops around it run on complex numbers."""
    z, sums = tensor_type((6, 6), "c64"), tensor_type((6,), "c64")
    program = target.compile(f"""
    func.func @main(%a: {z}, %s: complex<f32>) -> {sums} {{
      %zero = complex.constant [0.0 : f32, 0.0 : f32] : complex<f32>
      %room = tensor.empty() : {z}
      %zeros = linalg.fill ins(%zero : complex<f32>) outs(%room : {z}) -> {z}
      %d = linalg.matmul ins(%a, %a : {z}, {z}) outs(%zeros : {z}) -> {z}
      %e = linalg.map ins(%d : {z}) outs(%room : {z})
          (%x: complex<f32>, %old: complex<f32>) {{
        %y = complex.conj %x : complex<f32>
        %w = complex.div %y, %s : complex<f32>
        linalg.yield %w : complex<f32>
      }}
      %start = arith.constant dense<(1.0, 2.0)> : {sums}
      %r = linalg.reduce {{complex.add}} ins(%e : {z}) outs(%start : {sums})
          dimensions = [1]
      return %r : {sums}
    }}""")
    assert "kx.matmul" in program.explanation
    a, s = normal((6, 6), "c64"), np.array(3 - 4j, np.complex64)
    (r,) = run(program, a, s)
    np.testing.assert_allclose(r, ((a @ a).conj() / s).sum(1) + 1 + 2j, 1e-5)
