//===- Strip.h - A warp's rows of 32 columns of C ---------------*- C++ -*-===//

#ifndef KX_KERNELS_QR_STRIP_H
#define KX_KERNELS_QR_STRIP_H

#include "SplitBlock.h"

namespace mlir::kx {

/// The transpose of the rows, as two slabs for each chunk of 32 of them. As a
/// register array, it is the thread's rows by its four columns.
class Strip : public Registers<Real> {
public:
  static constexpr int kSlabs = 2;
  static constexpr int kChunkRows = 32;

  /// Loads the first `rows` x 32 of `source`, padded with zeros. `isVector`
  /// says that it and the store's target can be accessed 16 bytes at a time.
  Strip(const Matrix &source, int rows, Bool isVector);
  void store(const Matrix &target) const;

  /// Where register (r, c) lies in the source.
  Int getRow(int r) const;
  Int getColumn(int c) const;

  int getChunks() const { return getRows() / 8; }
  Slab getSlab(int chunk, int slab);
  /// Element `i` of a slab.
  Var<Real> &at(int chunk, int slab, int i) {
    return (*this)(8 * chunk + i / 4 * 2 + i % 2, 2 * slab + i / 2 % 2);
  }

private:
  void forEachRow(const Matrix &matrix, int columnsPerLane,
                  function_ref<void(int, Ptr, Bool, Int)> visit) const;

  Bool isVector;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_STRIP_H
