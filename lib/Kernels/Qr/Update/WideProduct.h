//===- WideProduct.h - Products with V and T in f32's range -----*- C++ -*-===//
//
// These are `SplitBlock::multiply` on TF32, for narrow and wide rows alike.
// They are slower. The whole warp calls them.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_KERNELS_QR_UPDATE_WIDEPRODUCT_H
#define KX_LIB_KERNELS_QR_UPDATE_WIDEPRODUCT_H

#include "SplitBlock.h"

namespace mlir::kx {

/// The lane's index, in a form that keeps a rare path's addresses out of the
/// registers of a common one.
Int pinLane(Builder &b);

/// `left` times `block`, or times its transpose.
Fragment multiplyWide(const Fragment &left, const SplitBlock &block,
                      bool transpose, Int lane);
Fragment multiplyWide(const Fragment &left, const SplitBlock &block,
                      bool transpose);

} // namespace mlir::kx

#endif // KX_LIB_KERNELS_QR_UPDATE_WIDEPRODUCT_H
