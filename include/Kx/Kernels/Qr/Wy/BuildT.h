//===- BuildT.h - The T factor from V^H V, in one block ---------*- C++ -*-===//

#ifndef KX_KERNELS_QR_WY_BUILDT_H
#define KX_KERNELS_QR_WY_BUILDT_H

#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

inline constexpr int kBuildTThreads = 256;

/// `kx.build_t` on one matrix, by a team of `kBuildTThreads`.
void emitBuildT(const Team &team, const Matrix &tau, const Matrix &t);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_WY_BUILDT_H
