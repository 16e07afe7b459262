//===- Cluster.cpp - Hopper's clusters and mbarriers ----------------------===//

#include "Kx/Kernels/Hardware/Cluster.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Hardware/Threads.h"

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

void announceMailboxes(Builder &b) {
  NVVM::ClusterArriveRelaxedOp::create(b, UnitAttr());
  waitCluster(b);
}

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

Ptr getClusterAddress(Ptr shared) {
  Builder &b = shared.getBuilder();
  return {b,
          LLVM::AddrSpaceCastOp::create(b, getClusterPointerType(b),
                                        shared.getValue()),
          shared.getElementType()};
}

void Mailbox::initialize(int arrivals) const {
  Builder &b = barrier.getBuilder();
  NVVM::MBarrierInitOp::create(b, barrier.getValue(),
                               b.i32(arrivals).getValue(), Value());
  NVVM::FenceMbarrierInitOp::create(b);
}

void Mailbox::arrive() const {
  NVVM::MBarrierArriveOp::create(barrier.getBuilder(), Type(),
                                 barrier.getValue(), Value());
}

void Mailbox::arriveAsWarp() const {
  Builder &b = barrier.getBuilder();
  syncWarp(b);
  b.when(getLaneIndex(b) == 0, [&] { arrive(); });
}

void Mailbox::arriveAsWarp(int blocks) const {
  if (blocks == 1)
    return arriveAsWarp();
  Builder &b = barrier.getBuilder();
  syncWarp(b);
  Int lane = getLaneIndex(b);
  b.when(lane < blocks, [&] { Mailbox(mapToBlock(barrier, lane)).arrive(); });
}

void Mailbox::expect(Int bytes) const {
  NVVM::MBarrierArriveExpectTxOp::create(
      barrier.getBuilder(), Type(), barrier.getValue(), bytes.getValue(),
      NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
}

void Mailbox::send(ArrayRef<Number> values, Ptr shared, Int rank) const {
  Numbers parts;
  for (Number x : values)
    parts.append(getParts(x));
  Value value = parts.front().getValue();
  // Two f32 travel as one f64.
  if (auto count = std::ssize(parts); count == 2 && value.getType().isF32())
    value = packVector(parts, barrier.getBuilder().getF64Type());
  else if (count > 1)
    value = packVector(parts, VectorType::get(count, value.getType()));
  Ptr address = mapToBlock(shared, rank);
  StoreAsyncOp::create(barrier.getBuilder(), value, address.getValue(),
                       mapToBlock(barrier, rank).getValue());
}

void Mailbox::fetch(Ptr shared, Ptr global, Int bytes) const {
  NVVM::CpAsyncBulkGlobalToSharedClusterOp::create(
      barrier.getBuilder(), getClusterAddress(shared).getValue(),
      global.getValue(), barrier.getValue(), bytes.getValue(), Value(),
      Value());
}

static void acquire(Ptr barrier, Int parity, NVVM::MemScopeKind scope) {
  // With a time limit, ptxas would put the thread to sleep, which is slow to
  // end.
  Builder &b = barrier.getBuilder();
  syncWarp(b);
  b.doWhile([&] {
    return !Bool(
        b, NVVM::MBarrierTryWaitOp::create(b, b.getI1Type(), barrier.getValue(),
                                           parity.getValue(), Value(), scope));
  });
}

void Mailbox::wait(Int parity) const {
  acquire(barrier, parity, NVVM::MemScopeKind::CTA);
}

void Mailbox::receive(Int parity) const {
  // st.async releases at the cluster's scope, and only a wait at that scope
  // pairs with it.
  acquire(barrier, parity, NVVM::MemScopeKind::CLUSTER);
}

} // namespace mlir::kx
