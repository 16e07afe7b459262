//===- Programs.cpp - Programs that hold one op ---------------------------===//

#include "Tuner/Programs.h"

#include "Kx/Kernels/Builder/Builder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::kx::tuner {

std::string isolate(Operation *op, ArrayRef<KxBuffer> inputs,
                    ArrayRef<KxBuffer> outputs, DictionaryAttr choice) {
  ImplicitLocOpBuilder b(op->getLoc(), op->getContext());
  OwningOpRef<func::FuncOp> function =
      func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  Block *body = function->addEntryBlock();
  b.setInsertionPointToEnd(body);

  SmallVector<Value> operands;
  SmallVector<Type> results;
  for (OpOperand &operand : op->getOpOperands()) {
    Type element = getElementTypeOrSelf(operand.get());
    auto take = [&](ArrayRef<KxBuffer> &buffers) {
      const KxBuffer &buffer = buffers.consume_front();
      return RankedTensorType::get(ArrayRef(buffer.sizes, buffer.rank),
                                   element);
    };
    if (element == operand.get().getType())
      operands.push_back(kx::Builder(b.getLoc(), body, body->end())
                             .real(element, 1)
                             .getValue());
    else if (cast<DestinationStyleOpInterface>(op).isDpsInit(&operand))
      operands.push_back(tensor::EmptyOp::create(
          b, results.emplace_back(take(outputs)), ValueRange()));
    else
      operands.push_back(body->addArgument(take(inputs), b.getLoc()));
  }
  Operation *copy = cloneWithoutRegions(b, op, results, operands);
  if (auto matmul = dyn_cast<MatmulOp>(copy)) {
    IRMapping mapping;
    op->getRegion(0).cloneInto(&matmul.getEpilogue(), mapping);
    matmul.setBackend(Backend::Generated);
    matmul.removeAlgorithmAttr();
    matmul.removeSchedulesAttr();
  }
  for (NamedAttribute attribute : choice)
    copy->setAttr(attribute.getName(), attribute.getValue());
  func::ReturnOp::create(b, copy->getResults());
  function->setType(b.getFunctionType(body->getArgumentTypes(), results));

  std::string text;
  llvm::raw_string_ostream(text) << **function;
  return text;
}

Program::Program(StringRef text, KxDevice device, const std::string &chip)
    : handle(nullptr, kxProgramDestroy) {
  KxCompileOptions options{.device = device, .chip = chip.c_str()};
  KxProgram *program = nullptr;
  kxProgramCompile(text.data(), std::ssize(text), "candidate", &options,
                   &program);
  handle.reset(program);
}

} // namespace mlir::kx::tuner
