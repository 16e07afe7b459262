//===- Programs.h - Programs that hold one op -------------------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_TUNER_PROGRAMS_H
#define KX_LIB_DRIVER_TUNER_PROGRAMS_H

#include "Options.h"

namespace mlir::kx::tuner {

/// The text of a function from `inputs` to `outputs`, with a copy of `op` that
/// has the attributes of `choice` in place of its own schedules and back end.
std::string isolate(Operation *op, ArrayRef<KxBuffer> inputs,
                    ArrayRef<KxBuffer> outputs, DictionaryAttr choice);

/// A compiled function, or the reason why there is none.
class Program {
public:
  Program(StringRef text, KxDevice device, const std::string &chip);

  StringRef getDiagnostics() const {
    return kxProgramDiagnostics(handle.get());
  }
  /// Null if the text did not compile.
  const KxFunction *getFunction() const {
    return kxProgramFunction(handle.get(), 0);
  }

private:
  std::unique_ptr<KxProgram, void (*)(KxProgram *)> handle;
};

} // namespace mlir::kx::tuner

#endif // KX_LIB_DRIVER_TUNER_PROGRAMS_H
