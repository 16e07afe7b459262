//===- Jit.h - Host code in this process's memory ---------------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_JIT_H
#define KX_LIB_DRIVER_JIT_H

#include "Kx/Runtime/Abi.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir::kx {

/// A lowered module's machine code. Its destructors run when it goes.
class Jit {
public:
  /// `module` is in the LLVM dialect. Failures are diagnostics.
  static std::unique_ptr<Jit> create(ModuleOp module, KxDevice device);
  ~Jit();

  struct Function {
    KxEntry entry = nullptr;
    KxQuery query = nullptr;
  };
  /// A failure is a diagnostic at `loc`.
  FailureOr<Function> lookup(StringRef name, Location loc);

private:
  Jit();

  std::unique_ptr<llvm::orc::LLJIT> engine;
  /// The causes of failures, which ORC reports apart from the failures.
  std::string errors;
};

} // namespace mlir::kx

#endif // KX_LIB_DRIVER_JIT_H
