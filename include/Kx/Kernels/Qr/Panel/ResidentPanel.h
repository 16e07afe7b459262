//===- ResidentPanel.h - kx.panel_qr and kx.build_wy on a tile --*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_RESIDENTPANEL_H
#define KX_KERNELS_QR_PANEL_RESIDENTPANEL_H

#include "Kx/Kernels/Layouts/Tile.h"

namespace mlir::kx {

/// The reflectors' products V^H V in shared memory, a by-product of the
/// factorization from which T is built. It has tau on its diagonal, and nothing
/// defined below it.
class Overlaps {
public:
  /// For a layout that has all its columns in each warp.
  Overlaps(const TileLayout &layout, Type element);

  Ptr at(Int row, Int column) const { return data + row * stride + column; }
  /// Whether this thread is in the one warp of its team that uses the matrix.
  Bool isMine() const { return mine; }

private:
  int stride;
  Ptr data;
  Bool mine;
};

/// For each of a thread's columns, tau and a number with the sign of R's
/// diagonal entry. Both are zero beyond the last reflector.
struct TileDiagonal {
  Numbers tau, signs;

  /// In memory, tau is a matrix of one row.
  static TileDiagonal load(const TileLayout &layout, const Matrix &h,
                           const Matrix &tauRow);
  void storeTau(const TileLayout &layout, const Matrix &row) const;
};

/// Turns `tile` into H with `count` reflectors (an i32, the same in all lanes).
/// Fills `overlaps`, if given.
TileDiagonal factorTile(Tile &tile, Int count, const Overlaps *overlaps);

/// Replaces H by V: zeros above the diagonal, and `diagonal` of each column
/// register on it.
void keepReflectors(Tile &tile, function_ref<Number(int column)> diagonal);

/// Stores V and T of a factored tile of `rows` rows. This overwrites the tile.
void storeWy(Tile &tile, Int rows, Int count, const Overlaps &overlaps,
             WyForm form, const Matrix &v, const Matrix &t);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_RESIDENTPANEL_H
