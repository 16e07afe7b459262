//===- Expansions.h - The ops that are written as other ops -----*- C++ -*-===//
//
// Each op with an overload here gets upstream's AggregatedOpInterface. An
// overload emits ops that do the work of its own, which is on normalized
// memrefs, or returns false if this one is to stay.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_TRANSFORMS_EXPAND_EXPANSIONS_H
#define KX_LIB_TRANSFORMS_EXPAND_EXPANSIONS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/Builder.h"

namespace mlir::kx {

bool expand(Builder &b, ApplyQOp op);
bool expand(Builder &b, EighOp op);
bool expand(Builder &b, EigvalshOp op);
bool expand(Builder &b, LstsqOp op);
bool expand(Builder &b, MaskOp op);
bool expand(Builder &b, MaskedLstsqOp op);
bool expand(Builder &b, PivotedQrOp op);
bool expand(Builder &b, QrGradientOp op);
bool expand(Builder &b, SvdOp op);
bool expand(Builder &b, SvdvalsOp op);

bool expand(Builder &b, ApplyWyOp op);
bool expand(Builder &b, BuildWyOp op);
bool expand(Builder &b, CondenseOp op);
bool expand(Builder &b, DiagonalizeOp op);
bool expand(Builder &b, ExpandWyOp op);

} // namespace mlir::kx

#endif // KX_LIB_TRANSFORMS_EXPAND_EXPANSIONS_H
