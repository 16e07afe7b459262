"""Programs for classes of sizes: they are few, right, and planned as for each size."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

from kx import _native
from kx._programs.matmul import Matmul
from kx._programs.operation import ArrayType
from kx._programs.precompile import list_programs
from kx._programs.solvers import (
    Eigh,
    Geqrf,
    Lstsq,
    Orgqr,
    Ormqr,
    Qr,
    QrR,
    SolveTriangular,
    Svd,
)
from kxtest.accuracy import judge_lstsq
from kxtest.native import PREFIX, KxError
from matmul_checks import assert_product, normal
from passes import optimize
from qr_checks import assert_passes, matrices
from targets import CPU_AS_HOPPER, CUDA, EMULATED_HOPPER, case, run

HOPPER = "sm_90a:cluster=16"

# The shapes of each operation's inputs, for an m x n matrix.
SHAPES = {
    Geqrf: lambda m, n: [(m, n)],
    Qr: lambda m, n: [(m, n)],
    QrR: lambda m, n: [(m, n)],
    Orgqr: lambda m, n: [(m, n), (min(m, n),)],
    Ormqr: lambda m, n: [(m, n), (min(m, n),), (m, 3)],
    Lstsq: lambda m, n: [(m, n), (m, 3)],
    SolveTriangular: lambda m, n: [(m, m), (m, n)],
    Eigh: lambda m, n: [(n, n)],
    Svd: lambda m, n: [(m, n)],
    Matmul: lambda m, n: [(m, n), (n, n)],
}


def narrowed(op, shapes, element="float32", chip=HOPPER):
    source = op.source([ArrayType(shape, element) for shape in shapes])
    return _native.narrow(source, [(1, *shape)[-2:] for shape in shapes], chip)


def fixed(op, shapes, element):
    batch = [] if op.shares_operands else [_native.DYNAMIC]
    return op.write([ArrayType([*batch, *shape], element) for shape in shapes])


def plan(texts, chip=HOPPER):
    passes = ["combine", "bufferize", "normalize-operands", "decompose"]
    return optimize(texts, *(f"--kx-{x}" for x in passes), f"--kx-plan=chip={chip}")


def any_size(draw, limit):
    return round(limit ** draw.random())


DRAW = random.Random(0)
SWEEPS = {
    "squares": [(n, n) for n in range(10, 1001, 10)],
    "rows": [(m, 60) for m in range(60, 2060, 20)],
    "columns": [(300, n) for n in range(1, 101)],
    "random": [(DRAW.randint(1, 1000), DRAW.randint(1, 1000)) for _ in range(100)],
}


@pytest.mark.parametrize("sweep", SWEEPS)
@pytest.mark.parametrize(
    "op",
    [Geqrf(), Qr(), QrR(), Orgqr(), Ormqr(), SolveTriangular(), Eigh(), Matmul()],
    ids=str,
)
def test_a_hundred_shapes_share_a_handful_of_programs(op, sweep):
    assert len({narrowed(op, SHAPES[type(op)](*x)) for x in SWEEPS[sweep]}) <= 10


@pytest.mark.parametrize("op", [Qr(), Lstsq()], ids=str)
def test_the_classes_are_finite(op):
    """Least squares has them twice, for tall and for wide matrices."""
    draw = random.Random(1)
    shapes = [(any_size(draw, 1e7), any_size(draw, 1e7)) for _ in range(1000)]
    count = len({narrowed(op, SHAPES[type(op)](*shape)) for shape in shapes})
    assert count <= (64 if isinstance(op, Lstsq) else 33)


def test_the_programs_that_ship_serve_every_shape():
    draw, shipped = random.Random(4), list_programs(HOPPER, 10**5)
    for _ in range(300):
        shape = [any_size(draw, draw.choice([500, 1e7])) for _ in range(2)]
        assert narrowed(Qr(), [shape], draw.choice(["float32", "float64"])) in shipped


@pytest.mark.parametrize(
    "op",
    [
        Qr("complete", precision="fast"),
        Orgqr(),
        Orgqr("complete"),
        Ormqr(),
        Ormqr(left=False),
        Lstsq(),
        SolveTriangular(),
        Eigh(),
        Svd(),
        Svd(complete=True),
    ],
    ids=str,
)
def test_a_call_is_within_the_bounds_of_its_class(op):
    """With fixed sizes, a bound that holds folds away."""
    draw, texts = random.Random(3), []
    ends = 8, 24, 32, 64, 128, 192, 1024, 8192
    edges = [x + y for x in ends for y in (-1, 0, 1, 2)]
    for _ in range(150):
        m, n, sides = (draw.choice([*edges, 1, 10**5]) for _ in range(3))
        shapes = SHAPES[type(op)](m, n)
        if isinstance(op, Ormqr | Lstsq):
            shapes[-1] = (sides, m) if op == Ormqr(left=False) else (m, sides)
        source = fixed(op, shapes, draw.choice(["float32", "float64"]))
        texts.append(_native.narrow(source, [(1, *x)[-2:] for x in shapes], HOPPER))
    assert all("kx.require" in text for text in texts)
    assert not any("kx.require" in x for x in optimize(texts, "--canonicalize"))


def schedules_of(text):
    """A class has wide matrices too, which is no matter to a square one."""
    text = text.replace(", wide = true", "")
    return re.findall(r"#kx\.qr_schedule<(?:[^<>]|<[^<>]*>)*>", text)


@pytest.mark.parametrize(
    "op", [Geqrf(), Geqrf("fast"), Qr(), Orgqr(), Ormqr(), Lstsq()], ids=str
)
def test_a_class_has_the_schedules_of_each_of_its_squares(op):
    orders = [
        *range(4, 200, 4),
        *range(1, 200, 16),
        352,
        512,
        768,
        1023,
        1024,
        2048,
        4096,
        8192,
    ]
    shapes = [SHAPES[type(op)](n, n) for n in orders]
    own = plan(fixed(op, each, "float32") for each in shapes)
    shared = plan(narrowed(op, each) for each in shapes)
    for order, first, second in zip(orders, own, shared, strict=True):
        if order not in range(193, 256):
            assert set(schedules_of(first)) <= set(schedules_of(second)), order
        assert 1 <= len(schedules_of(second)) <= 9, order
        assert sum("panel" in each for each in schedules_of(second)) <= 5, order


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        ((64, 32), 1),
        ((256, 8), 1),
        ((128, 16), 1),
        ((512, 20), 2),
        ((2048, 9), 2),
        ((8192, 32), 2),
    ],
    ids=str,
)
def test_a_narrow_class_has_the_first_schedule_of_its_shape(shape, count):
    texts = fixed(Geqrf(), [shape], "float32"), narrowed(Geqrf(), [shape])
    own, shared = map(schedules_of, plan(texts))
    assert len(own) == count
    assert own[0] in shared


@pytest.mark.parametrize("element", ["float16", "float32"])
@pytest.mark.parametrize("gemm", ["auto", "generated"])
def test_a_matmul_keeps_its_back_end_and_its_tile(gemm, element):
    draw, op = random.Random(2), Matmul(element, gemm=gemm)
    sizes = [[32 + any_size(draw, 5000) for _ in range(3)] for _ in range(50)]
    shapes = [[(m, k), (k, n)] for m, n, k in [*sizes, (1000, 1001, 1003), (9, 9, 9)]]
    own = plan(fixed(op, each, element) for each in shapes)
    shared = plan(narrowed(op, each, element) for each in shapes)
    kinds = "warpgroup_gemm|gemm" if gemm == "generated" else "warpgroup_gemm"
    for first, second in zip(own, shared, strict=True):
        found = [re.findall(f"#kx.(?:{kinds})<.*?>", x)[:1] for x in (first, second)]
        assert found[0] == found[1]


def test_the_matmuls_of_a_tall_class_have_the_tiles_of_its_shape():
    shape = (2**20, 64)
    texts = (
        Geqrf().write([ArrayType((1, *shape), "float32")]),
        narrowed(Geqrf(), [shape]),
    )
    tiled = optimize(plan(texts), "--kx-tile-qr", "--kx-expand-stages", "--kx-plan")
    own, shared = (set(re.findall("#kx.gemm<.*?>", text)) for text in tiled)
    assert own == shared != set()


@pytest.mark.parametrize("op", [Eigh(), Svd(), Svd(complete=True)], ids=str)
def test_small_spectra_share_one_kernel(op):
    sizes = (1, 1), (24, 24), (3, 20), (24, 7)
    (text,) = {narrowed(op, SHAPES[type(op)](*x), "complex128") for x in sizes}
    (lowered,) = optimize([text], "--kx-lower-to-cuda=chip=sm_86")
    assert set(re.findall(r"\.entry (\w+?)_\d*\(", lowered)) == {"kx_solve_spectrum"}


def test_a_small_least_squares_is_one_launch_where_a_warp_holds_it():
    passes = ["tile-qr", "tile-solve", "expand-stages", "plan"]
    texts = plan(narrowed(Lstsq(), [x, (x[0], 1)]) for x in [(16, 8), (64, 32)])
    passes = [*(f"--kx-{x}" for x in passes), "--canonicalize", "--cse"]
    for text in optimize(texts, *passes, "--kx-fuse-stages"):
        kernels = [x for x in text.split("kx.kernel")[1:] if "kx.panel_qr" in x]
        kernels = [x for x in kernels if not x.startswith(" <block>")]
        assert len(kernels) >= 2
        assert all("kx.report_rank" in each for each in kernels)


def compile_class(target, op, *arrays, chip=HOPPER):
    shapes = [each.shape[-2:] for each in arrays]
    return target.compile(narrowed(op, shapes, arrays[0].dtype.name, chip))


@pytest.mark.parametrize("shape", [(4, 512, 300), (4, 300, 512)], ids=str)
def test_h_is_factored_in_the_memory_of_q_or_r(shape):
    """V and T take 0.7 to 1.2 times as much as A."""
    a = np.empty(shape, np.float32)
    assert compile_class(CPU_AS_HOPPER, Qr(), a).query([a])[1] < 1.5 * a.nbytes


@pytest.mark.parametrize(
    ("target", "mode", "shapes"),
    [
        pytest.param(
            target, mode, shapes, marks=marks, id=f"{target}-{mode}-{shapes[0]}"
        )
        for target, marks in [(CPU_AS_HOPPER, []), (CUDA, [pytest.mark.gpu])]
        for mode, shapes in [
            ("reduced", [(257, 129), (257, 257), (300, 400), (512, 300)]),
            ("r", [(193, 33), (129, 193), (200, 200), (256, 300)]),
            ("reduced", [(1, 193), (33, 300), (128, 1000)]),
            ("complete", [(65, 1), (128, 8), (100, 32)]),
            ("complete", [(65, 65), (2, 128), (100, 101)]),
        ]
    ]
    + [
        pytest.param(
            EMULATED_HOPPER, "reduced", [(33, 1), (41, 32), (64, 20)], id="emulated"
        )
    ],
)
def test_one_program_factors_all_of_its_class(target, mode, shapes):
    op = QrR() if mode == "r" else Qr(mode)
    assert len({narrowed(op, [shape]) for shape in shapes}) == 1
    for shape in shapes:
        a = matrices((3, *shape))
        factors = run(compile_class(target, op, a), a)
        if mode == "r":
            expected = np.linalg.qr(a.astype(np.float64), "r")
            assert abs(factors[0] - expected).max() <= 1e-3 * abs(expected).max()
        else:
            assert_passes(a, *factors)


@pytest.mark.parametrize(
    ("target", "shapes"),
    [
        case(EMULATED_HOPPER, ((33, 1), (48, 32), (64, 9))),
        case(CUDA, ((33, 1), (48, 32), (64, 9))),
        case(CUDA, ((1, 1), (7, 5), (16, 8), (24, 24), (32, 32))),
        case(CUDA, ((65, 8), (128, 16), (256, 32))),
        case(CUDA, ((257, 257), (512, 129))),
        case(CPU_AS_HOPPER, ((33, 65), (100, 128))),
    ],
)
def test_one_program_solves_all_of_its_class(target, shapes):
    for m, n in shapes:
        a, b = matrices((3, m, n), kind="wellconditioned"), matrices((3, m, 2), seed=1)
        x, info, *_ = run(compile_class(target, Lstsq(), a, b), a, b)
        assert not info.any()
        assert judge_lstsq(a, b, x).failures == []


@pytest.mark.parametrize("target", [case(EMULATED_HOPPER), case(CUDA)])
def test_one_program_multiplies_all_of_its_class(target):
    op, texts = Matmul("float16", gemm="generated"), set()
    for m, n, k in [(64, 64, 64), (33, 61, 75)]:
        a, b = normal((m, k), "f16", 1), normal((k, n), "f16", 2)
        texts.add(narrowed(op, [a.shape, b.shape], "float16"))
        (d,) = run(compile_class(target, op, a, b), a, b, np.ones((), np.float32))
        assert_product(d, a, b)
    assert len(texts) == 1


def test_a_program_refuses_sizes_of_another_class():
    program = compile_class(CPU_AS_HOPPER, Geqrf(), matrices((1, 100, 100)))
    for shape in [(1, 129, 100), (1, 64, 64), (1, 100, 32)]:
        with pytest.raises(KxError, match="not of this program's class"):
            program(matrices(shape))


def test_a_card_compiles_for_the_chip_that_programs_ship_for():
    """The chip is part of a program's key, so the card's limits must not repeat."""
    driver = PREFIX / "test" / "Runtime" / "KxFakeDriver"
    if not driver.exists():
        pytest.skip("not a build")
    script = """
from kx import _native
from kx._programs.precompile import list_programs
chip = _native.describe_chip(0, 0)
_native.compile(min(list_programs(chip, 1)), chip)
print(chip)
"""
    environment = {"KX_LOG": "1", "KX_CACHE_MIB": "0", "LD_LIBRARY_PATH": str(driver)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment | {"PYTHONPATH": str(PREFIX / "python")},
        capture_output=True,
        text=True,
    )
    assert ":sms=" in done.stdout, done.stderr
    assert done.stderr.endswith(f" for {done.stdout}")
