//===- Jit.h - Host code in this process's memory ---------------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_JIT_H
#define KX_LIB_DRIVER_JIT_H

#include "Kx/Runtime/Abi.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir::kx {

/// A lowered module's machine code. Its destructors run when it goes.
class Jit {
public:
  /// Returns the object of a module in the LLVM dialect, for this very
  /// processor. Failures are diagnostics.
  static FailureOr<std::string> compile(ModuleOp module, KxDevice device);

  static llvm::Expected<std::unique_ptr<Jit>> load(StringRef object);
  ~Jit();

  struct Function {
    KxEntry entry = nullptr;
    KxQuery query = nullptr;
  };
  llvm::Expected<Function> lookup(StringRef name);

private:
  Jit();

  template <typename Pointer>
  llvm::Error find(const Twine &symbol, Pointer &pointer);

  std::unique_ptr<llvm::orc::LLJIT> engine;
  void (*finalize)() = nullptr;
  /// The causes of failures, which ORC reports apart from the failures.
  std::string errors;
};

} // namespace mlir::kx

#endif // KX_LIB_DRIVER_JIT_H
