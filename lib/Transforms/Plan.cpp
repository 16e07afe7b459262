//===- Plan.cpp - Attaches schedules to kx.qr and kx.matmul ---------------===//

#include "Kx/Planning/PlanGemm.h"
#include "Kx/Planning/PlanQr.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXPLANPASS
#include "Kx/Transforms/Passes.h.inc"

namespace {
struct KxPlan : impl::KxPlanPassBase<KxPlan> {
  using Base::Base;

  LogicalResult plan(QrOp op, const Chip &target) {
    if (!op.getPrecision())
      op.setPrecision(precision);
    QrProblem problem = QrProblem::of(op, gemm);
    if (!op.getSchedules())
      op.setSchedulesAttr(ArrayAttr::get(
          &getContext(),
          llvm::to_vector_of<Attribute>(planQr(problem, target))));

    for (auto schedule : op.getSchedulesAttr().getAsRange<QrScheduleAttr>()) {
      if (failed(checkQrFits(schedule, problem.element, target, op.getLoc())))
        return failure();
      if (explain)
        emitRemark(op.getLoc())
            << "kx.qr on " << target.name << ": " << describeSchedule(schedule)
            << ": " << schedule;
    }
    return success();
  }

  LogicalResult plan(MatmulOp op, const Chip &target) {
    bool isNew = !op.getPrecision() || !op.getBackend() || !op.getSchedule();
    if (!op.getPrecision())
      op.setPrecision(precision);
    if (!op.getBackend())
      op.setBackend(gemm);
    if (autotune)
      op.setAutotune(true);
    GemmProblem problem = GemmProblem::of(op);
    if (!op.getSchedule())
      op.setScheduleAttr(planGemm(problem, target));

    if (explain && isNew) {
      StringRef who = target.isCpu() ? "reference loops, in place of "
                      : op.getBackend() == Backend::Generated
                          ? "the generated kernel "
                          : "cuBLASLt, or if it declines the generated kernel ";
      emitRemark(op.getLoc()) << "kx.matmul on " << target.name << ": " << who
                              << op.getScheduleAttr();
    }
    return checkGemmFits(op.getScheduleAttr(), problem, target, op.getLoc());
  }

  void runOnOperation() override {
    const Chip *target = lookUpChip(chip, getOperation().getLoc());
    if (!target)
      return signalPassFailure();
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      if (auto qr = dyn_cast<QrOp>(op))
        return plan(qr, *target);
      if (auto matmul = dyn_cast<MatmulOp>(op))
        return plan(matmul, *target);
      return success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx
