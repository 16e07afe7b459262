//===- Jobs.h - What a crew does for each op --------------------*- C++ -*-===//

#ifndef KX_KERNELS_CREW_JOBS_H
#define KX_KERNELS_CREW_JOBS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx::loops {

/// One problem of an op's batch, as the host sees it.
struct Job {
  /// The room that a crew needs for it, a multiple of 16.
  Int bytes;
  /// The warps that it could keep busy, and the blocks.
  Int warps, blocks;
  /// The problems that each matrix consists of.
  Int pieces = bytes.constant(1);
  /// The room at any sizes that the op allows, or else `bytes`.
  Int mostBytes = bytes;

  static Job of(Builder &b, CrewOpInterface op);
  /// Of a block.
  Int countWarps(CrewAttr schedule) const {
    return max(min(warps, schedule.getWarps()), 1);
  }
};

void runJob(Crew &crew, CrewMemory &memory, CrewOpInterface op);

} // namespace mlir::kx::loops

#endif // KX_KERNELS_CREW_JOBS_H
