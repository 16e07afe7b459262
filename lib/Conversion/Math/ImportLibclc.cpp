//===- ImportLibclc.cpp - libclc's functions in the LLVM dialect ----------===//

#include "ImportLibclc.h"

#include "Kx/Conversion/Math.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

namespace mlir::kx {

alignas(4) static constexpr uint8_t kBitcode[] = {
#include "Libclc.inc"
};

static constexpr StringLiteral kPrefix = "__kx_libclc_";

/// A module of the function `symbol`, and of all that it needs. Null if libclc
/// lacks it.
static std::unique_ptr<llvm::Module> extract(StringRef symbol,
                                             llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> library =
      llvm::cantFail(llvm::getLazyBitcodeModule(
          {llvm::toStringRef(ArrayRef(kBitcode)), "libclc"}, context));
  llvm::Function *function = library->getFunction(symbol);
  if (!function)
    return nullptr;
  auto module = std::make_unique<llvm::Module>("libclc", context);
  module->getOrInsertFunction(symbol, function->getFunctionType());
  if (llvm::Linker::linkModules(*module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded))
    return nullptr;
  return module;
}

/// Leaves a processor no choice of result, so that all give the same bits.
static void pinArithmetic(llvm::Function &function) {
  using namespace llvm;
  for (Instruction &step : make_early_inc_range(instructions(function))) {
    step.dropUnknownNonDebugMetadata();
    if (isa<FPMathOperator>(step))
      step.copyFastMathFlags(FastMathFlags());
    if (auto *call = dyn_cast<IntrinsicInst>(&step);
        call && call->getIntrinsicID() == Intrinsic::fmuladd)
      call->setCalledFunction(Intrinsic::getOrInsertDeclaration(
          function.getParent(), Intrinsic::fma, call->getType()));
    // Some functions convert a NaN or a huge number, and index a table by it.
    if (isa<FPToSIInst, FPToUIInst>(step)) {
      step.replaceAllUsesWith(IRBuilder<>(&step).CreateIntrinsic(
          step.getType(),
          isa<FPToSIInst>(step) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
          step.getOperand(0)));
      step.eraseFromParent();
    }
  }
}

/// Makes what `module` defines private, and fit for any target.
static void prepare(llvm::Module &module) {
  module.setDataLayout("");
  for (llvm::Function &function : module)
    if (!function.isDeclaration()) {
      function.setAttributes({});
      // ptxas would keep the call, even in a reduction's inner loop.
      function.addFnAttr(llvm::Attribute::AlwaysInline);
      pinArithmetic(function);
    }
  for (llvm::GlobalObject &object : module.global_objects())
    if (!object.isDeclaration()) {
      object.setName(kPrefix + object.getName());
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
}

/// Constant memory serves a warp one address at a time, and each lane has its
/// own index into a table.
static void moveTablesToGlobalMemory(ModuleOp module) {
  constexpr unsigned kGlobal = 1, kConstant = 4;
  for (auto table : module.getOps<LLVM::GlobalOp>())
    if (table.getAddrSpace() == kConstant)
      table.setAddrSpace(kGlobal);
  AttrTypeReplacer replacer;
  replacer.addReplacement([](LLVM::LLVMPointerType type) {
    return type.getAddressSpace() == kConstant
               ? LLVM::LLVMPointerType::get(type.getContext(), kGlobal)
               : type;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

LLVM::LLVMFuncOp importFromLibclc(SymbolTable &symbols, StringRef name,
                                  TypeRange operands) {
  // OpenCL overloads its functions, and mangles their names as C++ does.
  std::string mangled = ("_Z" + Twine(name.size()) + name).str();
  mangled.append(operands.size(), operands.front().isF32() ? 'f' : 'd');
  std::string symbol = (kPrefix + mangled).str();
  if (auto known = symbols.lookup<LLVM::LLVMFuncOp>(symbol))
    return known;

  Operation *destination = symbols.getOp();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> extracted = extract(mangled, context);
  if (!extracted) {
    emitError(destination->getLoc(), "the embedded libclc lacks ") << mangled;
    return nullptr;
  }
  prepare(*extracted);
  OwningOpRef<ModuleOp> imported = translateLLVMIRToModule(
      std::move(extracted), destination->getContext(),
      /*emitExpensiveWarnings=*/false, /*dropDICompositeTypeElements=*/false,
      /*loadAllDialects=*/false);
  if (!imported)
    return nullptr;
  moveTablesToGlobalMemory(*imported);

  // Functions share tables, so some may be there already. Intrinsics need no
  // declaration.
  for (Operation &op : llvm::make_early_inc_range(imported->getOps()))
    if (auto each = dyn_cast<SymbolOpInterface>(op);
        each && each.getName().starts_with(kPrefix) &&
        !symbols.lookup(each.getName())) {
      op.remove();
      symbols.insert(&op, destination->getRegion(0).front().begin());
    }
  return symbols.lookup<LLVM::LLVMFuncOp>(symbol);
}

bool isLibclcCall(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call && call.getCallee().value_or("").starts_with(kPrefix);
}

void registerLibclcDependencies(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, DLTIDialect, math::MathDialect,
                  scf::SCFDialect>();
  registerLLVMDialectImport(registry);
}

} // namespace mlir::kx
