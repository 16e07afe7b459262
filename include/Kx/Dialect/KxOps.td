//===- KxOps.td - Every op of the kx dialect ---------------*- tablegen -*-===//

#ifndef KX_DIALECT_KXOPS_TD
#define KX_DIALECT_KXOPS_TD

include "Kx/Dialect/KxPublicOps.td"
include "Kx/Dialect/KxSolverOps.td"
include "Kx/Dialect/KxSpectralOps.td"
include "Kx/Dialect/KxRegroupOp.td"
include "Kx/Dialect/KxGuestOps.td"
include "Kx/Dialect/KxStageOps.td"
include "Kx/Dialect/KxSpectralStageOps.td"
include "Kx/Dialect/KxHostOps.td"
include "Kx/Dialect/KxDeviceOps.td"

#endif // KX_DIALECT_KXOPS_TD
