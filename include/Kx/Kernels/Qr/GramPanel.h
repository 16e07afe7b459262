//===- GramPanel.h - kx.panel_qr through the Gram matrix --------*- C++ -*-===//

#ifndef KX_KERNELS_QR_GRAMPANEL_H
#define KX_KERNELS_QR_GRAMPANEL_H

#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

/// The blocks that share a panel: a cluster, or some that add by other means.
struct GramTeam {
  Int rank, blocks;
  int maxCluster = 1;
  /// Sums so many f64 values in shared memory over the blocks, in place. It is
  /// called between block barriers.
  function_ref<void(Ptr, int)> sumAcrossBlocks = nullptr;
  /// How many slabs of 32 rows a warp keeps in shared memory.
  int slabs = 1;
  bool hasWideMma = false;
  /// Whether to join the dependent launch, after the set-up.
  bool joinsLaunch = false;

  /// The count that `sumAcrossBlocks` is given.
  static int getSums();
};

struct PanelOperands {
  Matrix a, h;
  Ptr tau;
  /// The split V and T, if they are wanted.
  std::optional<std::pair<Ptr, Ptr>> wy;
};

/// Factors an f32 panel of up to 32 columns and returns true, or writes nothing
/// and returns false. All threads of the team get the same answer.
Bool tryGramPanel(const GramTeam &team, const PanelOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_GRAMPANEL_H
