//===- Buffers.h - Between a KxBuffer and a memref --------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_BUFFERS_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_BUFFERS_H

#include "AbiBuilder.h"

namespace mlir::kx::host {

/// An argument of a public function, and its place in the ABI.
struct Parameter {
  Value argument;
  bool isOutput;
  /// Among the inputs, or among the outputs.
  int position;

  /// That of its buffer, which for a scalar has rank 0.
  MemRefType getType() const;
  /// What messages call it, such as "input 0".
  std::string getName() const;
};

/// Reports an argument or a result that the ABI cannot pass.
FailureOr<SmallVector<Parameter>> getParameters(func::FuncOp function);

/// Returns the parameter's buffer as a memref, and makes the function return if
/// it does not fit the memref's type. A scalar is returned itself, or without
/// its data as null.
Value readBuffer(AbiBuilder &b, const Parameter &parameter, bool needsData);

/// Describes a packed output in its buffer, and returns it as a memref with no
/// data.
Value describeOutput(AbiBuilder &b, const Parameter &parameter,
                     ValueRange dynamicSizes);

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_BUFFERS_H
