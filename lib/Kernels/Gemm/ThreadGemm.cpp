//===- ThreadGemm.cpp - Products too small for the tensor cores -----------===//

#include "Kx/Kernels/Gemm/Gemm.h"

namespace mlir::kx {

static constexpr int kVector = 4;

/// Beyond the edges, the last column and the last term are read again. Aligned
/// rows of real numbers are read in vectors.
static Numbers multiplyRun(ThreadGemmAttr schedule,
                           const GemmOperands &operands, Int matrix, Int row,
                           Int first) {
  Builder &b = row.getBuilder();
  Type type = operands.output.sumType;
  Int terms = operands.getDepth();
  int width = schedule.getColumns(), depth = schedule.getDepth();
  Registers<Number> sums(width, 1, b.real(type, 0));
  Matrix lhs = operands.lhs[matrix], rhs = operands.rhs[matrix];
  auto addTerms = [&](Int start, bool byVectors) {
    Numbers left, right;
    for (int t = 0; t < depth; ++t) {
      Int k = min(start + t, terms - 1);
      if (byVectors) {
        if (t % kVector == 0)
          left.append((lhs.getRow(row) + min(start + t, terms - kVector))
                          .loadVector(kVector));
        right.append((rhs.getRow(k) + first).loadVector(width));
        continue;
      }
      left.push_back(operands.loadLeft(matrix, row, k).to(type));
      for (int j = 0; j < width; ++j)
        right.push_back(
            operands
                .loadRight(matrix, k,
                           min(first + j, operands.output.d.first.columns - 1))
                .to(type));
    }
    for (int t = 0; t < depth; ++t)
      b.when(start + t < terms, [&] {
        for (int j = 0; j < width; ++j)
          sums(j) = fma(left[t], right[t * width + j], sums(j));
      });
  };
  auto addAll = [&](bool byVectors) {
    b.forRange(b.i64(0), terms, b.i64(depth),
               [&](Int start) { addTerms(start, byVectors); });
  };
  bool hasVectors = !operands.transposeA && !operands.transposeB &&
                    lhs.getElementType() == type &&
                    rhs.getElementType() == type && !isComplex(type) &&
                    width % kVector == 0 && depth % kVector == 0;
  b.when(
      b.boolean(hasVectors) & lhs.hasRowsAlignedTo(16) &
          rhs.hasRowsAlignedTo(16) & (terms % kVector == 0) &
          (rhs.columns % width == 0),
      [&] { addAll(true); }, [&] { addAll(false); });
  return sums.read();
}

void emitThreadGemm(Builder &b, ThreadGemmAttr schedule,
                    const GemmOperands &operands) {
  const GemmOutput &output = operands.output;
  Int rows = output.d.first.rows;
  Int runs = ceilDiv(output.d.first.columns, schedule.getColumns());
  Int item = getBlockIndex(b).toI64() * kThreadGemmThreads + getThreadIndex(b);
  Int line = item / runs, matrix = line / rows;
  Int row = line - matrix * rows;
  Int column = (item - line * runs) * schedule.getColumns();
  b.when((matrix < output.d.size) & output.selection.contains(matrix), [&] {
    storeRun(output, matrix, row, column,
             multiplyRun(schedule, operands, matrix, row, column));
  });
}

} // namespace mlir::kx
