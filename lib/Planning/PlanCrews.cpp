//===- PlanCrews.cpp - Schedules for pivoting, eigh and svd ---------------===//

#include "Kx/Planning/PlanCrews.h"

#include "QrTable.h"

namespace mlir::kx {

static constexpr int kLanes = 32, kCrewWarps = 16, kTileWarps = 8;
static constexpr int kSpectrumWarps = 4, kLeafWarps = 8;
/// The registers of a thread: for one column if it can choose, for one at most,
/// and for all of them.
static constexpr int kUsualRegisters = 32, kColumnRegisters = 64;
static constexpr int kPatchRegisters = 128, kMaxPatchColumns = 4;

static int getMaxTileRows(Type element) {
  return kLanes * kColumnRegisters * 4 / getElementBytes(element);
}

bool pivotsThroughR(SizeRange rows, SizeRange columns, Type element) {
  return rows.min > getMaxTileRows(element) && columns.min > 0 &&
         columns.isAtMost(rows.min / 2);
}

/// Few lanes on a column need few shuffles. Null if no tile holds the matrices.
static ColumnTileAttr planTile(Value matrices, const Chip &chip) {
  SizeRange rows = getRowRange(matrices), columns = getColumnRange(matrices);
  if (!rows.isAtMost(getMaxTileRows(getComputeType(matrices))))
    return {};
  auto cover = [](int64_t size, int each, int least, int most) {
    return static_cast<int>(std::clamp<uint64_t>(
        llvm::PowerOf2Ceil(llvm::divideCeil(size, each)), least, most));
  };
  int words = countWords(matrices);
  int lanes = cover(*rows.max, kUsualRegisters / words, 4, kLanes);
  int height = cover(*rows.max, lanes, 4, kColumnRegisters);
  int64_t n = columns.max.value_or(INT32_MAX);
  int width =
      cover(n, kLanes / lanes, 1,
            std::min(kPatchRegisters / (height * words), kMaxPatchColumns));
  int perWarp = kLanes / lanes * width,
      warps = cover(n, perWarp, 1, kTileWarps);
  int blocks =
      n <= int64_t{perWarp} * warps ? 1 : std::min(chip.multiprocessors, 255);
  if (columns.min > int64_t{perWarp} * warps * blocks)
    return {};
  return ColumnTileAttr::get(matrices.getContext(), lanes, warps, height, width,
                             blocks);
}

ArrayAttr planCrews(CrewOpInterface op, const Chip &chip) {
  MLIRContext *context = op.getContext();
  auto planShared = [&](int warps) {
    return CrewAttr::get(context, warps,
                         chip.sharedBytes - CrewAttr::kOwnSharedBytes,
                         /*blocks=*/0);
  };
  SmallVector<Attribute> schedules;
  if (ArrayAttr own = op.getSchedulesAttr()) {
    schedules.assign(own.begin(), own.end());
  } else if (isa<PivotColumnsOp>(*op)) {
    Attribute tile = planTile(op->getOperand(0), chip);
    schedules.push_back(tile ? tile : planShared(kCrewWarps));
  } else if (isa<SolveSpectrumOp>(*op)) {
    schedules.push_back(planShared(kSpectrumWarps));
  } else if (isa<SolveBlocksOp>(*op)) {
    schedules.push_back(planShared(kLeafWarps));
  }
  auto last =
      schedules.empty() ? CrewAttr() : dyn_cast<CrewAttr>(schedules.back());
  if (!last || last.getShared())
    schedules.push_back(
        CrewAttr::get(context, kCrewWarps, /*shared=*/0,
                      std::min(chip.multiprocessors, kMaxGridBlocks)));
  return ArrayAttr::get(context, schedules);
}

SharedColumnsAttr planCondensing(MLIRContext *context, const Chip &chip) {
  // Each piece loads and stores the matrix, which costs about as much as a few
  // of its steps.
  constexpr int kSteps = 64, kMostRuns = 4, kRegisters = 160;
  return SharedColumnsAttr::get(
      context, kCrewWarps, chip.sharedBytes - CrewAttr::kOwnSharedBytes,
      std::min(chip.multiprocessors, kMaxGridBlocks), kSteps, kMostRuns,
      std::min(chip.clusterBlocks, kPortableCluster), kRegisters);
}

} // namespace mlir::kx
