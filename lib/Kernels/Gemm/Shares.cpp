//===- Shares.cpp - A block's share of a product, in either GEMM ----------===//

#include "Shares.h"

#include "Kx/Dialect/Elements.h"

namespace mlir::kx {

/// A sum in f64 has the loads of this many terms in flight.
static constexpr int kTermsAtOnce = 8;

ShareOrder::ShareOrder(const Batch &d, const std::optional<GemmSplit> &split,
                       int tileRows, int tileColumns, int bandRows)
    : tileRows(tileRows), tileColumns(tileColumns), bandRows(bandRows) {
  matrices = d.size.toI32();
  ranges = split ? split->count.toI32() : matrices.constant(1);
  rows = ceilDiv(d.first.rows, tileRows).toI32();
  columns = ceilDiv(d.first.columns, tileColumns).toI32();
}

Share ShareOrder::operator[](Int index) const {
  Int tile = index % (rows * columns), product = index / (rows * columns);
  Int bandTiles = min(rows, bandRows) * columns;
  Int top = tile / bandTiles * bandRows, inBand = tile % bandTiles;
  Int height = min(rows - top, bandRows);
  return {product / ranges, product % ranges,
          (top + inBand % height).toI64() * tileRows,
          (inBand / height).toI64() * tileColumns};
}

std::pair<Int, Int> getDepthRange(const GemmOperands &operands,
                                  const Share &share, int tileDepth) {
  Int depth = operands.getDepth();
  if (!operands.split)
    return {depth.constant(0), depth};
  Int most = operands.split->tiles * tileDepth, start = share.range * most;
  return {start, min(depth - start, most)};
}

static Number sumInF64(const GemmOperands &operands, const Share &element,
                       int tileDepth) {
  Builder &b = element.row.getBuilder();
  Type wide = getWideType(operands.output.sumType);
  auto [start, depth] = getDepthRange(operands, element, tileDepth);
  Int end = start + depth;
  Var<Number> sum = b.real(wide, 0);
  Var<Int> k = start;
  b.doWhile([&] {
    Numbers left, right;
    for (int i = 0; i < kTermsAtOnce; ++i) {
      Int at = min(k + i, end - 1);
      left.push_back(operands.loadLeft(element.matrix, element.row, at));
      right.push_back(operands.loadRight(element.matrix, at, element.column));
    }
    for (int i = 0; i < kTermsAtOnce; ++i)
      sum = select(k + i < end, fma(left[i].to(wide), right[i].to(wide), sum),
                   sum);
    k = k + kTermsAtOnce;
    return (k < end) & (sum == sum);
  });
  return sum.to(operands.output.sumType);
}

void redoNonFinite(FragmentVar &sums, const GemmOperands &operands,
                   const Share &lane, int tileDepth) {
  Builder &b = lane.row.getBuilder();
  int columns = sums.getColumns(), count = sums.getRows() * columns;
  auto get = [&](int i) -> Var<Number> & {
    return sums(i / columns, i % columns);
  };
  Number zeroIfFinite = b.f32(0);
  for (int i = 0; i < count; ++i)
    zeroIfFinite = fma(get(i), b.f32(0), zeroIfFinite);

  b.when(zeroIfFinite != 0, [&] {
    const Matrix &d = operands.output.d.first;
    b.forRange(b.i32(count), [&](Int index) {
      // Registers have no run-time index, so they rotate past the first.
      Var<Number> sum = get(0);
      Share element = lane;
      element.row = lane.row + SumLayout::getDown(index / columns);
      element.column = lane.column + SumLayout::getRight(index % columns);
      b.when((sum * 0.0 != 0) & (element.row < d.rows) &
                 (element.column < d.columns),
             [&] { sum = sumInF64(operands, element, tileDepth); });
      for (int i = 1; i < count; ++i)
        get(i - 1) = get(i);
      get(count - 1) = sum;
    });
  });
}

void writePartial(const FragmentVar &sums, const GemmOperands &operands,
                  const Share &lane) {
  Builder &b = lane.row.getBuilder();
  Matrix partial =
      operands.split
          ->partials[lane.range * operands.output.d.size + lane.matrix]
          .from(lane.row, lane.column);
  for (int i = 0; i < sums.getRows(); ++i) {
    Ptr row = partial.getRow(b.i32(SumLayout::getDown(i)));
    for (int j = 0; j < sums.getColumns(); j += 2)
      (row + SumLayout::getRight(j)).storeVector({sums(i, j), sums(i, j + 1)});
  }
}

} // namespace mlir::kx
