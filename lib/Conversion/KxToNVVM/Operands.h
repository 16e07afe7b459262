//===- Operands.h - Where a stage finds its operands ------------*- C++ -*-===//
//
// A stage computes its sizes on "the host's side", and passes them and its
// arrays to the device. In a launch of its own, those are the host function and
// the kernel's arguments. In a kernel that holds several stages, both sides are
// the device, and a memref stands for the matrices of one owner.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_CONVERSION_KXTONVVM_OPERANDS_H
#define KX_LIB_CONVERSION_KXTONVVM_OPERANDS_H

#include "Kx/Dialect/Kx.h"
#include "Kx/Kernels/Builder/MemRefs.h"
#include "Kx/Kernels/Layouts/Matrix.h"
#include "Kx/Planning/Chip.h"

namespace mlir::kx {

class Operands {
public:
  Operands(KernelOp kernel, const Chip &chip, Owner owner)
      : kernel(kernel), chip(chip), owner(owner) {}
  virtual ~Operands() = default;

  // On the host's side, where integers are indices.
  virtual Builder &getHost() = 0;
  virtual Layout getLayout(Value memref) = 0;
  virtual Value getScalar(Value operand) = 0;
  Int getSize(Value memref, int dimension) {
    return getLayout(memref).sizes[dimension];
  }

  // From there to the device, where an index arrives as an i64.
  virtual Int pass(Int index) = 0;
  virtual Number pass(Number number) = 0;
  /// The address of the first element.
  virtual Ptr passPointer(Value memref) = 0;
  /// A memref of rank 1 to 3. Even a stride that its type fixes is an argument,
  /// so that a workspace and a user's array share a kernel.
  Batch passBatch(Value memref);

  /// Whether a `kx.where` may skip matrices, and those that it leaves.
  bool isSelective() const { return kernel->getParentOfType<WhereOp>(); }
  Selection passSelection();

  KernelOp kernel;
  const Chip &chip;
  /// `Grid` if the stage has the launch to itself.
  Owner owner;
};

} // namespace mlir::kx

#endif // KX_LIB_CONVERSION_KXTONVVM_OPERANDS_H
