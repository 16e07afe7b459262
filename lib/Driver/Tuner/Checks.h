//===- Checks.h - Whether a candidate's result is right ---------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_TUNER_CHECKS_H
#define KX_LIB_DRIVER_TUNER_CHECKS_H

#include "Kx/Dialect/Kx.h"
#include "Tuner/Arrays.h"

namespace mlir::kx::tuner {

/// Says whether the operands' outputs, as they then are, hold the op's result.
/// Every entry must be finite, and a sample of them accurate.
using Check = std::function<bool()>;

FailureOr<Check> makeCheck(MatmulOp op, Operands &operands);
FailureOr<Check> makeCheck(QrOp op, Operands &operands);

} // namespace mlir::kx::tuner

#endif // KX_LIB_DRIVER_TUNER_CHECKS_H
