"""Kernels written by hand, whose stages follow each other as no pass has them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from kxtest import native
from kxtest.accuracy import lapack_geqrf
from kxtest.native import KxError
from matmul_checks import normal
from passes import optimize
from qr_checks import assert_columns_close, assert_passes, complete_q, matrices
from targets import CPU, CUDA, EMULATED_AMPERE, EMULATED_HOPPER, on

TYPES = """
!m = memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>
!v = memref<?x?xf32, strided<[?, ?], offset: ?>>
!f = memref<?x1x?xf16>
"""
PANEL = "#kx.resident<lanes = 4 x 8, warps = 4 x 1, registers = 16 x 4>"
UPDATE = "#kx.fused_update<rows = 32, warps = 8>"
BLOCKED_QR = (native.ROOT / "examples" / "one_kernel.mlir").read_text()

# With V and T built from memory, and after a first copy that the stages overwrite:
# Q Q^T C, the solution of R X = the top of Q^T C, and R.
ROUND_TRIP = f"""{TYPES}
func.func @main(%a: !m, %c: !m, %h: !m, %tau: !v, %d: !m, %x: !m, %r: !m) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %room = arith.constant 18432 : index
  %tile = arith.constant 2048 : index
  %batch = memref.dim %a, %c0 : !m
  %n = memref.dim %a, %c2 : !m
  %sides = memref.dim %c, %c2 : !m
  %v = memref.alloc(%batch, %room) : !f
  %t = memref.alloc(%batch, %tile) : !f
  kx.kernel <block> {{
    memref.copy %a, %h : !m to !m
    kx.panel_qr ins(%h : !m) outs(%h, %tau : !m, !v) {{schedule = {PANEL}}}
    memref.copy %c, %d : !m to !m
    kx.build_wy ins(%h, %tau : !m, !v) outs(%v, %t : !f, !f) form(split)
    scf.for %pass = %c0 to %c2 step %c1 {{
      %isFirst = arith.cmpi eq, %pass, %c0 : index
      scf.if %isFirst {{
        kx.apply_wy ins(%v, %t, %d : !f, !f, !m) outs(%d : !m) form(split)
            {{schedule = {UPDATE}}}
        kx.extract_r ins(%h : !m) outs(%r : !m)
        %top = memref.subview %d[0, 0, 0] [%batch, %n, %sides] [1, 1, 1] : !m to !m
        kx.solve_triangular ins(%r, %top : !m, !m) outs(%x : !m)
      }} else {{
        kx.apply_wy ins(%v, %t, %d : !f, !f, !m) outs(%d : !m) form(split)
            {{inverse, schedule = {UPDATE}}}
      }}
    }}
  }}
  memref.dealloc %v : !f
  memref.dealloc %t : !f
  return
}}
"""

# The LQ factorization of the R of A, by the lanes that hold a matrix.
SMALL = "{schedule = #kx.resident<lanes = 2 x 4, warps = 1 x 1, registers = 4 x 2>}"
TWO_SIDED = f"""{TYPES}
func.func @main(%a: !m, %h: !m, %tau: !v, %r: !m) {{
  kx.kernel <lanes> {{
    kx.panel_qr ins(%a : !m) outs(%h, %tau : !m, !v) {SMALL}
    kx.extract_r ins(%h : !m) outs(%r : !m)
    %turned = memref.transpose %r (b, i, j) -> (b, j, i) : !m to !m
    kx.panel_qr ins(%turned : !m) outs(%h, %tau : !m, !v) {SMALL}
  }}
  return
}}
"""

everywhere = on(CPU, EMULATED_HOPPER, EMULATED_AMPERE, CUDA)


def blank(*shape):
    return np.full(shape, np.nan, np.float32)


def lower(text):
    return optimize([text], "--convert-kx-to-nvvm")[0]


def shared_bytes(text):
    """Of each launch, at its most."""
    lowered = optimize([text], "--convert-kx-to-nvvm", "--canonicalize")[0]
    return [int(x) for x in re.findall(r"shared\(%c(\d+)", lowered)]


@pytest.mark.parametrize("text", [BLOCKED_QR, ROUND_TRIP, TWO_SIDED])
def test_a_region_is_one_kernel_and_one_launch(text):
    lowered = lower(text)
    assert (lowered.count("gpu.module"), lowered.count("kx.launch")) == (1, 1)


@everywhere
@pytest.mark.sanitize
def test_a_loop_of_panels_and_updates(target):
    program = target.compile(BLOCKED_QR)
    for shape in [(3, 100, 70), (1, 256, 97), (2, 33, 33), (2, 9, 5)]:
        for kind in ("dense", "rankdef"):
            a = matrices(shape, kind=kind)
            h, tau = a.copy(), blank(shape[0], shape[2])
            program(h, tau)
            assert_passes(a, h, tau)


@everywhere
@pytest.mark.parametrize("order", ["forward", "reverse"])
# racecheck loses count of the barriers once a stage leaves some warps idle.
@pytest.mark.parametrize("warps", [4, pytest.param(8, marks=pytest.mark.sanitize)])
def test_stages_of_every_kind_of_team(target, order, warps, monkeypatch):
    monkeypatch.setenv("KX_EMULATE_ORDER", order)
    batch, m, n, sides = 2, 150, 20, 70
    a, c = matrices((batch, m, n)), normal((batch, m, sides), "f32")
    h, tau, d = blank(batch, m, n), blank(batch, n), blank(batch, m, sides)
    x, r = blank(batch, n, sides), blank(batch, n, n)
    text = ROUND_TRIP.replace("warps = 4 x 1", f"warps = {warps} x 1")
    target.compile(text)(a, c, h, tau, d, x, r)
    assert_passes(a, h, tau)
    np.testing.assert_array_equal(r, np.triu(h[:, :n]))
    assert_columns_close(d, c.astype(np.float64), 16)
    top = (complete_q(h, tau).mT @ c)[:, :n]
    assert_columns_close(x, np.linalg.solve(r.astype(np.float64), top), 64)


# On one multiprocessor, a warp takes one, three and four of these matrices.
@on(
    CPU,
    EMULATED_HOPPER,
    EMULATED_AMPERE,
    CUDA,
    *(replace(x, chip="sm_80:sms=1") for x in (EMULATED_AMPERE, CUDA)),
)
@pytest.mark.sanitize
@pytest.mark.parametrize("batch", [5, 50, 101])
def test_lanes_take_their_matrix_through_two_panels(target, batch):
    a = matrices((batch, 7, 7))
    h, tau, r = blank(batch, 7, 7), blank(batch, 7), blank(batch, 7, 7)
    target.compile(TWO_SIDED)(a, h, tau, r)
    expected = np.triu(lapack_geqrf(a.astype(np.float64))[0])
    np.testing.assert_allclose(r, expected, atol=1e-4 * abs(expected).max())
    assert_passes(np.ascontiguousarray(r.mT), h, tau)


def test_stages_reuse_shared_memory():
    def kernels(*groups):
        stages = {
            "panel": "kx.panel_qr ins(%h : !m) outs(%h, %tau : !m, !v) "
            f"{{schedule = {PANEL}}}",
            "solve": "kx.solve_triangular ins(%h, %c : !m, !m) outs(%c : !m)",
            "t": "kx.build_t ins(%tau : !v) outs(%c : !m)",
        }
        bodies = ["\n".join(stages[name] for name in group) for group in groups]
        regions = "".join(f"kx.kernel <block> {{\n{body}\n}}\n" for body in bodies)
        return (
            f"{TYPES}func.func @main(%h: !m, %tau: !v, %c: !m) {{\n{regions}return\n}}"
        )

    alone = shared_bytes(kernels(["solve"], ["t"]))
    assert min(alone) > 0
    assert shared_bytes(kernels(["solve", "t", "panel", "solve"])) == [max(alone)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<block>", "<grid>", "its owner must be lanes, warp or block"),
        ("<block>", "<warp>", "needs more threads than the kernel's owner, warp, has"),
        (
            UPDATE,
            "#kx.fused_update<columns = 64, rows = 128, warps = 8>",
            "more threads",
        ),
        (
            PANEL,
            "#kx.streamed<columns = 32, warps = 8, blocks = 1>",
            "needs a kernel of its own",
        ),
    ],
)
def test_a_stage_that_its_owner_cannot_run(old, new, message):
    with pytest.raises(KxError, match=message):
        EMULATED_HOPPER.compile(ROUND_TRIP.replace(old, new))
