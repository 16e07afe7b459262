//===- KxDialect.cpp - Registration of the kx dialect ---------------------===//

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::kx;

#include "Kx/Dialect/KxDialect.cpp.inc"

#define GET_OP_CLASSES
#include "Kx/Dialect/KxOps.cpp.inc"

void KxDialect::initialize() {
  registerAttributes();
  addOperations<
#define GET_OP_LIST
#include "Kx/Dialect/KxOps.cpp.inc"
      >();
}
