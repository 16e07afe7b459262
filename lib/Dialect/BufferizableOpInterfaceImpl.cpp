//===- BufferizableOpInterfaceImpl.cpp - Public ops on buffers ------------===//

#include "Kx/Dialect/BufferizableOpInterfaceImpl.h"

#include "Kx/Dialect/Kx.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::kx;

// Whether the op lets one buffer be both `input` and `output`.

static bool canShareBuffer(Operation *, OpOperand *, OpOperand *) {
  return false;
}

static bool canShareBuffer(QrOp op, OpOperand *input, OpOperand *output) {
  return input == &op.getAMutable() && output == &op.getHMutable();
}

static bool canShareBuffer(ExtractROp op, OpOperand *input, OpOperand *output) {
  return !op.getPositive() && input == &op.getHMutable() &&
         output == &op.getRMutable();
}

static bool canShareBuffer(ApplyQOp op, OpOperand *input, OpOperand *output) {
  return input == &op.getCMutable() && output == &op.getDMutable();
}

static bool canShareBuffer(SolveTriangularOp op, OpOperand *input,
                           OpOperand *output) {
  return input == &op.getBMutable() && output == &op.getXMutable();
}

static bool canShareBuffer(MatmulOp op, OpOperand *input, OpOperand *output) {
  bool isElementwise =
      (op.getC() && input == &op.getInputsMutable()[2]) ||
      llvm::is_contained(llvm::make_pointer_range(op.getExtrasMutable()),
                         input);
  return isElementwise && output == &op.getDMutable();
}

namespace {
template <typename OpTy>
struct PublicOpModel
    : DstBufferizableOpInterfaceExternalModel<PublicOpModel<OpTy>, OpTy> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<OpTy>(op).isDpsInit(&operand);
  }

  /// The analysis asks this of a read and a write of equivalent buffers, to
  /// learn whether the op may run in place.
  bool bufferizesToElementwiseAccess(Operation *op, const AnalysisState &,
                                     ArrayRef<OpOperand *> operands) const {
    return operands.size() == 2 &&
           (canShareBuffer(cast<OpTy>(op), operands[0], operands[1]) ||
            canShareBuffer(cast<OpTy>(op), operands[1], operands[0]));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (!isa<TensorType>(operand.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      operand = *buffer;
    }
    auto onBuffers =
        cast<OpTy>(cloneWithoutRegions(rewriter, op, TypeRange(), operands));
    for (auto [from, to] :
         llvm::zip_equal(op->getRegions(), onBuffers->getRegions()))
      rewriter.inlineRegionBefore(from, to, to.end());
    replaceOpWithBufferizedValues(rewriter, op, onBuffers.getDpsInits());
    return success();
  }
};
} // namespace

template <typename... OpTys>
static void attachModels(MLIRContext &context) {
  (OpTys::template attachInterface<PublicOpModel<OpTys>>(context), ...);
}

void kx::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, KxDialect *) {
    attachModels<ApplyQOp, ExtractROp, FormQOp, FusedQrOp, LstsqOp, MatmulOp,
                 QrOp, SolveTriangularOp>(*context);
  });
}
