//===- PlanCrews.h - Schedules for pivoting, eigh and svd -------*- C++ -*-===//

#ifndef KX_PLANNING_PLANCREWS_H
#define KX_PLANNING_PLANCREWS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Planning/Chip.h"

namespace mlir::kx {

/// Whether matrices of these sizes are too tall for a `#kx.column_tile`, and
/// gain from being factored without pivots first.
bool pivotsThroughR(SizeRange rows, SizeRange columns, Type element);

/// The op's own schedules, or else the planner's. The last always applies.
ArrayAttr planCrews(CrewOpInterface op, const Chip &chip);

/// It applies to every size.
SharedColumnsAttr planCondensing(MLIRContext *context, const Chip &chip);

} // namespace mlir::kx

#endif // KX_PLANNING_PLANCREWS_H
