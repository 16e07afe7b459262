//===- Elements.cpp - The table of element types, for MLIR's --------------===//

#include "Kx/Dialect/Elements.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

Type kx::getMlirType(MLIRContext *context, KxType type) {
  switch (type) {
#define KX_ELEMENT(type, name, arrayName, bytes, digits, bias, computed, part, \
                   build, format)                                              \
  case type:                                                                   \
    return (type) == (part) ? Type(Builder(context).build)                     \
                            : ComplexType::get(Builder(context).build);
#include "Kx/Runtime/Elements.def"
  default:
    llvm_unreachable("unknown element type");
  }
}

const KxElement *kx::findElement(Type type) {
  for (const KxElement &element : kElements)
    if (getMlirType(type.getContext(), element.type) ==
        getElementTypeOrSelf(type))
      return &element;
  return nullptr;
}
