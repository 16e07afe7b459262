//===- Workspace.cpp - What lives in the caller's workspace ---------------===//

#include "Workspace.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::kx;
using namespace mlir::kx::host;

WorkspaceLayout::WorkspaceLayout(func::FuncOp function, Device device) {
  function.walk([&](Operation *op) {
    if (auto workspace = dyn_cast<WorkspaceOp>(op))
      packed = workspace;
    if (auto scratch = dyn_cast<ScratchOp>(op))
      scratchBytes = std::max(scratchBytes, scratch.getType().getNumElements());
    auto global = dyn_cast<memref::GetGlobalOp>(op);
    if (!global || device == Device::Cpu)
      return;
    MemRefType type = global.getType();
    int64_t bytes =
        type.getNumElements() * getElementBytes(type.getElementType());
    if (constants.insert({global.getName(), {type, packedOffset, bytes}})
            .second)
      packedOffset += llvm::alignTo(bytes, KX_WORKSPACE_ALIGNMENT);
  });
}

WorkspaceLayout::Extent
WorkspaceLayout::measure(AbiBuilder &b, const IRMapping &mapping) const {
  auto add = [&](Value x, int64_t y) {
    return b.createOrFold<arith::AddIOp>(x, b.index(y));
  };
  Value packedBytes =
      packed ? mapping.lookup(getPacked().getBytes()) : b.index(0);
  Value scratchOffset = b.createOrFold<arith::AndIOp>(
      add(packedBytes, packedOffset + KX_WORKSPACE_ALIGNMENT - 1),
      b.index(-KX_WORKSPACE_ALIGNMENT));
  return {scratchOffset, add(scratchOffset, scratchBytes)};
}

static Value getAddress(AbiBuilder &b, Value offset) {
  return b.advance(b.load(b.getPointerType(), b.getCallContext(),
                          offsetof(KxContext, workspace)),
                   offset);
}

void WorkspaceLayout::place(AbiBuilder &b, const Extent &extent) const {
  b.getFunction().walk([&](Operation *op) {
    b.setInsertionPoint(op);
    Value offset;
    if (isa<WorkspaceOp>(op))
      offset = b.index(packedOffset);
    else if (isa<ScratchOp>(op))
      offset = extent.scratchOffset;
    else if (auto global = dyn_cast<memref::GetGlobalOp>(op);
             global && constants.contains(global.getName()))
      offset = b.index(constants.lookup(global.getName()).offset);
    else
      return;

    auto type = cast<MemRefType>(op->getResult(0).getType());
    // Only a kx.workspace has a dynamic size, which is its operand.
    auto sizes = llvm::map_to_vector(type.getShape(), [&](int64_t size) {
      return ShapedType::isDynamic(size) ? op->getOperand(0) : b.index(size);
    });
    op->getResult(0).replaceAllUsesWith(b.makeMemRef(
        type, getAddress(b, offset), sizes, b.getPackedStrides(sizes)));
    op->erase();
  });
}

void WorkspaceLayout::uploadConstants(AbiBuilder &b, Operation *point) const {
  b.setInsertionPoint(point);
  for (const auto &[name, constant] : constants) {
    Value source = memref::GetGlobalOp::create(b, constant.type, name);
    b.call("kxUploadConstant", {getAddress(b, b.index(constant.offset)),
                                b.getData(source), b.i64(constant.bytes)});
  }
}
