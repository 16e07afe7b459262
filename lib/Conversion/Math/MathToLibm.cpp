//===- MathToLibm.cpp - The host's math ops as calls to libm --------------===//

#include "ExpandMath.h"

#include "Kx/Conversion/Math.h"
#include "Kx/Conversion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::kx {

#define GEN_PASS_DEF_CONVERTKXMATHTOLIBMPASS
#include "Kx/Conversion/Passes.h.inc"

static LLVM::LLVMFuncOp declare(SymbolTable &symbols, StringRef name,
                                ValueRange operands) {
  OpBuilder b(symbols.getOp()->getContext());
  auto function = LLVM::LLVMFuncOp::create(
      b, b.getUnknownLoc(),
      ((symbols.lookup(name) ? kLibmPrefix : "") + name).str(),
      LLVM::LLVMFunctionType::get(operands.front().getType(),
                                  llvm::to_vector(operands.getTypes())));
  // Nothing reads errno, so LLVM may move and merge the calls.
  function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
      b.getContext(), SmallVector(6, LLVM::ModRefInfo::NoModRef)));
  function.setNoUnwind(true);
  function.setWillReturn(true);
  symbols.insert(function);
  return function;
}

/// Where the processor has an instruction that rounds to bf16, LLVM would take
/// it, though it flushes subnormal numbers to zero. Upstream widens every other
/// op of `math`.
static void widenFma(math::FmaOp op) {
  if (!op.getType().isBF16())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type wide = b.getF32Type();
  Value result = math::FmaOp::create(b, convertFloat(b, op.getA(), wide),
                                     convertFloat(b, op.getB(), wide),
                                     convertFloat(b, op.getC(), wide));
  op.replaceAllUsesWith(convertFloat(b, result, op.getType()));
  op.erase();
}

namespace {
struct ConvertKxMathToLibm
    : impl::ConvertKxMathToLibmPassBase<ConvertKxMathToLibm> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    llvm::StringMap<LLVM::LLVMFuncOp> declared;
    auto call = [&](ImplicitLocOpBuilder &b, StringRef name,
                    ValueRange operands) -> Value {
      std::string symbol =
          (name + (operands.front().getType().isF32() ? "f" : "")).str();
      LLVM::LLVMFuncOp &function = declared[symbol];
      if (!function)
        function = declare(symbols, symbol, operands);
      return LLVM::CallOp::create(b, function, operands).getResult();
    };
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      function.walk(widenFma);
      expandMath(function, call);
    }
  }
};
} // namespace

} // namespace mlir::kx
