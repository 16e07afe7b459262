//===- Strip.h - A warp's rows of 32 columns of C ---------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_STRIP_H
#define KX_LIB_KERNELS_QR_UPDATE_STRIP_H

#include "SplitBlock.h"

namespace mlir::kx {

/// The transpose of the rows: element (i, j) is in the thread's i-th column of
/// C, and in its j-th row.
class Strip : public FragmentVar {
public:
  /// Loads the first `rows` x 32 of `source`, padded with zeros. `isVector`
  /// says that it and the store's target have rows of whole 16-byte pieces.
  Strip(const Matrix &source, int rows, Bool isVector)
      : Strip(source, rows, isVector, rows, isVector.getBuilder().i32(0)) {}
  /// The same for rows that come in bands of `band`, which start `step` apart.
  Strip(const Matrix &source, int rows, Bool isVector, int band, Int step);
  void store(const Matrix &target);

  /// Where an element lies in the source.
  Int getSourceColumn(int i) const;
  Int getSourceRow(int j) const;

private:
  /// Takes elements that are neighbours in memory, and whether they exist.
  using Visit = function_ref<void(ArrayRef<Var<Number> *>, Ptr, Bool)>;
  void forEachRun(const Matrix &matrix, int across, int down, Visit visit);
  void forEachRun(const Matrix &matrix, Visit visit);

  SumLayout layout;
  Bool isVector;
  /// The thread's rows in a band.
  int inBand;
  Int step;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_STRIP_H
