//===- KxDialect.cpp - Registration of the kx dialect ---------------------===//

#include "EachOp.h"
#include "Kx/Dialect/Kx.h"
#include "StrictOp.h"
#include "Verification.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kx;

#include "Kx/Dialect/KxDialect.cpp.inc"

static ParseResult parseWyForm(OpAsmParser &parser, Type v, WyFormAttr &form) {
  form = WyFormAttr::get(parser.getContext(), getUsualWyForm(v));
  if (failed(parser.parseOptionalKeyword("form")))
    return success();
  if (parser.parseLParen())
    return failure();
  FailureOr<WyForm> named = FieldParser<WyForm>::parse(parser);
  if (failed(named))
    return failure();
  form = WyFormAttr::get(parser.getContext(), *named);
  return parser.parseRParen();
}

static void printWyForm(OpAsmPrinter &printer, Operation *, Type,
                        WyFormAttr form) {
  printer << "form(" << stringifyWyForm(form.getValue()) << ")";
}

/// `async [%dependency]` also declares the token that the op returns.
static ParseResult
parseDependency(OpAsmParser &parser,
                std::optional<OpAsmParser::UnresolvedOperand> &dependency,
                Type &token) {
  if (failed(parser.parseOptionalKeyword("async")))
    return success();
  token = parser.getBuilder().getType<gpu::AsyncTokenType>();
  return failure(parser.parseLSquare() ||
                 parser.parseOperand(dependency.emplace()) ||
                 parser.parseRSquare());
}

static void printDependency(OpAsmPrinter &printer, Operation *,
                            Value dependency, Type) {
  if (dependency)
    printer << "async [" << dependency << "]";
}

#define GET_TYPEDEF_CLASSES
#include "Kx/Dialect/KxTypes.cpp.inc"

#define GET_OP_CLASSES
#include "Kx/Dialect/KxOps.cpp.inc"

namespace {
struct KxInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  /// Two ops describe the function that holds them, and cannot leave it.
  bool isLegalToInline(Operation *op, Region *, bool, IRMapping &) const final {
    return !isa<ResultShapeOp, WorkspaceOp>(op);
  }
};
} // namespace

void KxDialect::initialize() {
  registerAttributes();
  addTypes<TensorMapType>();
  forEachOpClass([&]<typename OpTy> { addOperations<StrictOp<OpTy>>(); });
  addInterfaces<KxInlinerInterface>();
  registerBytecodeInterface();
}

LogicalResult KxDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                  unsigned argIndex,
                                                  NamedAttribute attribute) {
  if (attribute.getName() != kOutputAttrName)
    return op->emitError() << "argument " << argIndex
                           << " has the unknown attribute "
                           << attribute.getName();
  if (!isa<UnitAttr>(attribute.getValue()))
    return op->emitError() << kOutputAttrName << " takes no value, but has "
                           << attribute.getValue();
  return success();
}
