//===- AbiBuilder.h - Builds code that talks to the runtime -----*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_ABIBUILDER_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_ABIBUILDER_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::kx::host {

/// Adds constants and declarations to a module, each once.
class ModuleSymbols {
public:
  explicit ModuleSymbols(ModuleOp module) : table(module) {}

  /// `bytes` and a final NUL, aligned to 8.
  LLVM::GlobalOp getString(StringRef bytes);
  LLVM::LLVMFuncOp getFunction(StringRef name, Type result, TypeRange inputs);

  /// Puts `op` at the start of the module, renamed if its name is taken.
  template <typename OpTy>
  OpTy add(OpTy op) {
    table.insert(op, cast<ModuleOp>(table.getOp()).begin());
    return op;
  }

  SymbolTable table;

private:
  llvm::StringMap<LLVM::GlobalOp> strings;
};

/// Builds a function whose first argument is a KxContext and whose result is a
/// KxStatus. Fields of C structs are addressed by their `offsetof`.
class AbiBuilder : public ImplicitLocOpBuilder {
public:
  /// Creates the function, with `numArguments` pointers, in front of `before`.
  AbiBuilder(ModuleSymbols &symbols, Operation *before, StringRef name,
             unsigned numArguments);

  func::FuncOp getFunction() { return function; }
  Value getCallContext() { return function.getArgument(0); }
  Type getPointerType() { return LLVM::LLVMPointerType::get(getContext()); }

  Value i32(int32_t value);
  Value i64(int64_t value);
  Value index(int64_t value);
  Value null();
  Value string(StringRef text);
  /// Casts an index to i64 or an i64 to index, if `value` is not one already.
  Value toI64(Value value);
  Value toIndex(Value value);

  Value advance(Value pointer, Value bytes);
  Value advance(Value pointer, int64_t bytes);
  Value load(Type type, Value pointer, int64_t offset);
  /// An index is stored as an i64.
  void store(Value value, Value pointer, int64_t offset);
  /// Stack memory in the entry block, so that loops do not grow the frame.
  Value allocate(int64_t bytes, unsigned alignment = 8);
  /// A new stack array of `values`, which take 8 bytes each.
  Value array(ValueRange values);

  /// The memref whose first element is at `data`. Sizes and strides are
  /// indices.
  Value makeMemRef(MemRefType type, Value data, ValueRange sizes,
                   ValueRange strides);
  SmallVector<Value> getPackedStrides(ValueRange sizes);
  /// The address of a memref's first element.
  Value getData(Value memref);
  /// A size or a stride of a memref, as an i64.
  Value getSize(Value memref, unsigned dimension);
  Value getStride(Value memref, unsigned dimension);

  /// Calls a function of Calls.h, with the context as its first argument.
  Value call(StringRef name, ValueRange arguments);
  /// Calls kxFail unless `condition` holds.
  void failUnless(Value condition, StringRef message, ValueRange values = {});
  /// Goes on in a new block if `status`, by default the context's, is success.
  /// The insertion point must be the end of a block of the function itself.
  void returnOnFailure(Value status = {});
  void returnStatus();

private:
  Value loadStatus();
  Value getDescriptor(Value memref);

  ModuleSymbols &symbols;
  LLVMTypeConverter converter;
  func::FuncOp function;
  /// Returns its argument.
  Block *exit;
};

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_ABIBUILDER_H
