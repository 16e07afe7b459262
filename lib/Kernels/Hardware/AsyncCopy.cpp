//===- AsyncCopy.cpp - cp.async, from global to shared memory -------------===//

#include "Kx/Kernels/Hardware/AsyncCopy.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kx {

void copyAsync(Ptr shared, Ptr global, int bytes) {
  copyAsync(shared, global, bytes, Int());
}

void copyAsync(Ptr shared, Ptr global, int bytes, Int validBytes) {
  // Only the widest copy can bypass L1.
  auto cache = bytes == 16 ? NVVM::LoadCacheModifierKind::CG
                           : NVVM::LoadCacheModifierKind::CA;
  NVVM::CpAsyncOp::create(shared.getBuilder(), shared.getValue(),
                          global.getValue(), bytes, cache,
                          validBytes.getValue());
}

void prefetch(Ptr global, Int bytes) {
  NVVM::CpAsyncBulkPrefetchOp::create(global.getBuilder(), global.getValue(),
                                      bytes.getValue(), Value());
}

void commitCopies(Builder &b) { NVVM::CpAsyncCommitGroupOp::create(b); }

void waitForCopies(Builder &b, int pending) {
  NVVM::CpAsyncWaitGroupOp::create(b, pending);
}

} // namespace mlir::kx
