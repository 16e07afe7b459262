//===- GramPanel.h - kx.panel_qr through the Gram matrix --------*- C++ -*-===//

#ifndef KX_KERNELS_QR_PANEL_GRAMPANEL_H
#define KX_KERNELS_QR_PANEL_GRAMPANEL_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

struct GramOptions {
  /// How many runs of 32 rows a warp keeps in shared memory, and whether it
  /// never has more.
  int runs = 1;
  bool holdsAll = false;
  bool hasWideMma = false;
  /// Whether to join the dependent launch, after the set-up.
  bool joinsLaunch = false;
};

/// The runs of `element` that a block with so much shared memory has room for.
int countGramRuns(Type element, int sharedBytes);

/// The length of the one sum that the team takes.
inline constexpr int kGramSums = 768;

struct WyTarget {
  WyForm form;
  Matrix v, t;
};

struct PanelOperands {
  Matrix a, h, tau;
  /// V and T, if they are wanted.
  std::optional<WyTarget> wy = std::nullopt;
};

/// Factors a panel of up to 32 columns and returns true, or writes nothing
/// and returns false. All threads of the team get the same answer.
Bool tryGramPanel(const Team &team, const GramOptions &options,
                  const PanelOperands &operands);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_PANEL_GRAMPANEL_H
