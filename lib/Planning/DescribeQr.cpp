//===- DescribeQr.cpp - A QR's schedule in words --------------------------===//

#include "Kx/Planning/PlanQr.h"

#include "Kx/Dialect/Fusion.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

static std::string describeTile(ResidentAttr tile) {
  static constexpr StringLiteral kOwners[] = {"part of a warp", "a warp",
                                              "a block", "a cluster"};
  return llvm::formatv("up to {0} x {1} in the registers of {2}",
                       tile.getMaxRows(), tile.getMaxColumns(),
                       kOwners[static_cast<int>(tile.getOwner())]);
}

std::string describeSchedule(QrScheduleAttr schedule,
                             const QrProblem &problem) {
  std::string text;
  llvm::raw_string_ostream os(text);
  if (schedule.getMaxBatch())
    os << "for a batch of up to " << schedule.getMaxBatch() << ", ";
  if (schedule.isWideTile()) {
    os << "one kernel holds the leading square, "
       << describeTile(schedule.getTail())
       << ", and another reflects the other columns";
    return text;
  }
  if (!schedule.getPanel()) {
    os << "one kernel holds the whole matrix, "
       << describeTile(schedule.getTail());
    return text;
  }
  StringRef means =
      schedule.getUpdate() ? "one tensor-core kernel" : "three matmuls";
  if (!problem.factors) {
    os << "each block of reflectors is applied by " << means;
    return text;
  }
  if (schedule.getGram())
    os << "up to " << schedule.getGram().getColumns()
       << " columns at once from their Gram matrix where that is accurate, "
       << "else ";
  if (auto tile = dyn_cast<ResidentAttr>(schedule.getPanel()))
    os << "panels of " << describeTile(tile);
  else
    os << "panels of " << schedule.getInner()
       << " columns and any height, which stay in memory";
  if (triesGram(schedule.getPanel()))
    os << ", from their Gram matrix where that is accurate";
  os << "; blocks of " << schedule.getOuter() << " columns update the rest by "
     << means;
  if (schedule.getFarColumns())
    os << ", or by "
       << (schedule.getHalves() ? "products with V's halves" : "three matmuls")
       << " if it has " << schedule.getFarColumns() << " columns or more";
  if (schedule.getLookAhead())
    os << (schedule.getUpdate()
               ? ", while the next block is factored"
               : ", while the next block's Gram matrices are factored");
  if (QrScheduleAttr rest = schedule.getRest())
    os << "; from " << *rest.getMaxRows() << " rows down, "
       << describeSchedule(rest, problem);
  else if (schedule.getTail())
    os << "; one kernel finishes the last " << describeTile(schedule.getTail());
  if (schedule.getWide() && !schedule.getRest())
    os << ", and another reflects any columns beyond those";
  if (schedule.getTwoStreams())
    os << "; the batch is divided between two streams";
  return text;
}

} // namespace mlir::kx
