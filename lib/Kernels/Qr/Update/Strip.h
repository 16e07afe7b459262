//===- Strip.h - A warp's rows of 32 columns of C ---------------*- C++ -*-===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_STRIP_H
#define KX_LIB_KERNELS_QR_UPDATE_STRIP_H

#include "SplitBlock.h"

namespace mlir::kx {

/// The transpose of the rows: element (i, j) is in the thread's i-th column of
/// C, and in its j-th row.
class Strip : public FragmentVar {
public:
  /// Whether both have rows of whole 16-byte pieces.
  static Bool takesVectors(const Matrix &source, const Matrix &target);

  /// Loads the first `rows` x 32 of `source`, padded with zeros. `isVector` is
  /// what `takesVectors` says of it and of the store's target.
  Strip(const Matrix &source, int rows, Bool isVector);
  void store(const Matrix &target);

  /// Where an element lies in the source.
  Int getSourceColumn(int i) const;
  Int getSourceRow(int j) const { return layout.getColumn(j); }

private:
  /// Takes elements that are neighbours in memory, and whether they exist.
  using Visit = function_ref<void(ArrayRef<Var<Number> *>, Ptr, Bool)>;
  void forEachRun(const Matrix &matrix, int across, int down, Visit visit);
  void forEachRun(const Matrix &matrix, Visit visit);

  SumLayout layout;
  Bool isVector;
  /// The elements in 16 bytes.
  int vector;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_STRIP_H
