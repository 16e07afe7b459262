//===- Threads.cpp - Thread indices, barriers and shuffles ----------------===//

#include "Kx/Kernels/Hardware/Threads.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kx {

static Int getAllLanes(Builder &b) { return b.i32(-1); }

static Value shuffleWord(Scalar word, Int lane, NVVM::ShflKind kind,
                         Int members) {
  Builder &b = word.getBuilder();
  return NVVM::ShflOp::create(
      b, word.getType(), members.getValue(), word.getValue(), lane.getValue(),
      b.i32(kWarpSize - 1).getValue(), kind, UnitAttr());
}

static Number shuffleNumber(Number value, Int lane, NVVM::ShflKind kind,
                            Int members) {
  Builder &b = value.getBuilder();
  if (value.isComplex())
    return mapParts(value, [&](Number part) {
      return shuffleNumber(part, lane, kind, members);
    });
  if (value.getType().isF32())
    return {b, shuffleWord(value, lane, kind, members)};
  Numbers words = unpackVector(value, b.getF32Type(), 2);
  for (Number &word : words)
    word = shuffleNumber(word, lane, kind, members);
  return {b, packVector(words, value.getType())};
}

static Int shuffleInt(Int number, Int sourceLane) {
  Builder &b = number.getBuilder();
  return {b,
          shuffleWord(number, sourceLane, NVVM::ShflKind::idx, getAllLanes(b))};
}

Number shuffle(Number value, Int sourceLane) {
  return shuffleNumber(value, sourceLane, NVVM::ShflKind::idx,
                       getAllLanes(value.getBuilder()));
}

Number shuffleXor(Number value, Int laneMask, Int members) {
  return shuffleNumber(value, laneMask, NVVM::ShflKind::bfly, members);
}

Number shuffleXor(Number value, int laneMask) {
  Builder &b = value.getBuilder();
  return shuffleXor(value, b.i32(laneMask), getAllLanes(b));
}

Int pinHere(Int number) {
  return shuffleInt(number, getLaneIndex(number.getBuilder()));
}

Bool anyLane(Bool condition) {
  Builder &b = condition.getBuilder();
  return {b, NVVM::VoteSyncOp::create(
                 b, b.getI1Type(), getAllLanes(b).getValue(),
                 condition.getValue(), NVVM::VoteSyncKind::any)};
}

Int findLargestOfLanes(Int number) {
  Builder &b = number.getBuilder();
  return {b, NVVM::ReduxOp::create(b, number.getType(), number.getValue(),
                                   NVVM::ReduxKind::UMAX,
                                   getAllLanes(b).getValue())};
}

Number findLargestOfLanes(Number number) {
  Builder &b = number.getBuilder();
  Numbers words = unpackVector(number, b.getF32Type(), 2);
  Int high = findLargestOfLanes(words[1].getBits());
  Int low = findLargestOfLanes(
      select(words[1].getBits() == high, words[0].getBits(), 0));
  return {b, packVector({Number::fromBits(low, b.getF32Type()),
                         Number::fromBits(high, b.getF32Type())},
                        number.getType())};
}

Int getThreadIndex(Builder &b) {
  return {b, NVVM::ThreadIdXOp::create(b, b.getI32Type())};
}

Int getBlockSize(Builder &b) {
  return {b, NVVM::BlockDimXOp::create(b, b.getI32Type())};
}

Int getBlockIndex(Builder &b) {
  return {b, NVVM::BlockIdXOp::create(b, b.getI32Type())};
}

Int getGridSize(Builder &b) {
  return {b, NVVM::GridDimXOp::create(b, b.getI32Type())};
}

Int getLaneIndex(Builder &b) { return getThreadIndex(b) % kWarpSize; }

Int makeUniform(Int number) {
  return shuffleInt(number, number.getBuilder().i32(0));
}

Int getWarpIndex(Builder &b) {
  return makeUniform(getThreadIndex(b) / kWarpSize);
}

Ptr makeUniform(Ptr shared) {
  Builder &b = shared.getBuilder();
  Value address = makeUniform(shared.getAddress().toI32()).getValue();
  return {b, LLVM::IntToPtrOp::create(b, shared.getType(), address),
          shared.getElementType()};
}

void syncWarp(Builder &b) { syncLanes(getAllLanes(b)); }

void syncLanes(Int members) {
  NVVM::SyncWarpOp::create(members.getBuilder(), members.getValue());
}

void syncBlock(Builder &b) { NVVM::Barrier0Op::create(b); }

Bool anyThread(Bool condition) {
  Builder &b = condition.getBuilder();
  auto barrier = NVVM::BarrierOp::create(
      b, b.getI32Type(), /*barrierId=*/Value(), /*numberOfThreads=*/Value(),
      b.getAttr<NVVM::BarrierReductionAttr>(NVVM::BarrierReduction::OR),
      select(condition, b.i32(1), 0).getValue());
  return Int(b, barrier.getRes()) != 0;
}

void syncWarps(Int id, int count) {
  Builder &b = id.getBuilder();
  NVVM::BarrierOp::create(b, Type(), id.getValue(),
                          b.i32(int64_t{count} * kWarpSize).getValue(),
                          NVVM::BarrierReductionAttr(), Value());
}

Bool anyOfWarps(Int id, int count, Bool condition) {
  Builder &b = id.getBuilder();
  // `nvvm.barrier` takes an id or a reduction, but not both.
  auto call = LLVM::CallIntrinsicOp::create(
      b, b.getI1Type(),
      b.getStringAttr("llvm.nvvm.barrier.cta.red.or.aligned.count"),
      ValueRange{id.getValue(), b.i32(int64_t{count} * kWarpSize).getValue(),
                 condition.getValue()});
  return {b, call.getResult(0)};
}

void syncBlocks(Ptr counter, Int blocks, Int round) {
  Builder &b = counter.getBuilder();
  constexpr StringLiteral kScope = "device";
  syncBlock(b);
  b.when(getThreadIndex(b) == 0, [&] {
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acq_rel, kScope);
    LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, counter.getValue(),
                              b.i32(1).getValue(),
                              LLVM::AtomicOrdering::monotonic, kScope);
    Int everyone = blocks * round;
    b.doWhile([&] {
      NVVM::NanosleepOp::create(b, b.i32(0).getValue());
      auto arrived = LLVM::LoadOp::create(b, b.getI32Type(), counter.getValue(),
                                          /*alignment=*/4);
      arrived.setOrdering(LLVM::AtomicOrdering::acquire);
      arrived.setSyncscope(kScope);
      return Int(b, arrived) < everyone;
    });
  });
  syncBlock(b);
}

void specializeWarpgroups(Int group, int groups, RegisterShares registers,
                          function_ref<void()> compute,
                          function_ref<void()> help) {
  using enum NVVM::SetMaxRegisterAction;
  Builder &b = group.getBuilder();
  auto run = [&](int count, NVVM::SetMaxRegisterAction action,
                 function_ref<void()> role) {
    if (groups > 1 && registers.compute != registers.help)
      NVVM::SetMaxRegisterOp::create(b, count, action);
    role();
  };
  b.when(
      group < groups, [&] { run(registers.compute, increase, compute); },
      [&] { run(registers.help, decrease, help); });
}

void joinDependentLaunch(Builder &b) {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

} // namespace mlir::kx
