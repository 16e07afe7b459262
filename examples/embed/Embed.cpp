//===- Embed.cpp - A compiler that hands its QR to Kx ---------------------===//
//
// embed cpu|cuda INPUT.mlir OUTPUT.ll
//
//===----------------------------------------------------------------------===//

#include "Kx/Conversion/Pipelines.h"
#include "Kx/InitAll.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

using namespace mlir;

/// Writes a call to the built-in function as a kx.qr and a kx.form_q.
static LogicalResult expandBuiltIn(func::CallOp call) {
  if (call.getCallee() != "orthonormalize")
    return success();
  auto type = call.getNumOperands() == 1 && call.getNumResults() == 1
                  ? dyn_cast<RankedTensorType>(call.getOperand(0).getType())
                  : nullptr;
  if (!type || type.getRank() != 2 || !type.hasStaticShape() ||
      call.getType(0) != type)
    return call.emitError("takes and gives one matrix of static shape");

  ImplicitLocOpBuilder b(call.getLoc(), call);
  auto createEmpty = [&](ArrayRef<int64_t> shape) -> Value {
    return tensor::EmptyOp::create(b, shape, type.getElementType());
  };
  Value h = createEmpty(type.getShape()), tau = createEmpty(type.getDimSize(1));
  auto qr =
      kx::QrOp::create(b, TypeRange{type, tau.getType()}, call.getOperand(0), h,
                       tau, kx::PrecisionAttr(), /*schedules=*/ArrayAttr());
  auto form = kx::FormQOp::create(
      b, type, qr.getResult(0), qr.getResult(1), createEmpty(type.getShape()),
      /*complete=*/false, /*positive=*/true, /*schedules=*/ArrayAttr());
  call->replaceAllUsesWith(form);
  call.erase();
  return success();
}

static LogicalResult lower(ModuleOp module, StringRef device) {
  if (module
          .walk([](func::CallOp call) -> WalkResult {
            return expandBuiltIn(call);
          })
          .wasInterrupted())
    return failure();
  PassManager pm(module.getContext(), ModuleOp::getOperationName());
  if (device == "cuda")
    kx::buildLowerToCudaPipeline(pm, {});
  else
    kx::buildLowerToCpuPipeline(pm, {});
  return pm.run(module);
}

int main(int argc, char **argv) {
  if (argc != 4) {
    llvm::errs() << "usage: embed cpu|cuda INPUT.mlir OUTPUT.ll\n";
    return 2;
  }
  DialectRegistry registry;
  kx::registerKx(registry);
  MLIRContext context(registry);
  context.loadDialect<kx::KxDialect>();

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[2], &context);
  if (!module || failed(lower(*module, argv[1])))
    return 1;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(*module, llvmContext);
  if (!translated)
    return 1;
  llvm::ExitOnError("embed: ")(
      llvm::writeToOutput(argv[3], [&](raw_ostream &os) {
        os << *translated;
        return llvm::Error::success();
      }));
  return 0;
}
