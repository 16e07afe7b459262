//===- Instructions.cpp - NVVM instructions as calls to their models ------===//
//
// Each overload of `lower` writes the model of one op and replaces its result.
// It fails, having replaced nothing, for a form of the op that has no model.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

#include "Kx/Dialect/Kx.h"
#include "Kx/Runtime/Emulator.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx::emulator {

using namespace NVVM;

static LogicalResult replace(Operation *op, Value value) {
  op->getResult(0).replaceAllUsesWith(value);
  return success();
}

static bool isShared(Value pointer) {
  auto space = static_cast<NVVMMemorySpace>(
      cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace());
  return space == NVVMMemorySpace::Shared ||
         space == NVVMMemorySpace::SharedCluster;
}

static Value orElse(CallBuilder &b, Value optional, int64_t otherwise) {
  return optional ? optional : b.i32(otherwise);
}

static Value isNonzero(CallBuilder &b, Value word) {
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, word, b.i32(0));
}

//===----------------------------------------------------------------------===//
// Addresses and copies
//===----------------------------------------------------------------------===//

static LogicalResult lower(CallBuilder &b, LLVM::AddressOfOp op) {
  Value base = LLVM::ConstantOp::create(b, b.getI64Type(), KX_EMU_SHARED_BASE);
  return replace(op, LLVM::IntToPtrOp::create(b, op.getType(), base));
}

static LogicalResult lower(CallBuilder &b, MapaOp op) {
  if (!isShared(op.getA()))
    return failure();
  Value mapped = b.call("kxEmuMapShared", b.getI64Type(),
                        {b.address(op.getA()), op.getB(), b.site()});
  return replace(op, LLVM::IntToPtrOp::create(b, op.getType(), mapped));
}

