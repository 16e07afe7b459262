//===- KxToNVVM.cpp - From kx.kernel regions to kernels and launches ------===//

#include "Kx/Conversion/Passes.h"
#include "Lowerings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx {

#define GEN_PASS_DEF_CONVERTKXTONVVMPASS
#include "Kx/Conversion/Passes.h.inc"

static LogicalResult lowerKernel(KernelOp kernel, KernelTable &kernels) {
  Block &body = kernel.getRegion().front();
  if (body.empty())
    return success();
  Operation *first = &body.front();
  if (auto panel = dyn_cast<PanelQrOp>(first))
    if (isa_and_present<ResidentAttr>(panel.getScheduleAttr()))
      return lowerResidentPanel(kernel, kernels);
  if (Operation *second = first->getNextNode())
    return second->emitOpError("cannot share a kernel with ")
           << first->getName() << "; only a resident panel is followed";

  // By name, so that this library does not depend on linalg.
  if (first->getName().getStringRef() == "linalg.fill")
    return lowerFill(kernel, cast<DestinationStyleOpInterface>(first), kernels);
  return llvm::TypeSwitch<Operation *, LogicalResult>(first)
      .Case([&](ApplyWyOp op) { return lowerFusedUpdate(kernel, op, kernels); })
      .Case(
          [&](PanelQrOp op) { return lowerStreamedPanel(kernel, op, kernels); })
      .Case([&](BuildTOp op) { return lowerBuildT(kernel, op, kernels); })
      .Case([&](MatmulOp op) { return lowerMatmul(kernel, op, kernels); })
      .Case([&](UnpackVOp op) { return lowerUnpackV(kernel, op, kernels); })
      .Case([&](memref::CopyOp op) { return lowerCopy(kernel, op, kernels); })
      .Default([](Operation *op) {
        return op->emitOpError("has no generated kernel of its own; run "
                               "--kx-expand-stages first");
      });
}

namespace {
struct ConvertKxToNVVM : impl::ConvertKxToNVVMPassBase<ConvertKxToNVVM> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    const Chip *target = lookUpChip(chip, module.getLoc());
    if (!target)
      return signalPassFailure();
    if (target->isCpu()) {
      emitError(module.getLoc(), "chip 'cpu' runs no kernels; use "
                                 "--kx-lower-to-cpu, or name a GPU's chip");
      return signalPassFailure();
    }

    SmallVector<KernelOp> regions;
    module.walk([&](KernelOp kernel) { regions.push_back(kernel); });
    KernelTable kernels{*target, SymbolTable(module)};
    for (KernelOp kernel : regions) {
      if (failed(lowerKernel(kernel, kernels)))
        return signalPassFailure();
      kernel.erase();
    }
  }
};
} // namespace

} // namespace mlir::kx
