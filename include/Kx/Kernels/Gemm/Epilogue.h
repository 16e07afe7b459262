//===- Epilogue.h - From a product's sums to elements of D ------*- C++ -*-===//

#ifndef KX_KERNELS_GEMM_EPILOGUE_H
#define KX_KERNELS_GEMM_EPILOGUE_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// An operand with an element for each of D, or one that is repeated.
struct Broadcast {
  Batch batch;
  bool hasRows = true, hasColumns = true;
};

/// What becomes of the sums: D = epilogue(alpha sums + beta C, extras).
struct GemmOutput {
  std::optional<Batch> c;
  Batch d;
  Type sumType;
  /// Of that precision. Without C there is no `beta`.
  Number alpha, beta;
  /// The op's region, or null.
  Region *epilogue = nullptr;
  SmallVector<Broadcast> extras;
  Selection selection;
};

/// Some of a thread's elements of D, which may lie beyond its edges: `rows`
/// rows, 8 apart, each with `pairs` pairs of neighbours, `pairStep` apart.
struct Patch {
  /// The first element. Its column is even.
  Int matrix, row, column;
  int rows, pairs, pairStep = 8;
};

class Epilogue {
public:
  /// Starts the loads, and does not wait for them. `staged` may point to C or
  /// to an extra of D's shape, which the caller then loads.
  Epilogue(const GemmOutput &output, const Patch &patch,
           const Batch *staged = nullptr);

  /// Takes the patch's sums and staged elements row by row. The results are not
  /// yet rounded.
  Numbers apply(ArrayRef<Number> sums, ArrayRef<Number> staged = {}) const;

private:
  /// What was loaded, with each pair of 16-bit elements still in one word.
  /// There are none for what is staged.
  struct Loaded {
    Broadcast source;
    Numbers words;
  };

  Loaded load(const Broadcast &source, Bool isNeeded) const;
  Number get(const Loaded &loaded, ArrayRef<Number> staged, int row,
             int column) const;

  const GemmOutput *output;
  Patch patch;
  std::optional<Loaded> c;
  SmallVector<Loaded, 2> extras;
};

/// Finishes and stores an even number of neighbouring `sums` in a row of D,
/// from an even column on.
void storeRun(const GemmOutput &output, Int matrix, Int row, Int column,
              ArrayRef<Number> sums);

} // namespace mlir::kx

#endif // KX_KERNELS_GEMM_EPILOGUE_H
