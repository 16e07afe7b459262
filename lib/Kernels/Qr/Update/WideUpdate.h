//===- WideUpdate.h - The fused update on rows of any weight ----*- C++ -*-===//
//
// The two f16 parts of an entry have a fixed last place, some 2^-35 of its
// column's largest entry. A row that is far lighter than others would lose its
// digits there. So a block of threads that finds one, in C or as a wide row of
// V, takes its products in TF32, which has f32's range.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_WIDEUPDATE_H
#define KX_LIB_KERNELS_QR_UPDATE_WIDEUPDATE_H

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"
#include "SplitBlock.h"

namespace mlir::kx {

/// A warp's part of a strip consists of bands of 32 rows.
struct Bands {
  /// A band's rows of the current block of V, and whether that acts on it.
  std::function<SplitBlock(Int band)> getV;
  std::function<Bool(Int band)> isReflected;
};

/// Serves one strip, whose columns have been scaled. Those that C lacks are
/// zero or NaN.
class WideUpdate {
public:
  WideUpdate(FragmentVar &strip, Bands bands, const StripOperands &operands);

  /// Whether the current block needs f32's range. The threads' `marks` cover
  /// the rows of V. It is a barrier of the team.
  Bool isNeeded(const Team &team, Int marks);

  /// The warp's part of W = C V, times `kSplitScale`.
  Fragment project() const;
  /// C = C - Y V^T.
  void subtract(const Fragment &y) const;

private:
  Bool findLightRow() const;
  void forEachBand(function_ref<void(Int)> body) const;

  Builder &b;
  FragmentVar &strip;
  Bands bands;
  bool weighsRows;
  /// `kWideMark` once C may have a light row. As one more predicate, it would
  /// make ptxas spill the others.
  Var<Int> ownMark;
};

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_WIDEUPDATE_H
