//===- PlanQr.cpp - The schedules of a QR factorization -------------------===//

#include "Kx/Planning/PlanQr.h"

#include "QrTable.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

QrProblem QrProblem::of(QrOp op, Backend gemm) {
  ShapedType type = op.getA().getType();
  auto getProduct = [](ArrayRef<int64_t> sizes) -> std::optional<int64_t> {
    if (ShapedType::isDynamicShape(sizes))
      return std::nullopt;
    return ShapedType::getNumElements(sizes);
  };
  ArrayRef<int64_t> shape = type.getShape();
  return {type.getElementType(), getProduct(shape.drop_back(2)),
          getProduct(shape.drop_back().take_back()),
          getProduct(shape.take_back()), gemm};
}

static bool fitsSharedMemory(FusedUpdateAttr update, const Chip &chip) {
  if (update.usesWarpgroups())
    return true;
  // A warp has its rows of V and its sums; a block has T, Y and two totals.
  constexpr int kRowBytes = 128, kBlockBytes = 4096;
  int fixed = (update.getBlocks() > 1 ? 4 : 2) * kBlockBytes;
  return fixed +
             update.getWarps() * (update.getRows() * kRowBytes + kBlockBytes) <=
         chip.sharedBytes;
}

namespace {

class QrPlanner {
public:
  QrPlanner(const QrProblem &problem, const Chip &chip)
      : problem(problem), chip(chip), table(getQrTable(problem.element)),
        context(problem.element.getContext()) {}

  SmallVector<QrScheduleAttr> plan();

private:
  ResidentAttr getTile(TileShape shape) const;
  QrScheduleAttr getWhole(TileShape shape) const;
  QrScheduleAttr getBlocked(const BlockedRow &row) const;
  QrScheduleAttr getBlocked(Attribute panel, int inner, int outer,
                            FusedUpdateAttr update, int64_t maxBatch) const;
  bool offer(QrScheduleAttr schedule);

  const QrProblem &problem;
  const Chip &chip;
  const QrTable &table;
  MLIRContext *context;
  SmallVector<QrScheduleAttr> schedules;
};

} // namespace

/// Leaves out the warps and blocks that no matrix of the problem reaches.
ResidentAttr QrPlanner::getTile(TileShape shape) const {
  int blocks = std::min(shape.blocks, chip.clusterBlocks);
  int warps = shape.rowWarps;
  if (problem.rows) {
    uint64_t needed = llvm::PowerOf2Ceil(
        llvm::divideCeil(std::max<int64_t>(*problem.rows, 1),
                         shape.rowLanes * shape.rowRegisters));
    blocks = static_cast<int>(
        std::min<uint64_t>(blocks, llvm::divideCeil(needed, warps)));
    warps = static_cast<int>(std::min<uint64_t>(warps, needed));
  }
  return ResidentAttr::get(context, shape.rowLanes, shape.columnLanes, warps,
                           shape.columnWarps, shape.rowRegisters,
                           shape.columnRegisters, blocks, false);
}

QrScheduleAttr QrPlanner::getWhole(TileShape shape) const {
  return QrScheduleAttr::get(context, {}, 0, {}, {}, Concurrency::None,
                             getTile(shape), 0);
}

QrScheduleAttr QrPlanner::getBlocked(Attribute panel, int inner, int outer,
                                     FusedUpdateAttr update,
                                     int64_t maxBatch) const {
  // The matmuls' temporaries grow with the outer block. This keeps them, with
  // V and T, smaller than the matrix.
  if (!update && problem.rows && problem.columns)
    while (outer > inner &&
           outer * (*problem.rows + 2 * *problem.columns + outer) >
               *problem.rows * *problem.columns)
      outer /= 2;

  // The trailing matrix keeps the difference of its sizes.
  ResidentAttr tail = getTile(table.tail);
  if (problem.rows && problem.columns &&
      (*problem.rows - *problem.columns >= tail.getMaxRows() ||
       *problem.columns - *problem.rows >= tail.getMaxColumns()))
    tail = {};
  return QrScheduleAttr::get(context, panel, outer, update, {},
                             Concurrency::None, tail, maxBatch);
}

/// Null if the chip has no room for the row.
QrScheduleAttr QrPlanner::getBlocked(const BlockedRow &row) const {
  FusedUpdateAttr update;
  if (row.update.rows && problem.gemm != Backend::CublasLt && !chip.isCpu()) {
    update = FusedUpdateAttr::get(
        context, 32, row.update.rows, row.update.warps,
        std::min(row.update.blocks, chip.clusterBlocks), 1, 3);
    if (!fitsSharedMemory(update, chip))
      return {};
  }
  ResidentAttr panel = getTile(row.panel);
  return getBlocked(
      panel, panel.getMaxColumns(),
      update ? row.outer : std::min(row.outer, kMaxPlainWidth), update,
      static_cast<int64_t>(std::ceil(row.maxLoad * chip.multiprocessors)));
}

