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

static Type getClusterPointerType(Builder &b) {
  return LLVM::LLVMPointerType::get(
      b.getContext(),
      static_cast<unsigned>(NVVM::NVVMMemorySpace::SharedCluster));
}

Ptr mapToBlock(Ptr shared, Int rank) {
  Builder &b = shared.getBuilder();
  return {b,
          NVVM::MapaOp::create(b, getClusterPointerType(b), shared.getValue(),
                               rank.getValue()),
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

void Mailbox::send(ArrayRef<Real> values, Ptr shared, Int rank) const {
  Value value = values.front().getValue();
  if (auto count = static_cast<int64_t>(values.size()); count > 1)
    value = packVector(values, VectorType::get(count, value.getType()));
  Ptr address = mapToBlock(shared, rank);
  StoreAsyncOp::create(barrier.getBuilder(), value, address.getValue(),
                       mapToBlock(barrier, rank).getValue());
}

void Mailbox::fetch(Ptr shared, Ptr global, Int bytes) const {
  // Before PTX 8.6 the destination is an address in the cluster's window.
  Builder &b = barrier.getBuilder();
  Value target = LLVM::AddrSpaceCastOp::create(b, getClusterPointerType(b),
                                               shared.getValue());
  NVVM::CpAsyncBulkGlobalToSharedClusterOp::create(
      b, target, global.getValue(), barrier.getValue(), bytes.getValue(),
      Value(), Value());
}

void Mailbox::wait(Int parity) const {
  // How long the hardware may suspend the thread between two looks.
  constexpr int kNanoseconds = 1000000;
  Builder &b = barrier.getBuilder();
  NVVM::MBarrierTryWaitParityOp::create(
      b, barrier.getValue(), parity.getValue(), b.i32(kNanoseconds).getValue());
}

} // namespace mlir::kx
