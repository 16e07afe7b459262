//===- Segments.h - A tile's columns, in runs of one loop -------*- C++ -*-===//
//
// Registers cannot be indexed at run time. Within a segment, column j is in one
// known register and row j in one of a few.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_QR_PANEL_SEGMENTS_H
#define KX_LIB_KERNELS_QR_PANEL_SEGMENTS_H

#include "Kx/Kernels/Layouts/Tile.h"

namespace mlir::kx {

struct Segment {
  int begin, end;
  /// The register of the segment's columns.
  int column;
  /// The registers that may hold its diagonal, inclusive.
  int firstDiagonal, lastDiagonal;
  /// The first register whose rows its reflectors may change.
  int firstRow;
};

/// From left to right, for all the reflectors that a tile can have.
SmallVector<Segment> getSegments(const TileLayout &layout);

/// A thread's part of lhs^H rhs, for two columns.
Number dot(ArrayRef<Number> lhs, ArrayRef<Number> rhs);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_PANEL_SEGMENTS_H
