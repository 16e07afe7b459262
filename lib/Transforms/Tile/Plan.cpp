//===- Plan.cpp - Attaches schedules to the public ops --------------------===//

#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Planning/PlanCrews.h"
#include "Kx/Planning/PlanQr.h"
#include "Kx/Planning/PlanWarpgroupGemm.h"
#include "Kx/Planning/Tuned.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/Remarks.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXPLANPASS
#include "Kx/Transforms/Passes.h.inc"

static std::string describeMatmul(MatmulOp op, const GemmProblem &problem,
                                  const Chip &chip) {
  std::string text;
  llvm::raw_string_ostream remark(text);
  if (chip.isCpu())
    remark << "reference loops, in place of ";
  for (Attribute schedule : op.getSchedulesAttr()) {
    if (isa<WarpgroupGemmAttr>(schedule))
      remark << "the generated kernel " << schedule
             << " where it applies, else ";
    else if (chip.isCpu())
      remark << schedule;
    else if (problem.backend == Backend::Generated)
      remark << "the generated kernel " << schedule;
    else
      remark << "cuBLASLt"
             << (op.getAlgorithm() ? " with a pinned algorithm" : "")
             << ", or if it declines the generated kernel " << schedule;
  }
  if (!chip.isCpu() && problem.backend != op.getBackend())
    remark
        << "; cuBLASLt lacks its types or its epilogue, or would round twice";
  return text;
}

