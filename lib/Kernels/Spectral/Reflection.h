//===- Reflection.h - A reflector of a scaled matrix ------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_SPECTRAL_REFLECTION_H
#define KX_LIB_KERNELS_SPECTRAL_REFLECTION_H

#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// The reflector I - tau v v^H, whose conjugate transpose maps a vector to
/// (beta, 0 ...). Both have f64's precision.
struct Reflection {
  Number beta, tau;
};

/// Finds the reflector of the `entries` in `rows`, and writes its `v`, with the
/// leading 1. `keep` is given the rest of v. If there are no rows, beta and tau
/// are 0, and the entry before them is evaluated and ignored. A `sync` is due
/// before v is read.
///
/// The sums are in f64, and the matrix has been scaled to entries near 1. So
/// nothing overflows, and a vector whose squares underflow is negligible.
Reflection findReflection(Crew &crew, Range rows, Crew::Entries entries,
                          const Vector &v,
                          function_ref<void(Int, Number)> keep);

} // namespace mlir::kx::loops

#endif // KX_LIB_KERNELS_SPECTRAL_REFLECTION_H
