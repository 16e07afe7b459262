//===- GramStages.h - The try at a wide panel -------------------*- C++ -*-===//

#ifndef KX_LIB_TRANSFORMS_TILE_GRAMSTAGES_H
#define KX_LIB_TRANSFORMS_TILE_GRAMSTAGES_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

/// What the Gram matrix of `a` is to give: H and tau, or without tau R and any
/// Q.
struct GramTargets {
  Value h, tau, r, q;
  bool positive = false;
};

/// Emits the stages that factor `a`, which is not wide, through its Gram
/// matrix. Then emits `fallBack`, for only the matrices that fail. If `around`
/// is given, it places the stage that takes only one block for each matrix.
void tryGram(Builder &b, WideGramAttr schedule, Value a,
             const GramTargets &targets, function_ref<void()> fallBack,
             function_ref<void(function_ref<void()>)> around = nullptr);

/// The temporaries of that, for each matrix of `n` columns that is taken in
/// panels of the `schedule`. Without one, 0.
Int countGramBytes(WideGramAttr schedule, Type element, Int n);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_TILE_GRAMSTAGES_H
