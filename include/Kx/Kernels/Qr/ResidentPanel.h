//===- ResidentPanel.h - kx.panel_qr and kx.build_wy on a tile --*- C++ -*-===//

#ifndef KX_KERNELS_QR_RESIDENTPANEL_H
#define KX_KERNELS_QR_RESIDENTPANEL_H

#include "Kx/Kernels/Layouts/Tile.h"

namespace mlir::kx {

/// V^T V in shared memory, a by-product of the factorization from which T is
/// built. It has tau on its diagonal, and nothing defined below it.
class Gram {
public:
  /// For a layout that has all its columns in each warp.
  Gram(const TileLayout &layout, Type element);

  Ptr at(Int row, Int column) const { return data + row * stride + column; }
  /// Whether this thread is in the one warp of its team that uses the matrix.
  Bool isMine() const { return mine; }

private:
  int stride;
  Ptr data;
  Bool mine;
};

/// Turns `tile` into H with `count` reflectors (an i32, the same in all lanes),
/// and stores their factors in the one row of `tau`. Fills `gram`, if given.
void factorTile(Tile &tile, Int count, const Matrix &tau, const Gram *gram);

/// Stores V and T of a factored tile of `rows` rows, in the form that their
/// type names. This overwrites the tile.
void storeWy(Tile &tile, Int rows, Int count, const Gram &gram, const Matrix &v,
             const Matrix &t);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_RESIDENTPANEL_H
