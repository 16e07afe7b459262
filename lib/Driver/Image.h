//===- Image.h - A compiled program that is not loaded ----------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_IMAGE_H
#define KX_LIB_DRIVER_IMAGE_H

#include "Options.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kx {

struct Image {
  struct Function {
    std::string name;
    std::vector<KxArrayType> inputs, outputs;
  };

  /// Lowers `module` in place. Failures are diagnostics.
  LogicalResult compile(ModuleOp module, const Options &options);

  /// Only the build of Kx that printed the bytes parses them.
  std::string print() const;
  static std::optional<Image> parse(StringRef bytes);

  std::vector<Function> functions;
  std::string diagnostics, explanation, object;
};

} // namespace mlir::kx

#endif // KX_LIB_DRIVER_IMAGE_H
