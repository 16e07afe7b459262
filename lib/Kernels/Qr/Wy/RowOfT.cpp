//===- RowOfT.cpp - A T factor, a row to a lane ---------------------------===//

#include "RowOfT.h"

#include "Kx/Kernels/Hardware/Threads.h"

namespace mlir::kx {

/// By larft's recurrence, in which rows are independent.
Numbers finishRowOfT(Int number, Numbers row, int columns, Int count,
                     function_ref<Ptr(int, int)> locate) {
  for (int k = 0; k < columns; ++k) {
    int first = k - k % 4;
    Numbers products = locate(k, first).loadVector(columns - first);
    Number tau = products[k - first];
    row.resize(columns, tau.constant(0));
    // Until here, row[k] was the sum of T(number, i) v_i^H v_k over i < k.
    row[k] = select(number == k, tau, select(count > k, -tau * row[k], 0));
    for (int j = k + 1; j < columns; ++j)
      row[j] = fma(row[k], products[j - first], row[j]);
  }
  return row;
}

Numbers computeRowOfT(int columns, Int count,
                      function_ref<Ptr(int, int)> locate) {
  return finishRowOfT(getLaneIndex(count.getBuilder()), {}, columns, count,
                      locate);
}

void storeRowOfT(const Matrix &t, Int count, ArrayRef<Number> row) {
  Builder &b = count.getBuilder();
  Int lane = getLaneIndex(b);
  b.when(lane < t.rows, [&] {
    for (int k = 0; k < std::ssize(row); ++k)
      t.at(lane, b.i32(k)).storeIf(count > k, row[k]);
  });
}

} // namespace mlir::kx
