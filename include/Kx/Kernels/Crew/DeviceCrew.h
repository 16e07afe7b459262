//===- DeviceCrew.h - A team's threads as a crew ----------------*- C++ -*-===//

#ifndef KX_KERNELS_CREW_DEVICECREW_H
#define KX_KERNELS_CREW_DEVICECREW_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Crew/Crew.h"

namespace mlir::kx {

/// The f64 values of a `GridShare` that a crew takes for each block.
inline constexpr int kCrewPartials = 2;

/// Runs `body` with all threads of `team` as a crew that computes in `type`.
/// The team is a block, or the blocks of a `GridShare`.
void formCrew(const Team &team, Type type,
              function_ref<void(loops::Crew &)> body);

} // namespace mlir::kx

#endif // KX_KERNELS_CREW_DEVICECREW_H
