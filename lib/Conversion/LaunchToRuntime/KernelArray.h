//===- KernelArray.h - A module's array of KxKernel -------------*- C++ -*-===//

#ifndef KX_LIB_CONVERSION_LAUNCHTORUNTIME_KERNELARRAY_H
#define KX_LIB_CONVERSION_LAUNCHTORUNTIME_KERNELARRAY_H

#include "AbiBuilder.h"

#include "Kx/Conversion/Passes.h"

namespace mlir::kx::host {

class KernelArray {
public:
  /// Emits an entry for each kernel that `module` launches, and a destructor
  /// that releases them. Reports a kernel that has no code for `device`.
  static FailureOr<KernelArray> emit(ModuleOp module, ModuleSymbols &symbols,
                                     Device device);

  /// A pointer to the entry of `kernel`.
  Value getEntry(AbiBuilder &b, SymbolRefAttr kernel) const;

private:
  LLVM::GlobalOp array;
  DenseMap<SymbolRefAttr, int64_t> positions;
};

} // namespace mlir::kx::host

#endif // KX_LIB_CONVERSION_LAUNCHTORUNTIME_KERNELARRAY_H
