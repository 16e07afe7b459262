//===- ResidentQ.h - R and Q of an H in registers ---------------*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_RESIDENTQ_H
#define KX_KERNELS_QR_PANEL_RESIDENTQ_H

#include "Kx/Kernels/Qr/Panel/ResidentPanel.h"

namespace mlir::kx {

/// The stages that read a factored tile. They are called in this order, and
/// each at most once.
class TileFactors {
public:
  /// `count` is the number of reflectors, as an i32.
  TileFactors(Tile &tile, const TileDiagonal &diagonal, Int count);

  void storeR(const Matrix &r, bool positive);
  /// Takes one column register of C in each of `turns` turns.
  void applyQ(const Matrix &c, const Matrix &d, bool transpose, Int turns);
  void formQ(const Matrix &q, bool positive);

private:
  /// Makes one number for each column known to the whole team.
  Ptr publish(ArrayRef<Number> values) const;
  void turnIntoV();

  Tile &tile;
  const TileLayout &layout;
  Builder &b;
  TileDiagonal diagonal;
  Int count;
  /// Shared memory, from the time that the tile holds V.
  std::optional<Ptr> taus;
};

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_RESIDENTQ_H
