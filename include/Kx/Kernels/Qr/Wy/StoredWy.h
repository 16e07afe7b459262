//===- StoredWy.h - V and T of a panel in memory ----------------*- C++ -*-===//

#ifndef KX_KERNELS_QR_WY_STOREDWY_H
#define KX_KERNELS_QR_WY_STOREDWY_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Collectives/Team.h"
#include "Kx/Kernels/Layouts/Matrix.h"

namespace mlir::kx {

inline constexpr int kStoredWyMaxWarps = 8;
/// The length of the one sum that the blocks of a `GridShare` take.
inline constexpr int kStoredWySums = 1024;

/// Builds the block of the first 32 columns of `h`. `v` and `t` start with that
/// block. Unless it `weighsRows`, small entries may lose digits.
void buildStoredWy(const Team &team, WyForm form, const Matrix &h,
                   const Matrix &tau, const Matrix &v, const Matrix &t,
                   bool weighsRows = true);

} // namespace mlir::kx

#endif // KX_KERNELS_QR_WY_STOREDWY_H