static LogicalResult lower(CallBuilder &b, CpAsyncOp op) {
  b.call("kxEmuCopyAsync",
         {b.address(op.getDst()), b.address(op.getSrc()), b.i32(op.getSize()),
          orElse(b, op.getCpSize(), op.getSize()), b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b, CpAsyncWaitGroupOp op) {
  b.call("kxEmuWaitCopies", b.i32(op.getN()));
  return success();
}

static LogicalResult lower(CallBuilder &b, StoreAsyncOp op) {
  Type type = op.getValue().getType();
  int64_t bytes = isa<VectorType>(type) ? 16 : type.getIntOrFloatBitWidth() / 8;
  LLVM::StoreOp::create(b, op.getValue(), b.registers(0), /*alignment=*/8);
  b.call("kxEmuStoreAsync",
         {b.address(op.getAddress()), b.registers(0), b.i32(bytes),
          b.address(op.getBarrier()), b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b,
                           CpAsyncBulkGlobalToSharedClusterOp op) {
  if (op.getMulticastMask())
    return failure();
  b.call("kxEmuCopyBulk", {b.address(op.getDstMem()), b.address(op.getSrcMem()),
                           op.getSize(), b.address(op.getMbar()), b.site()});
  return success();
}

/// Puts the coordinates of a box in the buffer. Null if it is not of rank 3.
static Value passCorner(CallBuilder &b, ValueRange coordinates) {
  for (auto [i, coordinate] : llvm::enumerate(coordinates))
    LLVM::StoreOp::create(b, coordinate, b.registers(4 * i));
  return coordinates.size() == 3 ? b.registers(0) : Value();
}

static LogicalResult lower(CallBuilder &b,
                           CpAsyncBulkTensorGlobalToSharedClusterOp op) {
  Value corner = passCorner(b, op.getCoordinates()),
        mask = op.getMulticastMask();
  if (!corner || op.getMode() != TMALoadMode::TILE || op.getPredicate())
    return failure();
  b.call("kxEmuLoadBox",
         {b.address(op.getDstMem()), op.getTmaDescriptor(), corner,
          b.address(op.getMbar()),
          mask ? b.bits(mask, b.getI32Type()) : b.i32(0), b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b,
                           CpAsyncBulkTensorSharedCTAToGlobalOp op) {
  Value corner = passCorner(b, op.getCoordinates());
  if (!corner || op.getMode() != TMAStoreMode::TILE || op.getPredicate())
    return failure();
  b.call("kxEmuStoreBox",
         {b.address(op.getSrcMem()), op.getTmaDescriptor(), corner, b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b, CpAsyncBulkCommitGroupOp) {
  b.call("kxEmuCommitBoxes", ValueRange());
  return success();
}

static LogicalResult lower(CallBuilder &b, CpAsyncBulkWaitGroupOp op) {
  b.call("kxEmuWaitBoxes", b.i32(op.getGroup()));
  return success();
}

//===----------------------------------------------------------------------===//
// Barriers
//===----------------------------------------------------------------------===//

static LogicalResult lower(CallBuilder &b, Barrier0Op op) {
  b.call("kxEmuSyncBlock", {b.i32(0), b.i32(0), b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b, BarrierOp op) {
  Value id = orElse(b, op.getBarrierId(), 0);
  Value count = orElse(b, op.getNumberOfThreads(), 0);
  std::optional<BarrierReduction> reduction = op.getReductionOp();
  if (!reduction) {
    b.call("kxEmuSyncBlock", {id, count, b.site()});
    return success();
  }

  // All agree if none dissents.
  auto test = reduction == BarrierReduction::AND ? LLVM::ICmpPredicate::eq
                                                 : LLVM::ICmpPredicate::ne;
  auto apply = [&](Value word) {
    return b.bits(LLVM::ICmpOp::create(b, test, word, b.i32(0)),
                  b.getI32Type());
  };
  Value votes =
      b.call("kxEmuCountBlock", b.getI32Type(),
             {id, count, apply(op.getReductionPredicate()), b.site()});
  return replace(op,
                 reduction == BarrierReduction::POPC ? votes : apply(votes));
}

static LogicalResult lower(CallBuilder &b, MBarrierInitOp op) {
  if (op.getPredicate() || !isShared(op.getAddr()))
    return failure();
  b.call("kxEmuInitMbarrier",
         {b.address(op.getAddr()), op.getCount(), b.site()});
  return success();
}

/// The state that an arrival can return has no model.
static LogicalResult arrive(CallBuilder &b, Operation *op, Value mbarrier,
                            Value count, Value bytes) {
  if (!op->use_empty() || !isShared(mbarrier))
    return failure();
  b.call("kxEmuArriveMbarrier", {b.address(mbarrier), count, bytes, b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b, MBarrierArriveOp op) {
  return arrive(b, op, op.getAddr(), orElse(b, op.getCount(), 1), b.i32(0));
}

static LogicalResult lower(CallBuilder &b, MBarrierArriveExpectTxOp op) {
  if (op.getPredicate())
    return failure();
  return arrive(b, op, op.getAddr(), b.i32(1), op.getTxcount());
}

/// The model waits as long as it takes.
static LogicalResult lower(CallBuilder &b, MBarrierTryWaitOp op) {
  Value parity = op.getStateOrPhase();
  if (!isShared(op.getAddr()) || !parity.getType().isInteger(32))
    return failure();
  b.call("kxEmuWaitMbarrier", {b.address(op.getAddr()), parity, b.site()});
  return replace(op, LLVM::ConstantOp::create(b, b.getI1Type(), 1));
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

static LogicalResult lower(CallBuilder &b, SyncWarpOp op) {
  b.call("kxEmuSyncWarp", {op.getMask(), b.site()});
  return success();
}

static LogicalResult lower(CallBuilder &b, ShflOp op) {
  if (op.getReturnValueAndIsValid())
    return failure();
  enum KxEmuShuffle kind = op.getKind() == ShflKind::bfly   ? KX_EMU_BUTTERFLY
                           : op.getKind() == ShflKind::up   ? KX_EMU_UP
                           : op.getKind() == ShflKind::down ? KX_EMU_DOWN
                                                            : KX_EMU_INDEX;
  Type word = b.getI32Type();
  Value bits =
      b.call("kxEmuShuffle", word,
             {b.i32(kind), op.getThreadMask(), b.bits(op.getVal(), word),
              op.getOffset(), op.getMaskAndClamp(), b.site()});
  return replace(op, LLVM::BitcastOp::create(b, op.getType(), bits));
}

static LogicalResult lower(CallBuilder &b, VoteSyncOp op) {
  enum KxEmuVote kind = op.getKind() == VoteSyncKind::any   ? KX_EMU_ANY
                        : op.getKind() == VoteSyncKind::all ? KX_EMU_ALL
                        : op.getKind() == VoteSyncKind::uni ? KX_EMU_UNIFORM
                                                            : KX_EMU_BALLOT;
  Type word = b.getI32Type();
  Value votes =
      b.call("kxEmuVote", word,
             {b.i32(kind), op.getMask(), b.bits(op.getPred(), word), b.site()});
  return replace(op, kind == KX_EMU_BALLOT ? votes : isNonzero(b, votes));
}

static LogicalResult lower(CallBuilder &b, ReduxOp op) {
  if (op.getKind() != ReduxKind::UMAX)
    return failure();
  return replace(op, b.call("kxEmuFindLargest", b.getI32Type(),
                            {op.getMaskAndClamp(), op.getVal(), b.site()}));
}

/// Reads the result of `op`, a register or a struct of them, from the buffer.
/// Its fields go straight to their users: structs are slow to compile.
static LogicalResult replaceByRegisters(CallBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  auto load = [&](Type type, unsigned index) -> Value {
    return LLVM::LoadOp::create(
        b, type, b.registers(index * type.getIntOrFloatBitWidth() / 8));
  };
  if (isa<LLVM::LLVMStructType>(result.getType()))
    for (Operation *user : llvm::make_early_inc_range(result.getUsers()))
      if (auto field = dyn_cast<LLVM::ExtractValueOp>(user))
        field.replaceAllUsesWith(load(field.getType(), field.getPosition()[0]));
  return replace(op, LLVM::LoadOp::create(b, result.getType(), b.registers(0)));
}

static LogicalResult lower(CallBuilder &b, LdMatrixOp op) {
  if (op.getEltType() != LdStMatrixEltType::B16)
    return failure();
  b.call("kxEmuLoadMatrix",
         {b.address(op.getPtr()), b.i32(op.getNum()),
          b.i32(op.getLayout() == MMALayout::col), b.registers(0), b.site()});
  return replaceByRegisters(b, op);
}

static std::optional<KxEmuFormat> getFormat(MmaOp op) {
  Type sum = op.getOperandC().front().getType();
  if (sum.isF64())
    return KX_EMU_F64;
  if (!sum.isF32() || op.resultPtxType() != MMATypes::f32 ||
      op.getShape().getM() != 16)
    return std::nullopt;
  // The type may be left out where the registers' type implies it.
  switch (op.getMultiplicandAPtxType().value_or(MMATypes::f16)) {
  case MMATypes::f16:
    return KX_EMU_F16;
  case MMATypes::bf16:
    return KX_EMU_BF16;
  case MMATypes::tf32:
    return KX_EMU_TF32;
  default:
    return std::nullopt;
  }
}

static LogicalResult lower(CallBuilder &b, MmaOp op) {
  std::optional<KxEmuFormat> format = getFormat(op);
  if (!format || op.getLayoutA() != MMALayout::row ||
      op.getLayoutB() != MMALayout::col)
    return failure();

  unsigned offset = 0;
  for (ValueRange part : {op.getOperandC(), op.getOperandA(), op.getOperandB()})
    for (Value operand : part) {
      // Undoing a cast to <2 x f16> spares the compiler a vector.
      auto cast = operand.getDefiningOp<LLVM::BitcastOp>();
      LLVM::StoreOp::create(b, cast ? cast.getArg() : operand,
                            b.registers(offset));
      offset += format == KX_EMU_F64 ? 8 : 4;
    }
  b.call("kxEmuMma", {b.i32(*format), b.i32(op.getShape().getM()),
                      b.i32(op.getShape().getK()), b.registers(0), b.site()});
  return replaceByRegisters(b, op);
}

static LogicalResult replaceSums(CallBuilder &b, ResultRange sums) {
  for (OpResult sum : sums)
    sum.replaceAllUsesWith(LLVM::LoadOp::create(
        b, sum.getType(), b.registers(4 * sum.getResultNumber())));
  return success();
}

static LogicalResult lower(CallBuilder &b, WarpgroupMmaOp op) {
  unsigned sums = op.getNumResults();
  for (unsigned i = 0; i < sums; ++i)
    LLVM::StoreOp::create(b, b.i32(0), b.registers(4 * i));
  for (auto [step, offset] : llvm::enumerate(op.getOffsets())) {
    for (unsigned i = 0; i < 4; ++i)
      LLVM::StoreOp::create(b, op.getLhs()[4 * step + i],
                            b.registers(4 * (sums + i)));
    Value rhs = LLVM::GEPOp::create(b, op.getTile().getType(), b.getI8Type(),
                                    op.getTile(), LLVM::GEPArg(offset));
    b.call("kxEmuWarpgroupMma",
           {b.i32(int64_t{2} * sums), b.address(rhs),
            b.i32(op.getBf16() ? KX_EMU_BF16 : KX_EMU_F16),
            b.i32(op.getTransposed()), b.registers(0), b.site()});
  }
  return replaceSums(b, op.getSums());
}

static Value getFormat(CallBuilder &b, Type type) {
  return b.i32(isa<Float8E4M3FNType>(type) ? KX_EMU_E4M3
               : isa<Float8E5M2Type>(type) ? KX_EMU_E5M2
               : type.isTF32()             ? KX_EMU_TF32
               : type.isBF16()             ? KX_EMU_BF16
                                           : KX_EMU_F16);
}

/// The model runs at once, so that a wait has nothing left to do.
static LogicalResult lower(CallBuilder &b, WarpgroupMmaAsyncOp op) {
  for (unsigned i = 0; i < op.getNumResults(); ++i)
    LLVM::StoreOp::create(b,
                          op.getAddend().empty() ? b.i32(0) : op.getAddend()[i],
                          b.registers(4 * i));
  b.call(
      "kxEmuWarpgroupMmaShared",
      {b.i32(int64_t{2} * op.getNumResults()), b.address(op.getLhs()),
       getFormat(b, op.getLhsType()), b.address(op.getRhs()),
       getFormat(b, op.getRhsType()),
       b.i32(int64_t{op.getTransposeLhs()} + 2 * int64_t{op.getTransposeRhs()}),
       b.registers(0), b.site()});
  return replaceSums(b, op.getSums());
}

static LogicalResult lower(CallBuilder &, AwaitSumsOp op) {
  op.replaceAllUsesWith(op.getPending());
  return success();
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

static LogicalResult lower(CallBuilder &b, ConvertFloatToTF32Op op) {
  if (op.getRelu() || op.getSat() != SaturationMode::NONE)
    return failure();
  KxEmuRounding rounding = op.getRnd() == FPRoundingMode::RNA ? KX_EMU_TIES_AWAY
                           : op.getRnd() == FPRoundingMode::RN
                               ? KX_EMU_TIES_EVEN
                               : KX_EMU_TOWARD_ZERO;
  return replace(op, b.call("kxEmuRoundToTf32", op.getType(),
                            {b.i32(rounding), op.getSrc()}));
}

template <typename OpTy>
  requires llvm::is_one_of<OpTy, ConvertF32x2ToF16x2Op,
                           ConvertF32x2ToBF16x2Op>::value
static LogicalResult lower(CallBuilder &b, OpTy op) {
  if (op.getRelu() || op.getSat() != SaturationMode::NONE ||
      op.getRnd() != FPRoundingMode::RN)
    return failure();
  Value pair = LLVM::PoisonOp::create(b, VectorType::get(2, b.getF32Type()));
  pair = LLVM::InsertElementOp::create(b, pair, op.getSrcLo(), b.i32(0));
  pair = LLVM::InsertElementOp::create(b, pair, op.getSrcHi(), b.i32(1));
  return replace(op, LLVM::FPTruncOp::create(b, op.getType(), pair));
}

static LogicalResult lower(CallBuilder &b, RcpApproxFtzF32Op op) {
  return replace(op, b.call("kxEmuRcpF32", op.getType(), op.getArg()));
}

/// The f64 mma.sync m16n8k8, whose operands are A, B and C.
static LogicalResult lowerWideF64Mma(CallBuilder &b, LLVM::CallIntrinsicOp op) {
  constexpr unsigned kFactors = 6, kOperands = 10;
  if (!llvm::equal(op->getOperandTypes(),
                   SmallVector<Type>(kOperands, b.getF64Type())))
    return failure();
  for (unsigned i = 0; i < kOperands; ++i)
    LLVM::StoreOp::create(b, op.getArgs()[(i + kFactors) % kOperands],
                          b.registers(8 * i));
  b.call("kxEmuMma",
         {b.i32(KX_EMU_F64), b.i32(16), b.i32(8), b.registers(0), b.site()});
  return replaceByRegisters(b, op);
}

/// A named barrier that votes. Its operands are its id, its threads and the
/// vote.
static LogicalResult lowerNamedVote(CallBuilder &b, LLVM::CallIntrinsicOp op) {
  ValueRange operands = op.getArgs();
  if (operands.size() != 3)
    return failure();
  Value votes = b.call("kxEmuCountBlock", b.getI32Type(),
                       {operands[0], operands[1],
                        b.bits(operands[2], b.getI32Type()), b.site()});
  return replace(
      op, LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, votes, b.i32(0))
              .getResult());
}

static LogicalResult lower(CallBuilder &b, LLVM::CallIntrinsicOp op) {
  if (op.getIntrin() == "llvm.nvvm.barrier.cta.red.or.aligned.count")
    return lowerNamedVote(b, op);
  if (op.getIntrin() == "llvm.nvvm.mma.m16n8k8.row.col.f64")
    return lowerWideF64Mma(b, op);
  StringRef model = llvm::StringSwitch<StringRef>(op.getIntrin())
                        .Case("llvm.nvvm.rcp.approx.ftz.f", "kxEmuRcpF32")
                        .Case("llvm.nvvm.rcp.approx.ftz.d", "kxEmuRcpF64")
                        .Case("llvm.nvvm.rsqrt.approx.ftz.f", "kxEmuRsqrtF32")
                        .Case("llvm.nvvm.rsqrt.approx.ftz.d", "kxEmuRsqrtF64")
                        .Case("llvm.nvvm.ex2.approx.ftz", "kxEmuPowerOfTwoF32")
                        .Default("");
  Type type = model.ends_with("F32") ? b.getF32Type() : b.getF64Type();
  if (model.empty() || !llvm::equal(op->getOperandTypes(), ArrayRef(type)) ||
      !llvm::equal(op->getResultTypes(), ArrayRef(type)))
    return failure();
  return replace(op, b.call(model, type, op.getArgs()));
}

//===----------------------------------------------------------------------===//
// All of them
//===----------------------------------------------------------------------===//

static LogicalResult lowerAny(CallBuilder &b, Operation *op) {
  auto reading = [&](KxEmuRegister which) {
    return [&, which](Operation *) {
      return replace(op,
                     b.call("kxEmuReadRegister", b.getI32Type(), b.i32(which)));
    };
  };
  auto calling = [&](StringRef model) {
    return [&, model](Operation *) {
      b.call(model, b.site());
      return success();
    };
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<ThreadIdXOp>(reading(KX_EMU_THREAD_ID))
      .Case<BlockDimXOp>(reading(KX_EMU_BLOCK_SIZE))
      .Case<BlockIdXOp>(reading(KX_EMU_BLOCK_ID))
      .Case<GridDimXOp>(reading(KX_EMU_GRID_SIZE))
      .Case<ClusterId>(reading(KX_EMU_CLUSTER_RANK))
      .Case<ClusterDim>(reading(KX_EMU_CLUSTER_SIZE))
      .Case<ClusterIdXOp>(reading(KX_EMU_CLUSTER_ID))
      .Case<LaneIdOp>(reading(KX_EMU_LANE_ID))
      .Case<ClusterArriveOp, ClusterArriveRelaxedOp>(
          calling("kxEmuArriveCluster"))
      .Case<ClusterWaitOp>(calling("kxEmuWaitCluster"))
      .Case<NanosleepOp>(calling("kxEmuSleep"))
      .Case([&](CpAsyncCommitGroupOp) {
        b.call("kxEmuCommitCopies", ValueRange());
        return success();
      })
      // Threads take turns and launches do not overlap, so all is in order.
      .Case<MembarOp, FenceMbarrierInitOp, FenceScClusterOp, LLVM::FenceOp,
            FenceProxyOp, GriddepcontrolOp, SetMaxRegisterOp,
            CpAsyncBulkPrefetchOp, PrefetchOp, WgmmaFenceAlignedOp,
            WgmmaGroupSyncAlignedOp, WgmmaWaitGroupSyncOp>(
          [](Operation *) { return success(); })
      .Case<LLVM::AddressOfOp, MapaOp, CpAsyncOp, CpAsyncWaitGroupOp,
            CpAsyncBulkGlobalToSharedClusterOp,
            CpAsyncBulkTensorGlobalToSharedClusterOp,
            CpAsyncBulkTensorSharedCTAToGlobalOp, CpAsyncBulkCommitGroupOp,
            CpAsyncBulkWaitGroupOp, WarpgroupMmaOp, WarpgroupMmaAsyncOp,
            AwaitSumsOp, StoreAsyncOp, Barrier0Op, BarrierOp, MBarrierInitOp,
            MBarrierArriveOp, MBarrierArriveExpectTxOp, MBarrierTryWaitOp,
            SyncWarpOp, ShflOp, VoteSyncOp, ReduxOp, LdMatrixOp, MmaOp,
            ConvertF32x2ToF16x2Op, ConvertF32x2ToBF16x2Op, ConvertFloatToTF32Op,
            RcpApproxFtzF32Op, LLVM::CallIntrinsicOp>(
          [&](auto known) { return lower(b, known); })
      .Default([](Operation *) { return failure(); });
}

static bool runsOnHost(Operation *op) {
  if (auto symbol = dyn_cast<LLVM::AddressOfOp>(op))
    return !isShared(symbol);
  return isa_and_present<LLVM::LLVMDialect>(op->getDialect()) &&
         !isa<LLVM::CallIntrinsicOp, LLVM::FenceOp>(op);
}

LogicalResult lowerInstructions(LLVM::LLVMFuncOp function, CallBuilder &b) {
  for (Operation *op : collectOps(function)) {
    if (runsOnHost(op))
      continue;
    b.moveTo(op);
    if (failed(lowerAny(b, op))) {
      InFlightDiagnostic error =
          op->emitOpError("has no model in the emulator");
      if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op))
        error << " for " << intrinsic.getIntrin();
      return error;
    }
    op->erase();
  }
  return success();
}

} // namespace mlir::kx::emulator
