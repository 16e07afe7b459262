//===- Fragments.h - A warp's operands and sums for mma ---------*- C++ -*-===//
//
// An operand has a depth (k) and an outer dimension (m for A, n for B). Which
// register of an instruction holds which element is listed in Hardware/Mma.h.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_LAYOUTS_FRAGMENTS_H
#define KX_KERNELS_LAYOUTS_FRAGMENTS_H

#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// The instruction for one element type. It has 8 columns.
struct MmaShape {
  MmaType type;
  int rows, depth;
  int lhsRegisters, rhsRegisters;

  static MmaShape of(Type element, bool hasWideF64);
};

/// How a tile of A or B lies in shared memory, as it does in global memory.
struct OperandLayout {
  MmaShape shape;
  bool isLhs;
  /// Whether rows run along the outer dimension, one for each k.
  bool hasDepthAsRows;

  /// A tile that `loadFragments` reads without bank conflicts.
  SharedTile makeTile(Ptr data, int outer, int depth) const;

  /// The registers of one instruction after another, for the `extent` outer
  /// indices from `origin` and one instruction's depth from `depth`. `extent`
  /// is a power of two from 16, and divides `origin`.
  Ints loadFragments(const SharedTile &tile, Int origin, int extent,
                     int depth) const;

private:
  bool usesLoadMatrices() const;
};

/// Where a lane's sums lie in a warp's patch that starts at (row, column):
/// register (i, j) is `getDown(i)` and `getRight(j)` from the lane's first.
struct SumLayout {
  SumLayout(Int patchRow, Int patchColumn);

  static int countRows(int patchRows) { return patchRows / 8; }
  static int countColumns(int patchColumns) { return patchColumns / 4; }
  template <typename T>
  static T getDown(T i) {
    return i * 8;
  }
  template <typename T>
  static T getRight(T j) {
    return j / 2 * 8 + j % 2;
  }

  /// A tile whose pairs of sums a warp accesses without bank conflicts.
  static SharedTile makeTile(Ptr data, int rows, int columns) {
    return {data, rows, columns, /*unit=*/8};
  }

  Int row, column;
};

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_FRAGMENTS_H
