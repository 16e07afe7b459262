//===- Halves.cpp - f16 and bf16 on a host that may have neither ----------===//

#include "Lowering.h"

#include "Kx/Runtime/Emulator.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::kx::emulator {

static bool isHalf(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

static Value getHalfFormat(CallBuilder &b, Type half) {
  return b.i32(half.isF16() ? KX_EMU_F16 : KX_EMU_BF16);
}

/// Converts a scalar, or each element of a vector, to `element`.
static Value mapElements(CallBuilder &b, Value value, Type element,
                         function_ref<Value(Value)> convert) {
  auto vector = dyn_cast<VectorType>(value.getType());
  if (!vector)
    return convert(value);
  Value result = LLVM::PoisonOp::create(b, vector.clone(element));
  for (int64_t i = 0; i < vector.getNumElements(); ++i) {
    Value converted =
        convert(LLVM::ExtractElementOp::create(b, value, b.i32(i)));
    result = LLVM::InsertElementOp::create(b, result, converted, b.i32(i));
  }
  return result;
}

static Value widen(CallBuilder &b, Value halves, Type element) {
  return mapElements(b, halves, element, [&](Value half) -> Value {
    Value wide = b.call(
        "kxEmuWiden", b.getF32Type(),
        {getHalfFormat(b, half.getType()), b.bits(half, b.getI32Type())});
    return element.isF32() ? wide : LLVM::FPExtOp::create(b, element, wide);
  });
}

static Value narrow(CallBuilder &b, Value values, Type element) {
  return mapElements(b, values, element, [&](Value value) -> Value {
    if (!value.getType().isF64())
      value = LLVM::FPExtOp::create(b, b.getF64Type(), value);
    Value bits = b.call("kxEmuNarrow", b.getI32Type(),
                        {getHalfFormat(b, element), value});
    return LLVM::BitcastOp::create(
        b, element, LLVM::TruncOp::create(b, b.getI16Type(), bits));
  });
}

static Value getConstantBits(CallBuilder &b, LLVM::ConstantOp constant) {
  Type type = withElement(constant.getType(), b.getI16Type());
  Attribute bits;
  if (auto scalar = dyn_cast<FloatAttr>(constant.getValue()))
    bits = b.getIntegerAttr(type, scalar.getValue().bitcastToAPInt());
  else
    bits = cast<DenseElementsAttr>(constant.getValue()).bitcast(b.getI16Type());
  return LLVM::ConstantOp::create(b, type, bits);
}

/// `op` again, on f32 in the place of each half.
static Value computeInF32(CallBuilder &b, Operation *op) {
  SmallVector<Value> operands = op->getOperands();
  for (Value &operand : operands)
    if (isHalf(operand.getType()))
      operand = widen(b, operand, b.getF32Type());
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);

  Value result = wide->getResult(0);
  Type type = result.getType();
  if (!isHalf(type))
    return result;
  result.setType(withElement(type, b.getF32Type()));
  return narrow(b, result, getElementTypeOrSelf(type));
}

static bool computesOnHalves(Operation *op) {
  bool movesBits =
      isa<LLVM::LoadOp, LLVM::BitcastOp, LLVM::SelectOp, LLVM::FreezeOp,
          LLVM::ExtractElementOp, LLVM::InsertElementOp, LLVM::ShuffleVectorOp,
          LLVM::ExtractValueOp, LLVM::InsertValueOp, LLVM::PoisonOp,
          LLVM::UndefOp, LLVM::ZeroOp>(op);
  return op->getNumResults() == 1 && !movesBits &&
         (isHalf(op->getResult(0).getType()) ||
          llvm::any_of(op->getOperandTypes(), isHalf));
}

void eliminateHalves(LLVM::LLVMFuncOp function, CallBuilder &b) {
  for (Operation *op : collectOps(function)) {
    if (!computesOnHalves(op))
      continue;
    b.moveTo(op);
    Type type = op->getResult(0).getType();
    Value replacement;
    if (auto constant = dyn_cast<LLVM::ConstantOp>(op))
      replacement =
          LLVM::BitcastOp::create(b, type, getConstantBits(b, constant));
    else if (isa<LLVM::FPExtOp>(op))
      replacement = widen(b, op->getOperand(0), getElementTypeOrSelf(type));
    else if (isa<LLVM::FPTruncOp>(op))
      replacement = narrow(b, op->getOperand(0), getElementTypeOrSelf(type));
    else
      replacement = computeInF32(b, op);
    op->getResult(0).replaceAllUsesWith(replacement);
    op->erase();
  }

  // What is left only moves bits.
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FloatType type) -> Type {
    return type.getWidth() == 16 ? Type(b.getI16Type()) : type;
  });
  function.walk([&](Operation *op) {
    replacer.replaceElementsIn(op, /*replaceAttrs=*/false,
                               /*replaceLocs=*/false, /*replaceTypes=*/true);
    if (auto gep = dyn_cast<LLVM::GEPOp>(op))
      gep.setElemType(replacer.replace(gep.getElemType()));
  });
}

} // namespace mlir::kx::emulator
