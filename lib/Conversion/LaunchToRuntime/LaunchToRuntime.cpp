//===- LaunchToRuntime.cpp - Host code to the ABI and the runtime ---------===//
//
// The pass, and its checks of what host code may hold.
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::kx {
#define GEN_PASS_DEF_CONVERTKXTORUNTIMEPASS
#include "Kx/Conversion/Passes.h.inc"
} // namespace mlir::kx

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

static InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "'" << op->getName() << "' ";
}

static LogicalResult checkLaunch(LaunchOp launch) {
  for (Type type : launch.getArguments().getTypes())
    if (!isa<MemRefType, IndexType, LLVM::LLVMPointerType, TensorMapType>(
            type) &&
        !(type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64))
      return refuse(launch) << "cannot pass an argument of type " << type;
  return success();
}

static LogicalResult checkDeviceConstant(memref::GetGlobalOp op,
                                         SymbolTable &symbols) {
  auto global = symbols.lookup<memref::GlobalOp>(op.getName());
  if (global.getConstantInitValue() &&
      global.getType().getLayout().isIdentity() &&
      getPartType(global.getType().getElementType()).isIntOrFloat())
    return success();
  return refuse(op) << "names @" << op.getName()
                    << ", but only a packed constant can go to the device";
}

static LogicalResult checkHostOp(Operation *op, SymbolTable &symbols,
                                 Device device) {
  if (isa<func::ReturnOp, OverlapOp, RequireOp, ResultShapeOp, ScratchOp,
          WorkspaceOp>(op))
    return success();
  if (isa<CublasLtOp, LaunchOp, MultiprocessorsOp, TensorMapOp>(op)) {
    if (device == Device::Cpu)
      return refuse(op) << "cannot run on the device 'cpu'";
    return isa<LaunchOp>(op) ? checkLaunch(cast<LaunchOp>(op)) : success();
  }
  if (isa<cf::AssertOp>(op))
    return refuse(op) << "would abort the caller; use kx.require";

  // What the passes after this one lower. A strided memref.copy would call a
  // library that is not there.
  static constexpr StringRef kDialects[] = {
      "affine", "arith", "complex", "llvm", "math", "memref", "scf", "ub"};
  if (!llvm::is_contained(kDialects, op->getName().getDialectNamespace()) ||
      isa<memref::CopyOp>(op))
    return refuse(op) << "has no lowering for the "
                      << (device == Device::Cpu ? "CPU" : "GPU");
  if (device == Device::Cpu)
    return success();

  if (auto global = dyn_cast<memref::GetGlobalOp>(op))
    return checkDeviceConstant(global, symbols);
  if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
      !isMemoryEffectFree(op))
    return refuse(op) << "would run on the host, but every memref is device "
                         "memory";
  return success();
}

static LogicalResult checkFunction(func::FuncOp function, SymbolTable &symbols,
                                   Device device) {
  StringRef name = function.getName();
  auto refuseFunction = [&] {
    return emitError(function.getLoc()) << "@" << name << " ";
  };
  if (symbols.lookup((name + "_query").str()))
    return refuseFunction()
           << "needs the name @" << name << "_query, which is taken";
  if (!function.getBody().hasOneBlock())
    return refuseFunction()
           << "has more than one block; use scf's control flow";
  WalkResult result =
      function.front().walk<WalkOrder::PreOrder>([&](Operation *op) {
        return WalkResult(checkHostOp(op, symbols, device));
      });
  return failure(result.wasInterrupted());
}

/// Names like kxLaunch are the runtime's, and may only be declared.
static LogicalResult checkNames(ModuleOp module) {
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    auto function = dyn_cast<LLVM::LLVMFuncOp>(*symbol);
    StringRef rest = symbol.getName();
    if (rest.consume_front("kx") && !rest.empty() && llvm::isUpper(rest[0]) &&
        !(function && function.isExternal()))
      return emitError(symbol.getLoc()) << "the name @" << symbol.getName()
                                        << " is reserved for the runtime";
  }
  return success();
}

static LogicalResult lowerModule(ModuleOp module, Device device) {
  if (failed(checkNames(module)))
    return failure();
  ModuleSymbols symbols(module);
  SmallVector<func::FuncOp> functions, unreachable;
  for (auto function : module.getOps<func::FuncOp>())
    (function.isPublic() ? functions : unreachable).push_back(function);
  for (func::FuncOp function : functions)
    if (failed(checkFunction(function, symbols.table, device)))
      return failure();
  // No func.call got past the checks.
  for (func::FuncOp function : unreachable)
    symbols.table.erase(function);

  FailureOr<KernelArray> kernels = KernelArray::emit(module, symbols, device);
  if (failed(kernels))
    return failure();
  for (func::FuncOp function : functions)
    if (failed(lowerFunction(function, symbols, *kernels, device)))
      return failure();
  for (Operation &op : llvm::make_early_inc_range(module.getOps()))
    if (isa<gpu::BinaryOp, gpu::GPUModuleOp>(op))
      op.erase();
  module->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
  return success();
}

namespace {
struct ConvertKxToRuntimePass
    : kx::impl::ConvertKxToRuntimePassBase<ConvertKxToRuntimePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<ub::UBDialect>();
  }

  void runOnOperation() override {
    if (failed(lowerModule(getOperation(), device)))
      signalPassFailure();
  }
};
} // namespace
