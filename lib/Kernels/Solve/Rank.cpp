//===- Rank.cpp - kx.probe_rank and kx.report_rank ------------------------===//

#include "Kx/Kernels/Solve/Rank.h"

#include "Kx/Dialect/Probes.h"
#include "Kx/Kernels/Hardware/Math.h"
#include "Kx/Kernels/Qr/Panel/ColumnLayout.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx {

/// The entries that a thread loads before it waits for any.
static constexpr int kLoadsInFlight = 8;

/// Visits entries `begin`, `begin` + `step` ... below `end`, which are `stride`
/// apart, with f64's precision. It may visit some zeros beyond them.
static void sweep(Ptr data, Int stride, Int begin, Int end, int64_t step,
                  function_ref<void(Int, Number)> visit) {
  Builder &b = data.getBuilder();
  b.forRange(begin, end, b.i32(kLoadsInFlight * step), [&](Int first) {
    Numbers entries;
    for (int i = 0; i < kLoadsInFlight; ++i) {
      Int index = first + i * step;
      entries.push_back((data + index * stride).loadIf(index < end));
    }
    for (int i = 0; i < kLoadsInFlight; ++i)
      visit(first + i * step, entries[i].widen());
  });
}

/// Each warp takes every so many rows.
static void normalizeColumn(const Team &team, const Matrix &r, const Matrix &u,
                            Int column) {
  Builder &b = column.getBuilder();
  ColumnLayout layout(team, kWarpSize, b.getF64Type());
  Int rows = select(column < r.columns, column + 1, 0);
  auto sweepColumn = [&](function_ref<void(Int, Number)> visit) {
    sweep(r[column], r.rowStride, layout.getWarp(), rows, team.getMaxWarps(),
          visit);
  };
  Var<Number> largest = b.real(b.getF64Type(), 0), squares = largest;
  sweepColumn([&](Int, Number x) { largest = max(largest, getLargerPart(x)); });
  Number scale = ColumnScale::of(layout.allReduce(largest, larger)).forward;
  sweepColumn([&](Int, Number x) { squares = addSquare(squares, x * scale); });
  Number inverse = estimateInverseRoot(layout.allReduce(squares));
  sweepColumn([&](Int row, Number x) {
    u.at(row, column)
        .storeIf(row < rows, (x * scale * inverse).to(u.getElementType()));
  });
}

void probeRank(const Team &team, const Matrix &r, const Matrix &u,
               const Matrix &g, Int first, Number spread) {
  Builder &b = first.getBuilder();
  Int lane = getLaneIndex(b), warp = team.getWarp();
  normalizeColumn(team, r, u, first + lane);

  Int end = min(first + kWarpSize, g.rows.toI32()), probes = g.columns.toI32();
  b.forRange(first + warp, end, team.getWarps(), [&](Int row) {
    b.forRange(lane, probes, b.i32(kWarpSize), [&](Int probe) {
      Var<Number> entry = select(row == probe, spread.constant(1), 0);
      b.when(row >= probes, [&] {
        Int hash = hashProbe(row * g.columns + probe);
        entry = (hash.toF64() * (1.0 / kProbeModulus) - 0.5) * spread;
      });
      g.at(row, probe).store(entry.to(g.getElementType()));
    });
  });
}

/// The squared norm of row `top` + lane of `z`, times `factor`. Eight lanes
/// read a row together, and a group takes the rows of its own lanes in turn.
static Number sumSquares(const Matrix &z, Int top, Number factor) {
  constexpr int kGroup = 8;
  Builder &b = top.getBuilder();
  Int lane = getLaneIndex(b), first = top + (lane & -kGroup);
  Registers<Number> sums(kGroup, 1, factor.constant(0));
  b.forRange(lane % kGroup, z.columns.toI32(), b.i32(kGroup), [&](Int probe) {
    Numbers entries;
    for (int i = 0; i < kGroup; ++i)
      entries.push_back(z.at(first + i, probe).loadIf(first + i < z.rows));
    for (int i = 0; i < kGroup; ++i) {
      sums(i) = addSquare(sums(i), entries[i].widen() * factor);
    }
  });
  return scatterLanes(sums.read(), kGroup, 1, add);
}

void reportRank(const Matrix &r, const Matrix &z, const Matrix &x, Ptr info,
                Number rcond) {
  Builder &b = rcond.getBuilder();
  Int lane = getLaneIndex(b), order = r.rows.toI32(), step = b.i32(kWarpSize);
  Var<Int> first = order;
  b.forRange(b.i32(0), order, step, [&](Int top) {
    Int j = top + lane;
    Number diagonal = r.at(j, j).loadIf(j < order);
    Number squares = sumSquares(z, top, rcond);
    Bool isDependent = (diagonal == 0) | (diagonal * 0.0 != 0) |
                       ((rcond > 0) & !(squares < 1));
    first = select(isDependent, min(first, j), first);
  });
  // The count travels in the bits of an f32.
  auto least = [](Number x, Number y) {
    return Number::fromBits(min(x.getBits(), y.getBits()), x.getType());
  };
  first =
      combineLanes(Number::fromBits(first, b.getF32Type()), kWarpSize, 1, least)
          .getBits();

  Var<Number> zeroIfFinite = b.real(x.getElementType(), 0);
  b.forRange(lane.toI64(), select(x.rows > 0, x.columns, 0), step.toI64(),
             [&](Int j) { zeroIfFinite = zeroIfFinite + x[j].load() * 0.0; });
  Int otherwise = select(anyLane(zeroIfFinite != 0), b.i32(-1), 0);
  info.storeIf(lane == 0, select(first < order, first + 1, otherwise));
  b.when(first < order, [&] {
    b.forRange(lane.toI64(), x.rows * x.columns, step.toI64(), [&](Int i) {
      x.at(i / x.columns, i % x.columns).store(x.data.getZero() * NAN);
    });
  });
}

} // namespace mlir::kx
