//===- Lowering.h - The steps from an NVVM kernel to host code --*- C++ -*-===//

#ifndef KX_LIB_EMULATOR_LOWERING_H
#define KX_LIB_EMULATOR_LOWERING_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::kx::emulator {

/// Writes calls to Kx/Runtime/Emulator.h into one host function.
class CallBuilder : public ImplicitLocOpBuilder {
public:
  CallBuilder(LLVM::LLVMFuncOp function, SymbolTable &symbols);

  /// What follows goes before `op`, and has its location.
  void moveTo(Operation *op);

  /// Declares `name` on first use. `result` is null for a void function.
  Value call(StringRef name, Type result, ValueRange operands);
  void call(StringRef name, ValueRange operands) { call(name, {}, operands); }

  Value i32(int64_t value);
  /// `pointer` as an i64.
  Value address(Value pointer);
  /// The bits of a scalar, zero-extended to `type`.
  Value bits(Value scalar, Type type);
  /// A C string that names the current location.
  Value site();
  /// A place in the thread's buffer for the registers of one instruction.
  Value registers(unsigned offset);

  LLVM::LLVMPointerType getPointerType();

private:
  /// For values that the whole function shares.
  OpBuilder atEntry();

  LLVM::LLVMFuncOp function;
  SymbolTable &symbols;
  DenseMap<int64_t, Value> constants;
  DenseMap<Location, Value> sites;
  DenseMap<unsigned, Value> registerPlaces;
};

/// Lowers scf and arith.
LogicalResult lowerToLLVMDialect(LLVM::LLVMFuncOp function);

/// Makes each memory access and integer division pass a check first. Fails on
/// an access that cannot be checked.
LogicalResult insertChecks(LLVM::LLVMFuncOp function, CallBuilder &b);

/// Replaces each NVVM instruction by its model. Fails on one that has none.
LogicalResult lowerInstructions(LLVM::LLVMFuncOp function, CallBuilder &b);

/// Turns f16 and bf16 into i16, and their arithmetic into that of f32.
void eliminateHalves(LLVM::LLVMFuncOp function, CallBuilder &b);

/// The ops of `function`, for a loop that adds and erases some.
SmallVector<Operation *> collectOps(LLVM::LLVMFuncOp function);

} // namespace mlir::kx::emulator

#endif // KX_LIB_EMULATOR_LOWERING_H
