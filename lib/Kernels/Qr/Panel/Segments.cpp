//===- Segments.cpp - A tile's columns, in runs that are one loop ---------===//

#include "Segments.h"

namespace mlir::kx {

SmallVector<Segment> getSegments(const TileLayout &layout) {
  // Short segments skip more finished rows, and long ones make less code.
  int length = layout.shape.getMaxColumns() > 64 ? 16 : 8;
  int rowStep = layout.getRowStep(), columnStep = layout.getColumnStep();
  int most =
      std::min(layout.shape.getMaxColumns(), layout.shape.getRowsPerWarp());
  SmallVector<Segment> segments;
  for (int begin = 0; begin < most; begin = segments.back().end) {
    int column = begin / columnStep;
    int end = std::min(
        {(begin / length + 1) * length, (column + 1) * columnStep, most});
    segments.push_back({begin, end, column, begin / rowStep,
                        (end - 1) / rowStep,
                        layout.splitsRows() ? 0 : begin / rowStep});
  }
  return segments;
}

/// A few chains side by side, to hide the latency of each.
Number dot(ArrayRef<Number> lhs, ArrayRef<Number> rhs) {
  size_t chains = lhs.size() > 8 ? 2 : 1;
  Numbers sums;
  for (size_t i = 0; i < lhs.size(); ++i) {
    if (i < chains)
      sums.push_back(conj(lhs[i]) * rhs[i]);
    else
      sums[i % chains] = fma(conj(lhs[i]), rhs[i], sums[i % chains]);
  }
  return sum(sums);
}

} // namespace mlir::kx
