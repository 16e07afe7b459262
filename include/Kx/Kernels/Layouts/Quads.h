//===- Quads.h - A thread's runs of four entries ----------------*- C++ -*-===//

#ifndef KX_KERNELS_LAYOUTS_QUADS_H
#define KX_KERNELS_LAYOUTS_QUADS_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// Where four adjacent entries start, relative to a thread's first.
struct Quad {
  int row, column;
};

/// Moves quads of f32 between registers and global memory. Entries beyond the
/// matrix load as zeros, and are not stored.
class QuadAccess {
public:
  /// `isVector` says that quads are aligned, and whole if they exist.
  explicit QuadAccess(Bool isVector) : isVector(isVector) {}

  /// `mine` starts at the thread's first entry. Values are quad after quad.
  Reals load(const Matrix &mine, ArrayRef<Quad> quads) const;
  void store(const Matrix &mine, ArrayRef<Quad> quads,
             ArrayRef<Real> values) const;

private:
  void
  forEachAccess(const Matrix &mine, ArrayRef<Quad> quads,
                function_ref<void(Ptr, int first, int count)> access) const;

  Bool isVector;
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_QUADS_H