/// Leaves the one branch that the function's bounds allow, so that the other
/// is neither planned nor compiled.
static void removeDeadBranch(scf::IfOp op) {
  std::optional<bool> holds = decideByBounds(op.getCondition());
  if (!holds)
    return;
  IRRewriter rewriter(op.getContext());
  Block *taken = *holds ? op.thenBlock() : op.elseBlock();
  if (!taken)
    return rewriter.eraseOp(op);
  Operation *yield = taken->getTerminator();
  rewriter.inlineBlockBefore(taken, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
}

namespace {
struct KxPlan : impl::KxPlanPassBase<KxPlan> {
  using Base::Base;

  void report(Operation *op, StringRef origin,
              function_ref<std::string()> describe) {
    auto getText = [&] {
      return (op->getName().getStringRef() + " on " +
              StringRef(chip).split(':').first + origin + ": " + describe())
          .str();
    };
    if (explain)
      emitRemark(op->getLoc(), getText());
    if (auto remark = remark::analysis(op->getLoc(),
                                       remark::RemarkOpts::name("Schedule")
                                           .category(getArgument())
                                           .function(getOperation().getName())))
      remark << remark::metric("Choice", getText());
  }

  /// Gives `op` the database's choice, unless it has its own or that choice is
  /// for another back end. Returns what a remark says of that.
  StringRef takeTuned(Operation *op, Backend backend,
                      const TunedChoices &tuned) {
    std::optional<std::string> key =
        tuned.empty() ? std::nullopt : getTuningKey(op);
    DictionaryAttr choice = key ? tuned.lookup(*key) : nullptr;
    if (!choice || op->hasAttr("schedules") || op->hasAttr("algorithm"))
      return "";
    bool isGenerated = choice.contains("schedules");
    if (backend == (isGenerated ? Backend::CublasLt : Backend::Generated))
      return "";
    op->setAttr(choice.begin()->getName(), choice.begin()->getValue());
    if (auto matmul = dyn_cast<MatmulOp>(op); matmul && isGenerated)
      matmul.setBackend(Backend::Generated);
    return ", as tuned";
  }

  LogicalResult plan(HouseholderOpInterface op, const Chip &target,
                     const TunedChoices &tuned) {
    if (!op->hasTrait<ReadsFactors>() && !op->hasAttr("precision"))
      op->setAttr("precision", PrecisionAttr::get(&getContext(), precision));
    StringRef origin = takeTuned(op, gemm, tuned);
    QrProblem problem = QrProblem::of(op, gemm);
    SmallVector<QrScheduleAttr> schedules =
        op.getSchedulesAttr()
            ? llvm::to_vector(
                  op.getSchedulesAttr().getAsRange<QrScheduleAttr>())
            : planQr(problem, target);
    if (op.usesQ())
      for (QrScheduleAttr &schedule : schedules)
        schedule = planUseOfQ(schedule);
    op.setSchedulesAttr(ArrayAttr::get(
        &getContext(), llvm::to_vector_of<Attribute>(schedules)));
    for (QrScheduleAttr schedule : schedules) {
      if (failed(checkQrFits(schedule, problem.element, target, op.getLoc())))
        return failure();
      report(op, origin, [&] {
        return llvm::formatv("{0}: {1}", describeSchedule(schedule, problem),
                             Attribute(schedule))
            .str();
      });
    }
    return success();
  }

  LogicalResult plan(MatmulOp op, const Chip &target,
                     const TunedChoices &tuned) {
    DictionaryAttr before = op->getAttrDictionary();
    if (!op.getPrecision())
      op.setPrecision(precision);
    if (!op.getBackend())
      op.setBackend(gemm);
    if (autotune)
      op.setAutotune(true);
    StringRef origin = takeTuned(op, GemmProblem::of(op).backend, tuned);
    GemmProblem problem = GemmProblem::of(op);
    problem.mayCopy = copies;

    SmallVector<Attribute> schedules;
    bool isFree = !op->getParentOfType<KernelOp>() &&
                  (!op.getAlgorithm() || problem.backend == Backend::Generated);
    if (op.getSchedules())
      llvm::append_range(schedules, op.getSchedulesAttr());
    else if (ThreadGemmAttr tiny = planThreadGemm(problem); tiny && isFree)
      schedules.push_back(tiny);
    else if (isFree)
      llvm::append_range(schedules, planWarpgroupGemm(problem, target));
    if (schedules.empty() || isa<WarpgroupGemmAttr>(schedules.back()))
      schedules.push_back(listGemms(problem, target).front());
    if (isa<ThreadGemmAttr>(schedules.back()) &&
        op.getBackend() == Backend::Auto)
      op.setBackend(problem.backend = Backend::Generated);
    op.setSchedulesAttr(ArrayAttr::get(&getContext(), schedules));

    if (op->getAttrDictionary() != before)
      report(op, origin, [&] { return describeMatmul(op, problem, target); });
    for (Attribute schedule : ArrayRef(schedules).drop_back())
      if (failed(checkGemmFits(cast<WarpgroupGemmAttr>(schedule), problem,
                               target, op.getLoc())))
        return failure();
    auto last = dyn_cast<GemmAttr>(schedules.back());
    return last ? checkGemmFits(last, problem, target, op.getLoc()) : success();
  }

  LogicalResult plan(CrewOpInterface op, const Chip &target,
                     const TunedChoices &) {
    if (target.isCpu())
      return success();
    DictionaryAttr before = op->getAttrDictionary();
    op.setSchedulesAttr(planCrews(op, target));
    if (op->getAttrDictionary() != before)
      report(op, "", [&] {
        return llvm::formatv("the first of {0} that has room for a matrix",
                             Attribute(op.getSchedulesAttr()))
            .str();
      });
    return checkKernelsFit(op.getSchedulesAttr(), target, op.getLoc());
  }

  LogicalResult plan(CondenseOp op, const Chip &target, const TunedChoices &) {
    if (target.isCpu())
      return success();
    if (!op.getSchedule()) {
      op.setScheduleAttr(planCondensing(&getContext(), target));
      report(op, "", [&] {
        return llvm::formatv("{0}", Attribute(op.getScheduleAttr())).str();
      });
    }
    return checkKernelsFit(op.getScheduleAttr(), target, op.getLoc());
  }

  void runOnOperation() override {
    Location loc = getOperation().getLoc();
    std::optional<Chip> target = lookUpChip(chip, loc);
    if (!target)
      return signalPassFailure();
    FailureOr<TunedChoices> tuned = TunedChoices();
    if (!tuningDb.empty())
      tuned = loadTunedChoices(tuningDb, *target, platform, loc);
    if (failed(tuned))
      return signalPassFailure();

    getOperation().walk(removeDeadBranch);
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      return TypeSwitch<Operation *, LogicalResult>(op)
          .Case<CondenseOp, CrewOpInterface, HouseholderOpInterface, MatmulOp>(
              [&](auto typed) { return plan(typed, *target, *tuned); })
          .Default(success());
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx
