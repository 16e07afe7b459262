//===- AbiBuilder.cpp - Builds code that talks to the runtime -------------===//

#include "AbiBuilder.h"

#include "Kx/Dialect/Elements.h"
#include "Kx/Runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

LLVM::GlobalOp ModuleSymbols::getString(StringRef bytes) {
  LLVM::GlobalOp &global = strings[bytes];
  if (global)
    return global;
  ImplicitLocOpBuilder b(table.getOp()->getLoc(), table.getOp()->getContext());
  std::string terminated = bytes.str() + '\0';
  auto type = LLVM::LLVMArrayType::get(b.getI8Type(), terminated.size());
  return global = add(LLVM::GlobalOp::create(
             b, type, /*isConstant=*/true, LLVM::Linkage::Private,
             "kx.string" + std::to_string(strings.size()),
             b.getStringAttr(terminated), /*alignment=*/8));
}

LLVM::LLVMFuncOp ModuleSymbols::getFunction(StringRef name, Type result,
                                            TypeRange inputs) {
  if (auto declared = table.lookup<LLVM::LLVMFuncOp>(name))
    return declared;
  ImplicitLocOpBuilder b(table.getOp()->getLoc(), table.getOp()->getContext());
  return add(LLVM::LLVMFuncOp::create(
      b, name, LLVM::LLVMFunctionType::get(result, llvm::to_vector(inputs))));
}

AbiBuilder::AbiBuilder(ModuleSymbols &symbols, Operation *before,
                       StringRef name, unsigned numArguments)
    : ImplicitLocOpBuilder(before->getLoc(), before), symbols(symbols),
      converter(getContext()) {
  SmallVector<Type> pointers(numArguments, getPointerType());
  function = func::FuncOp::create(*this, name,
                                  getFunctionType(pointers, getI32Type()));
  Block *entry = function.addEntryBlock();
  exit = createBlock(&function.getBody(), function.end(), getI32Type(),
                     {getLoc()});
  func::ReturnOp::create(*this, exit->getArguments());
  setInsertionPointToEnd(entry);
}

Value AbiBuilder::i32(int32_t value) {
  return arith::ConstantIntOp::create(*this, value, 32);
}

Value AbiBuilder::i64(int64_t value) {
  return arith::ConstantIntOp::create(*this, value, 64);
}

Value AbiBuilder::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value AbiBuilder::null() {
  return LLVM::ZeroOp::create(*this, getPointerType());
}

Value AbiBuilder::string(StringRef text) {
  return LLVM::AddressOfOp::create(*this, symbols.getString(text));
}

Value AbiBuilder::toI64(Value value) {
  if (!value.getType().isIndex())
    return value;
  return createOrFold<arith::IndexCastOp>(getI64Type(), value);
}

Value AbiBuilder::toIndex(Value value) {
  if (value.getType().isIndex())
    return value;
  return createOrFold<arith::IndexCastOp>(getIndexType(), value);
}

Value AbiBuilder::advance(Value pointer, Value bytes) {
  return createOrFold<LLVM::GEPOp>(getPointerType(), getI8Type(), pointer,
                                   ValueRange(toI64(bytes)));
}

Value AbiBuilder::advance(Value pointer, int64_t bytes) {
  return bytes ? advance(pointer, i64(bytes)) : pointer;
}

Value AbiBuilder::load(Type type, Value pointer, int64_t offset) {
  return LLVM::LoadOp::create(*this, type, advance(pointer, offset));
}

void AbiBuilder::store(Value value, Value pointer, int64_t offset) {
  value = toI64(value);
  LLVM::StoreOp::create(*this, value, advance(pointer, offset));
}

Value AbiBuilder::allocate(int64_t bytes, unsigned alignment) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&function.front());
  return LLVM::AllocaOp::create(*this, getPointerType(), getI8Type(),
                                i64(bytes), alignment);
}

Value AbiBuilder::array(ValueRange values) {
  if (values.empty())
    return null();
  Value memory = allocate(8 * values.size());
  for (auto [i, value] : llvm::enumerate(values))
    store(value, memory, 8 * i);
  return memory;
}

Value AbiBuilder::makeMemRef(MemRefType type, Value data, ValueRange sizes,
                             ValueRange strides) {
  // A static offset is added back by whoever reads the memref.
  int64_t offset = type.getStridesAndOffset().second;
  if (ShapedType::isDynamic(offset))
    offset = 0;
  Value base = advance(data, -offset * getElementBytes(type.getElementType()));

  Location loc = getLoc();
  auto descriptor =
      MemRefDescriptor::poison(*this, loc, converter.convertType(type));
  descriptor.setAllocatedPtr(*this, loc, base);
  descriptor.setAlignedPtr(*this, loc, base);
  descriptor.setConstantOffset(*this, loc, offset);
  for (auto [i, size, stride] : llvm::enumerate(sizes, strides)) {
    descriptor.setSize(*this, loc, i, toI64(size));
    descriptor.setStride(*this, loc, i, toI64(stride));
  }
  return UnrealizedConversionCastOp::create(*this, type, Value(descriptor))
      .getResult(0);
}

SmallVector<Value> AbiBuilder::getPackedStrides(ValueRange sizes) {
  SmallVector<Value> strides(sizes.size(), index(1));
  for (int i = int(sizes.size()) - 1; i > 0; --i)
    strides[i - 1] = createOrFold<arith::MulIOp>(sizes[i], strides[i]);
  return strides;
}

Value AbiBuilder::getDescriptor(Value memref) {
  Type type = converter.convertType(memref.getType());
  return UnrealizedConversionCastOp::create(*this, type, memref).getResult(0);
}

Value AbiBuilder::getData(Value memref) {
  return MemRefDescriptor(getDescriptor(memref))
      .bufferPtr(*this, getLoc(), converter,
                 cast<MemRefType>(memref.getType()));
}

Value AbiBuilder::getSize(Value memref, unsigned dimension) {
  return MemRefDescriptor(getDescriptor(memref))
      .size(*this, getLoc(), dimension);
}

Value AbiBuilder::getStride(Value memref, unsigned dimension) {
  return MemRefDescriptor(getDescriptor(memref))
      .stride(*this, getLoc(), dimension);
}

Value AbiBuilder::call(StringRef name, ValueRange arguments) {
  SmallVector<Value> operands = {getCallContext()};
  for (Value argument : arguments)
    operands.push_back(toI64(argument));
  LLVM::LLVMFuncOp callee =
      symbols.getFunction(name, getI32Type(), TypeRange(ValueRange(operands)));
  return LLVM::CallOp::create(*this, callee, operands).getResult();
}

void AbiBuilder::failUnless(Value condition, StringRef message,
                            ValueRange values) {
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPoint(branch.elseYield());
  call("kxFail", {string(message), array(values), i32(values.size())});
}

Value AbiBuilder::loadStatus() {
  return load(getI32Type(), getCallContext(), offsetof(KxContext, status));
}

void AbiBuilder::returnOnFailure(Value status) {
  if (!status)
    status = loadStatus();
  Value succeeded = arith::CmpIOp::create(*this, arith::CmpIPredicate::eq,
                                          status, i32(KX_SUCCESS));
  Block *current = getInsertionBlock();
  Block *next = createBlock(exit);
  setInsertionPointToEnd(current);
  cf::CondBranchOp::create(*this, succeeded, next, ValueRange(), exit, status);
  setInsertionPointToEnd(next);
}

void AbiBuilder::returnStatus() {
  cf::BranchOp::create(*this, exit, loadStatus());
}
