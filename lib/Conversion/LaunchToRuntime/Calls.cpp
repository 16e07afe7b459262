//===- Calls.cpp - Host ops as calls of the runtime -----------------------===//

#include "Calls.h"

#include "Kx/Conversion/ElementTypes.h"
#include "Kx/Dialect/Kx.h"
#include "Kx/Runtime/Calls.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

static void lowerLaunch(AbiBuilder &b, LaunchOp op,
                        const KernelArray &kernels) {
  auto pointers = llvm::map_to_vector(op.getArguments(), [&](Value argument) {
    if (isa<TensorMapType>(argument.getType()))
      return UnrealizedConversionCastOp::create(b, b.getPointerType(), argument)
          .getResult(0);
    return b.array(isa<MemRefType>(argument.getType()) ? b.getData(argument)
                                                       : argument);
  });

  int32_t flags = (op.getCooperative() ? KX_LAUNCH_COOPERATIVE : 0) |
                  (op.getDependent() ? KX_LAUNCH_DEPENDENT : 0);
  b.call("kxLaunch",
         {kernels.getEntry(b, op.getKernel()), op.getBlocks(), op.getThreads(),
          op.getCluster(), op.getShared(), b.i32(flags), b.array(pointers)});
  op.erase();
}

/// Fills the KxMatrix at `matrix`.
static void storeMatrix(AbiBuilder &b, Value matrix, Value memref,
                        bool transposed) {
  Type element = cast<MemRefType>(memref.getType()).getElementType();
  b.store(b.getData(memref), matrix, offsetof(KxMatrix, data));
  b.store(b.i32(getElement(element).type), matrix, offsetof(KxMatrix, type));
  // A column-major matrix is the transpose of a row-major one.
  Value columnStride = b.getStride(memref, 2);
  Value hasRows = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                                columnStride, b.i64(1));
  b.store(b.createOrFold<arith::SelectOp>(hasRows, b.i32(transposed),
                                          b.i32(!transposed)),
          matrix, offsetof(KxMatrix, transposed));
  b.store(b.createOrFold<arith::SelectOp>(hasRows, b.getStride(memref, 1),
                                          columnStride),
          matrix, offsetof(KxMatrix, ld));
  b.store(b.getStride(memref, 0), matrix, offsetof(KxMatrix, batchStride));
}

static void lowerTensorMap(AbiBuilder &b, TensorMapOp op) {
  Value map = b.allocate(sizeof(KxTensorMap), alignof(KxTensorMap));
  op.replaceAllUsesWith(
      UnrealizedConversionCastOp::create(b, op.getType(), map).getResult(0));
  b.setInsertionPointToStart(
      scf::IfOp::create(b, op.getValid(), /*withElseRegion=*/false)
          .thenBlock());
  Value source = op.getSource(), matrix = b.allocate(sizeof(KxMatrix));
  storeMatrix(b, matrix, source, /*transposed=*/false);
  b.call("kxEncodeTensorMap",
         {map, matrix, b.getSize(source, 0), b.getSize(source, 1),
          b.getSize(source, 2), b.i32(static_cast<int32_t>(op.getRows())),
          b.i32(op.getTf32())});
  op.erase();
}

static int64_t getFlags(CublasLtOp op) {
  bool isStatic = op.getA().getType().hasStaticShape() &&
                  op.getD().getType().hasStaticShape();
  return (op.getAutotune() ? KX_MATMUL_AUTOTUNE : 0) |
         (op.getRequired() ? KX_MATMUL_REQUIRED : 0) |
         (op.getActivation() == Activation::Relu ? KX_MATMUL_RELU : 0) |
         (op.getActivation() == Activation::GeluTanh ? KX_MATMUL_GELU_TANH
                                                     : 0) |
         (op.getConjugateA() ? KX_MATMUL_CONJUGATE_A : 0) |
         (op.getConjugateB() ? KX_MATMUL_CONJUGATE_B : 0) |
         (isStatic ? 0 : KX_MATMUL_DYNAMIC);
}

/// An optional scalar as an f64.
static Value widen(AbiBuilder &b, Value scalar, double absent) {
  if (!scalar)
    return arith::ConstantOp::create(b, b.getF64FloatAttr(absent));
  if (scalar.getType().isF64())
    return scalar;
  return arith::ExtFOp::create(b, b.getF64Type(), scalar);
}