/// Adds `schedule` if it may apply, and returns whether it always does.
bool QrPlanner::offer(QrScheduleAttr schedule) {
  if (!schedule)
    return false;
  using Size = std::optional<int64_t>;
  std::pair<Size, Size> limits[] = {
      {problem.batch,
       schedule.getMaxBatch() ? Size(schedule.getMaxBatch()) : std::nullopt},
      {problem.rows, schedule.getMaxRows()},
      {problem.columns, schedule.getMaxColumns()}};
  bool always = true;
  for (auto [size, limit] : limits) {
    if (size && limit && *size > *limit)
      return false;
    always &= size || !limit;
  }
  if (!llvm::is_contained(schedules, schedule))
    schedules.push_back(schedule);
  return always;
}

SmallVector<QrScheduleAttr> QrPlanner::plan() {
  if (problem.rows && problem.columns) {
    for (TileShape shape : table.whole)
      if (offer(getWhole(shape)))
        return schedules;
    for (const BlockedRow &row : table.blocked)
      if (offer(getBlocked(row)))
        return schedules;
  } else {
    // Every schedule costs compile time, so unknown sizes get a short list.
    const TileShape *oneWarp = llvm::find_if(table.whole, [](TileShape shape) {
      return shape.rowLanes * shape.columnLanes == 32;
    });
    offer(getWhole(*oneWarp));
    for (const BlockedRow &row : table.blocked) {
      QrScheduleAttr schedule = getBlocked(row);
      if (!schedule || row.maxLoad ||
          (row.panel.blocks == 1 && chip.clusterBlocks > 1))
        continue;
      if (offer(schedule))
        return schedules;
      break;
    }
  }
  auto panel =
      StreamedAttr::get(context, table.streamedColumns, table.streamedWarps,
                        chip.multiprocessors, false);
  offer(getBlocked(panel, table.streamedColumns, table.streamedOuter, {}, 0));
  return schedules;
}

SmallVector<QrScheduleAttr> planQr(const QrProblem &problem, const Chip &chip) {
  return QrPlanner(problem, chip).plan();
}

LogicalResult checkQrFits(QrScheduleAttr schedule, Type element,
                          const Chip &chip, Location loc) {
  auto checkCluster = [&](int blocks) -> LogicalResult {
    if (blocks > chip.clusterBlocks)
      return emitError(loc)
             << "schedule needs clusters of " << blocks << " blocks, but "
             << chip.name << " has at most " << chip.clusterBlocks;
    return success();
  };
  for (ResidentAttr tile :
       {dyn_cast_if_present<ResidentAttr>(schedule.getPanel()),
        schedule.getTail()})
    if (tile && failed(checkCluster(tile.getBlocks())))
      return failure();

  FusedUpdateAttr update = schedule.getUpdate();
  if (!update)
    return success();
  if (!element.isF32())
    return emitError(loc) << "a fused update takes f32, but the matrix is "
                          << element;
  if (!fitsSharedMemory(update, chip))
    return emitError(loc) << update << " needs more than the "
                          << chip.sharedBytes << " bytes of shared memory of "
                          << chip.name;
  return checkCluster(update.getBlocks());
}

static std::string describeTile(ResidentAttr tile) {
  static constexpr StringLiteral kOwners[] = {"part of a warp", "a warp",
                                              "a block", "a cluster"};
  return llvm::formatv("up to {0} x {1} in the registers of {2}",
                       tile.getMaxRows(), tile.getMaxColumns(),
                       kOwners[static_cast<int>(tile.getOwner())]);
}

std::string describeSchedule(QrScheduleAttr schedule) {
  std::string text;
  llvm::raw_string_ostream os(text);
  if (schedule.getMaxBatch())
    os << "for a batch of up to " << schedule.getMaxBatch() << ", ";
  if (!schedule.getPanel()) {
    os << "one kernel holds the whole matrix, "
       << describeTile(schedule.getTail());
    return text;
  }
  if (auto tile = dyn_cast<ResidentAttr>(schedule.getPanel()))
    os << "panels of " << describeTile(tile);
  else
    os << "panels of " << schedule.getInner()
       << " columns and any height, which stay in memory";
  os << "; blocks of " << schedule.getOuter() << " columns update the rest by "
     << (schedule.getUpdate() ? "one tensor-core kernel" : "three matmuls");
  if (schedule.getTail())
    os << "; one kernel finishes the last " << describeTile(schedule.getTail());
  return text;
}

} // namespace mlir::kx
