//===- HeavyRows.h - Rows that outweigh most others -------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_CREW_HEAVYROWS_H
#define KX_LIB_KERNELS_CREW_HEAVYROWS_H

#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

struct HeavyRows {
  /// Whether the matrix has any.
  Bool exist;
  /// The matrix with those rows scaled down to the median row.
  Matrix lightened;

  /// `weights` is room for a real number for each row, which the result reads.
  static HeavyRows find(Crew &crew, const Matrix &a, const Vector &weights);
};

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_CREW_HEAVYROWS_H
