//===- ThreadGemm.cpp - Products too small for the tensor cores -----------===//

#include "Kx/Kernels/Gemm/Gemm.h"

namespace mlir::kx {

/// Beyond the edges, the last column and the last term are read again.
static Reals multiplyRun(ThreadGemmAttr schedule, const Matrix &lhs,
                         const Matrix &rhs, Int row, Int first, Type type) {
  Builder &b = row.getBuilder();
  int width = schedule.getColumns(), depth = schedule.getDepth();
  Registers<Real> sums(width, 1, b.real(type, 0));
  b.forRange(b.i64(0), rhs.rows, b.i64(depth), [&](Int start) {
    Reals left, right;
    for (int t = 0; t < depth; ++t) {
      Int k = min(start + t, rhs.rows - 1);
      left.push_back(lhs.at(row, k).load().to(type));
      for (int j = 0; j < width; ++j)
        right.push_back(
            rhs.at(k, min(first + j, rhs.columns - 1)).load().to(type));
    }
    for (int t = 0; t < depth; ++t)
      b.when(start + t < rhs.rows, [&] {
        for (int j = 0; j < width; ++j)
          sums(j) = fma(left[t], right[t * width + j], sums(j));
      });
  });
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
  b.when(matrix < output.d.size, [&] {
    Matrix lhs = operands.lhs[matrix], rhs = operands.rhs[matrix];
    storeRun(output, matrix, row, column,
             multiplyRun(schedule, operands.transposeA ? lhs.transposed() : lhs,
                         operands.transposeB ? rhs.transposed() : rhs, row,
                         column, output.alpha.getType()));
  });
}

} // namespace mlir::kx
