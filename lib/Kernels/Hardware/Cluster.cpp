//===- Cluster.cpp - Hopper's clusters and mbarriers ----------------------===//

#include "Kx/Kernels/Hardware/Cluster.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kx {

Int getClusterRank(Builder &b) {
  return {b, NVVM::ClusterId::create(b, b.getI32Type())};
}

Int getClusterSize(Builder &b) {
  return {b, NVVM::ClusterDim::create(b, b.getI32Type())};
}

void arriveCluster(Builder &b) { NVVM::ClusterArriveOp::create(b, UnitAttr()); }

void waitCluster(Builder &b) { NVVM::ClusterWaitOp::create(b, UnitAttr()); }

Ptr mapToBlock(Ptr shared, Int rank) {
  Builder &b = shared.getBuilder();
  auto type = LLVM::LLVMPointerType::get(
      b.getContext(),
      static_cast<unsigned>(NVVM::NVVMMemorySpace::SharedCluster));
  return {b, NVVM::MapaOp::create(b, type, shared.getValue(), rank.getValue()),
          shared.getElementType()};
}

void Mailbox::initialize() const {
  Builder &b = barrier.getBuilder();
  NVVM::MBarrierInitOp::create(b, barrier.getValue(), b.i32(1).getValue(),
                               Value());
  NVVM::FenceMbarrierInitOp::create(b);
}

void Mailbox::expect(Int bytes) const {
  NVVM::MBarrierArriveExpectTxOp::create(
      barrier.getBuilder(), Type(), barrier.getValue(), bytes.getValue(),
      NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
}

void Mailbox::send(Real value, Ptr shared, Int rank) const {
  Ptr address = mapToBlock(shared, rank);
  StoreAsyncOp::create(barrier.getBuilder(), value.getValue(),
                       address.getValue(),
                       mapToBlock(barrier, rank).getValue());
}

void Mailbox::wait(Int parity) const {
  // How long the hardware may suspend the thread between two looks.
  constexpr int kNanoseconds = 1000000;
  Builder &b = barrier.getBuilder();
  NVVM::MBarrierTryWaitParityOp::create(
      b, barrier.getValue(), parity.getValue(), b.i32(kNanoseconds).getValue());
}

} // namespace mlir::kx