static void lowerMatmul(AbiBuilder &b, CublasLtOp op) {
  Value problem = b.allocate(sizeof(KxMatmul));
  auto set = [&](size_t offset, Value value) {
    b.store(value, problem, offset);
  };
  auto setMatrix = [&](size_t offset, Value memref, bool transposed) {
    storeMatrix(b, b.advance(problem, offset), memref, transposed);
  };
  Value c = op.getC(), d = op.getD();
  set(offsetof(KxMatmul, batch), b.getSize(d, 0));
  set(offsetof(KxMatmul, m), b.getSize(d, 1));
  set(offsetof(KxMatmul, n), b.getSize(d, 2));
  set(offsetof(KxMatmul, k), b.getSize(op.getA(), op.getTransposeA() ? 1 : 2));
  set(offsetof(KxMatmul, alpha), widen(b, op.getAlpha(), 1));
  set(offsetof(KxMatmul, beta),
      widen(b, c ? op.getBeta() : Value(), c ? 1 : 0));
  setMatrix(offsetof(KxMatmul, a), op.getA(), op.getTransposeA());
  setMatrix(offsetof(KxMatmul, b), op.getB(), op.getTransposeB());
  // With no C, beta is 0 and D stands in unread.
  setMatrix(offsetof(KxMatmul, c), c ? c : d, /*transposed=*/false);
  setMatrix(offsetof(KxMatmul, d), d, /*transposed=*/false);
  set(offsetof(KxMatmul, scratch), b.getData(op.getScratch()));
  set(offsetof(KxMatmul, scratchBytes), b.getSize(op.getScratch(), 0));
  set(offsetof(KxMatmul, flags), b.i64(getFlags(op)));

  auto getData = [&](Value memref) {
    return memref ? b.getData(memref) : b.null();
  };
  TypedValue<MemRefType> bias = op.getBias();
  set(offsetof(KxMatmul, bias), getData(bias));
  set(offsetof(KxMatmul, biasStride), bias && bias.getType().getDimSize(0) != 1
                                          ? b.getStride(bias, 0)
                                          : b.i64(0));
  set(offsetof(KxMatmul, scaleA), getData(op.getScaleA()));
  set(offsetof(KxMatmul, scaleB), getData(op.getScaleB()));
  AlgorithmAttr pin = op.getAlgorithmAttr();
  set(offsetof(KxMatmul, algorithm),
      pin ? b.string(llvm::fromHex(pin.getBytes())) : b.null());
  set(offsetof(KxMatmul, platform),
      pin ? b.string(pin.getPlatform()) : b.null());

  Value ran = b.call("kxMatmul", problem);
  op.getRan().replaceAllUsesWith(
      arith::CmpIOp::create(b, arith::CmpIPredicate::ne, ran, b.i32(0)));
  op.erase();
}

static void lowerMultiprocessors(AbiBuilder &b, MultiprocessorsOp op) {
  Value count = b.call("kxCountMultiprocessors", {});
  op.replaceAllUsesWith(
      arith::IndexCastOp::create(b, op.getType(), count).getResult());
  op.erase();
}

/// The runtime picks the order of the regions, and the stream of each.
static void lowerOverlap(AbiBuilder &b, OverlapOp op) {
  Value state = b.allocate(sizeof(KxOverlap));
  auto turns = scf::ForOp::create(b, b.i32(0), b.i32(2), b.i32(1));
  b.call("kxJoinRegions", state);

  b.setInsertionPointToStart(turns.getBody());
  Value region = b.call(op.getEqual() ? "kxEnterEqualRegion" : "kxEnterRegion",
                        {state, turns.getInductionVar()});
  auto branch = scf::IfOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::ne, region, b.i32(0)),
      /*withElseRegion=*/true);
  for (auto [target, source] :
       llvm::zip_equal(branch->getRegions(), op->getRegions()))
    target.front().getOperations().splice(target.front().begin(),
                                          source.front().getOperations());
  op.erase();
}

void host::lowerDeviceCalls(AbiBuilder &b, const KernelArray &kernels) {
  b.getFunction().walk([&](Operation *op) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (auto launch = dyn_cast<LaunchOp>(op))
      lowerLaunch(b, launch, kernels);
    else if (auto matmul = dyn_cast<CublasLtOp>(op))
      lowerMatmul(b, matmul);
    else if (auto map = dyn_cast<TensorMapOp>(op))
      lowerTensorMap(b, map);
    else if (auto overlap = dyn_cast<OverlapOp>(op))
      lowerOverlap(b, overlap);
    else if (auto count = dyn_cast<MultiprocessorsOp>(op))
      lowerMultiprocessors(b, count);
  });
}
