//===- CallBuilder.cpp - Calls from emulated code to the runtime ----------===//

#include "Lowering.h"

#include "llvm/Support/Path.h"

namespace mlir::kx::emulator {

/// Enough for every mma.sync and wgmma that has a model.
static constexpr int kRegisterWords = 64;

CallBuilder::CallBuilder(LLVM::LLVMFuncOp function, SymbolTable &symbols)
    : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
      function(function), symbols(symbols) {}

void CallBuilder::moveTo(Operation *op) {
  setInsertionPoint(op);
  setLoc(op->getLoc());
}

OpBuilder CallBuilder::atEntry() {
  return OpBuilder::atBlockBegin(&function.front());
}

LLVM::LLVMPointerType CallBuilder::getPointerType() {
  return LLVM::LLVMPointerType::get(getContext());
}

Value CallBuilder::call(StringRef name, Type result, ValueRange operands) {
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder outside(function);
    callee = LLVM::LLVMFuncOp::create(
        outside, getUnknownLoc(), name,
        LLVM::LLVMFunctionType::get(
            result ? result : LLVM::LLVMVoidType::get(getContext()),
            llvm::to_vector(operands.getTypes())));
    symbols.insert(callee);
  }
  return LLVM::CallOp::create(*this, callee, operands).getResult();
}

Value CallBuilder::i32(int64_t value) {
  Value &constant = constants[value];
  if (!constant) {
    OpBuilder entry = atEntry();
    constant = LLVM::ConstantOp::create(entry, getLoc(), getI32Type(), value);
  }
  return constant;
}

Value CallBuilder::address(Value pointer) {
  return LLVM::PtrToIntOp::create(*this, getI64Type(), pointer);
}

Value CallBuilder::bits(Value scalar, Type type) {
  Type integer = getIntegerType(scalar.getType().getIntOrFloatBitWidth());
  if (scalar.getType() != integer)
    scalar = LLVM::BitcastOp::create(*this, integer, scalar);
  return integer == type ? scalar : LLVM::ZExtOp::create(*this, type, scalar);
}

Value CallBuilder::site() {
  Value &pointer = sites[getLoc()];
  if (pointer)
    return pointer;

  std::string text;
  if (auto place = getLoc()->findInstanceOf<FileLineColLoc>())
    text = (llvm::sys::path::filename(place.getFilename().getValue()) + ":" +
            Twine(place.getLine()))
               .str();
  text.push_back('\0');

  OpBuilder outside(function), entry = atEntry();
  auto global = LLVM::GlobalOp::create(
      outside, getUnknownLoc(),
      LLVM::LLVMArrayType::get(getI8Type(), text.size()), /*isConstant=*/true,
      LLVM::Linkage::Private,
      (function.getName() + ".site" + Twine(sites.size())).str(),
      getStringAttr(text));
  symbols.insert(global);
  return pointer = LLVM::AddressOfOp::create(entry, getLoc(), global);
}

Value CallBuilder::registers(unsigned offset) {
  if (Value known = registerPlaces.lookup(offset))
    return known;

  OpBuilder entry = atEntry();
  Value place;
  if (offset == 0) {
    Value words =
        LLVM::ConstantOp::create(entry, getLoc(), getI32Type(), kRegisterWords);
    place = LLVM::AllocaOp::create(entry, getLoc(), getPointerType(),
                                   getI64Type(), words, /*alignment=*/8);
  } else {
    Value base = registers(0);
    entry.setInsertionPointAfterValue(base);
    place = LLVM::GEPOp::create(entry, getLoc(), getPointerType(), getI8Type(),
                                base, LLVM::GEPArg(offset));
  }
  return registerPlaces[offset] = place;
}

SmallVector<Operation *> collectOps(LLVM::LLVMFuncOp function) {
  return llvm::to_vector(llvm::make_pointer_range(function.getOps()));
}

} // namespace mlir::kx::emulator
