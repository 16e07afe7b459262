//===- PlanQr.cpp - The schedules of a QR factorization -------------------===//

#include "Kx/Planning/PlanQr.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/SizeBounds.h"
#include "Kx/Planning/GemmProblem.h"
#include "QrTable.h"

#include <numeric>

namespace mlir::kx {

QrProblem QrProblem::of(HouseholderOpInterface op, Backend gemm) {
  Value first = op->getOperand(0);
  QrProblem problem{.element = getComputeType(first),
                    .gemm = gemm,
                    .factors = !op->hasTrait<ReadsFactors>()};
  auto batch = cast<ShapedType>(first.getType()).getShape().drop_back(2);
  if (ShapedType::isStaticShape(batch))
    problem.batch = ShapedType::getNumElements(batch);
  if (auto precision = op->getAttrOfType<PrecisionAttr>("precision"))
    problem.precision = precision.getValue();

  SizeRange rows = getRowRange(first), columns = getColumnRange(first);
  if (auto form = dyn_cast<FormQOp>(*op); form && form.getComplete()) {
    columns = rows;
  } else if (!problem.factors) {
    // There are no more reflectors than rows.
    columns.min = std::min(rows.min, columns.min);
    if (rows.max && !columns.isAtMost(*rows.max))
      columns.max = rows.max;
  }
  problem.rows = rows.max;
  problem.columns = columns.max;
  problem.minRows = rows.min;
  problem.minColumns = columns.min;
  problem.minLonger = problem.factors ? getLongerRange(first).min : rows.min;

  if (auto fused = dyn_cast<FusedQrOp>(*op); fused && fused.usesQ())
    problem.use =
        fused.needsReflectors() ? UseOfQ::ByReflectors : UseOfQ::Direct;
  if (Value sides = op.getSides())
    problem.minSides = getColumnRange(sides).min;
  return problem;
}

static int64_t orAny(std::optional<int64_t> size) {
  return size.value_or(INT64_MAX);
}

namespace {

/// The largest sizes of a problem that a schedule takes.
struct Reach {
  int64_t batch, rows, columns;
};

class QrPlanner {
public:
  QrPlanner(const QrProblem &problem, const Chip &chip)
      : problem(problem), chip(chip), table(getQrTable(problem.element, chip)),
        context(problem.element.getContext()) {}

  SmallVector<QrScheduleAttr> plan();
  SmallVector<QrScheduleAttr> list();

private:
  /// The bytes for each m x n matrix, with blocks of `width` columns.
  using Temporaries =
      function_ref<int64_t(int64_t m, int64_t n, int64_t width)>;

  ResidentAttr getTile(TileShape shape) const;
  FusedUpdateAttr getUpdate(UpdateShape shape, int products) const;
  ResidentAttr getTail() const;
  bool mayBeWide() const {
    return problem.factors && orAny(problem.columns) > problem.minRows;
  }
  /// A row for few matrices counts on idle multiprocessors.
  int64_t scaleBatch(int64_t maxBatch) const {
    return maxBatch * chip.multiprocessors / kTableMultiprocessors;
  }
  QrScheduleAttr getWhole(TileShape shape, bool wide = false) const;
  WideGramAttr getGram(int64_t columns) const;
  StreamedAttr getFallback(StreamedAttr panel, WideGramAttr gram,
                           int outer) const;
  HalvesAttr getHalves(int outer) const;
  QrScheduleAttr getRest(const BlockedRow *row) const;
  QrScheduleAttr getPlain(Attribute panel, int inner, int outer,
                          const BlockedRow *rest = nullptr) const;
  std::optional<int64_t> limitWorkspace(int &outer, int inner, int64_t maxBatch,
                                        Temporaries getBytes) const;
  bool mayGoFar(int outer) const;
  WideGramAttr getWholeGram(bool isFew) const;
  QrScheduleAttr getBlocked(const BlockedRow &row, int waves = 0) const;
  Reach getReach(QrScheduleAttr schedule) const;
  bool offer(QrScheduleAttr schedule);
  bool isHidden(QrScheduleAttr schedule) const;
  bool offerUnlessHidden(QrScheduleAttr schedule) {
    return schedule && !isHidden(schedule) && offer(schedule);
  }
  bool offerWhole(TileShape shape);
  bool offerBlocked(const BlockedRow &row);
  bool offerNarrow();
  bool isNarrow() const { return orAny(problem.columns) <= kNarrowWidth; }
  void offerAll(ArrayRef<TileShape> whole, ArrayRef<TileShape> wide,
                ArrayRef<BlockedRow> blocked);

  const QrProblem &problem;
  const Chip &chip;
  QrTable table;
  MLIRContext *context;
  SmallVector<QrScheduleAttr> schedules;
};

} // namespace

/// Leaves out the warps and blocks that no matrix of the problem reaches.
ResidentAttr QrPlanner::getTile(TileShape shape) const {
  int blocks = std::min(shape.blocks, chip.clusterBlocks);
  int warps = shape.warps.rows;
  if (problem.rows) {
    uint64_t needed = llvm::PowerOf2Ceil(
        llvm::divideCeil(std::max<int64_t>(*problem.rows, 1),
                         shape.lanes.rows * shape.registers.rows));
    blocks = static_cast<int>(
        std::min<uint64_t>(blocks, llvm::divideCeil(needed, warps)));
    if (!shape.gram)
      warps = static_cast<int>(std::min<uint64_t>(warps, needed));
  }
  return ResidentAttr::get(context, shape.lanes.rows, shape.lanes.columns,
                           warps, shape.warps.columns, shape.registers.rows,
                           shape.registers.columns, blocks, shape.gram);
}

/// A smaller cluster holds fewer rows, and leaves taller matrices to later rows
/// of the table.
FusedUpdateAttr QrPlanner::getUpdate(UpdateShape shape, int products) const {
  if (!shape.rows)
    return {};
  return FusedUpdateAttr::get(
      context, shape.instruction, getStripColumns(shape.instruction),
      shape.rows, shape.warps, std::min(shape.blocks, chip.clusterBlocks),
      shape.strips, products);
}

/// Null if no trailing matrix fits, as it keeps the difference of its sizes.
ResidentAttr QrPlanner::getTail() const {
  auto getIfReached = [&](TileShape shape) {
    ResidentAttr tail = getTile(shape);
    return problem.minRows - orAny(problem.columns) < tail.getMaxRows()
               ? tail
               : nullptr;
  };
  ResidentAttr tail = getIfReached(table.tail);
  return tail || !table.tallTail ? tail : getIfReached(*table.tallTail);
}

QrScheduleAttr QrPlanner::getWhole(TileShape shape, bool wide) const {
  int64_t maxBatch = scaleBatch(shape.maxBatch);
  if (shape.maxBatch && !maxBatch)
    return {};
  return QrScheduleAttr::get(
      context, {.tail = getTile(shape), .maxBatch = maxBatch, .wide = wide});
}

/// Narrows `outer` until the temporaries, which take `getBytes` for each
/// matrix, stay within the input's size and an allowance. If they do not even
/// at `inner`, returns the largest batch for which they do. Where sizes vary,
/// it goes by the largest, and with any number of columns by a square.
std::optional<int64_t> QrPlanner::limitWorkspace(int &outer, int inner,
                                                 int64_t maxBatch,
                                                 Temporaries getBytes) const {
  int64_t m = orAny(problem.rows), n = problem.columns.value_or(m);
  // Such a bound says nothing of the sizes that will come.
  if (!problem.hasSizes() && std::max(m, n) > kSpareBytes)
    return std::nullopt;
  int64_t batch = problem.batch.value_or(maxBatch ? maxBatch : kSpareBytes);
  for (;; outer -= inner) {
    int64_t excess = getBytes(m, n, std::min<int64_t>({m, n, outer})) -
                     m * n * getElementBytes(problem.element);
    if (excess <= kSpareBytes / std::max<int64_t>(batch, 1))
      return std::nullopt;
    if (outer == inner)
      return std::max<int64_t>(kSpareBytes / excess, 1);
  }
}

/// For panels of up to `columns`. Null if they are not to be tried.
WideGramAttr QrPlanner::getGram(int64_t columns) const {
  if (!problem.factors || !table.gramColumns || columns < 1 ||
      problem.gemm == Backend::CublasLt)
    return {};
  // In f64 it leaves more of a dependent column than the rank's test allows.
  if (problem.precision == Precision::Compensated &&
      getPartType(problem.element).isF64())
    return {};
  columns = std::min<int64_t>(columns, table.gramColumns);
  int step = columns > kMinWideGram ? kWideGramStep : kMinWideGram;
  return WideGramAttr::get(context, llvm::alignTo(columns, step),
                           std::min(chip.multiprocessors, kMaxGramBlocks));
}

/// In f32 few matrices fail `gram`, but all pay for the launches of their
/// panels. So those become one.
StreamedAttr QrPlanner::getFallback(StreamedAttr panel, WideGramAttr gram,
                                    int outer) const {
  if (!panel.getGram() || !problem.element.isF32())
    return panel;
  int width =
      std::gcd(outer, static_cast<int>(llvm::PowerOf2Ceil(gram.getColumns())));
  int panels = llvm::divideCeilSigned(width, panel.getColumns());
  return StreamedAttr::get(context, panel.getColumns(), panel.getWarps(),
                           panel.getBlocks(), /*gram=*/true, panels);
}

/// For blocks of `outer` columns. Null if they are not to be used.
HalvesAttr QrPlanner::getHalves(int outer) const {
  auto halves = HalvesAttr::get(
      context, std::clamp(chip.multiprocessors - kSpareMultiprocessors, 1,
                          kMaxGramBlocks));
  bool suits = problem.element.isF32() && chip.hasWarpgroupMma &&
               halves.getSharedBytes() <= chip.sharedBytes &&
               problem.gemm != Backend::CublasLt && outer >= kMinOuterForHalves;
  return suits && mayGoFar(outer) ? halves : nullptr;
}

/// Null unless `row` could take over from a larger one, for enough columns.
QrScheduleAttr QrPlanner::getRest(const BlockedRow *row) const {
  if (!row || !problem.factors)
    return {};
  BlockedRow part = *row;
  part.maxBatch = 0;
  QrScheduleAttr rest = getBlocked(part);
  if (!rest || !rest.getUpdate() || rest.getGram() || rest.getMaxBatch())
    return {};
  int64_t rows = *rest.getMaxRows();
  if (problem.minRows <= rows)
    return rest.getRest();
  return problem.minRows - orAny(problem.columns) <= rows / 2 ? rest : nullptr;
}

/// A schedule whose updates are matmuls.
QrScheduleAttr QrPlanner::getPlain(Attribute panel, int inner, int outer,
                                   const BlockedRow *rest) const {
  outer = std::max(std::min(outer, getMaxOrderOfT(problem.element)),
                   getLeastPlainOuter(problem.minRows, problem.minColumns));
  std::optional<int64_t> limit =
      limitWorkspace(outer, inner, 0, [&](int64_t m, int64_t n, int64_t width) {
        return width * (m + 2 * n + width) * getElementBytes(problem.element);
      });
  // Only a narrower panel is worth moving on to.
  constexpr int kNarrowest = 8;
  bool movesOn = limit && isa<ResidentAttr>(panel) && inner > kNarrowest;
  WideGramAttr gram;
  if (orAny(problem.rows) > kMinGramRows &&
      (isa<StreamedAttr>(panel) || isComplex(problem.element) ||
       orAny(problem.rows) > kMaxRowsOfNarrowPanels))
    gram = getGram(std::min<int64_t>(problem.columns.value_or(outer), outer));
  // It takes a second V, which is small beside so many columns.
  constexpr int64_t kMinBlocksAhead = 5;
  bool looksAhead =
      gram && orAny(problem.batch) <= kSpareMultiprocessors &&
      problem.minRows > kMinRowsAhead &&
      std::min(problem.minRows, problem.minColumns) >= kMinBlocksAhead * outer;
  if (auto streamed = dyn_cast<StreamedAttr>(panel); streamed && gram)
    panel = getFallback(streamed, gram, outer);
  HalvesAttr halves = getHalves(outer);
  return QrScheduleAttr::get(context,
                             {.panel = panel,
                              .outer = outer,
                              .lookAhead = looksAhead,
                              .tail = getTail(),
                              .maxBatch = movesOn ? *limit : 0,
                              .wide = mayBeWide(),
                              .gram = gram,
                              .farColumns = halves ? kMinColumnsForHalves : 0,
                              .halves = halves,
                              .rest = getRest(rest)});
}

/// Neither the library nor the halves have compensated sums.
bool QrPlanner::mayGoFar(int outer) const {
  int64_t order = std::min(orAny(problem.rows), orAny(problem.columns));
  return problem.precision != Precision::Compensated &&
         order >= QrScheduleAttr::getLeastFarOrder(outer);
}

/// For a try at all the columns of a tall matrix. Null if narrow panels are
/// faster, as they are where their V and T would have to be built afterwards.
/// With `isFew`, the batch is so small that launches count for more than
/// memory.
WideGramAttr QrPlanner::getWholeGram(bool isFew) const {
  // Factoring the Gram matrix takes as long as so many rows for each column.
  constexpr int64_t kMinAspect = 4;
  int64_t columns = orAny(problem.columns);
  if (columns > table.gramColumns || problem.use == UseOfQ::ByReflectors ||
      problem.minRows <=
          (isNarrow() ? kMaxRowsOfNarrowPanels
                      : std::max<int64_t>(kMinGramRows, kMinAspect * columns)))
    return {};
  bool takesPanels =
      isNarrow() || (problem.element.isF32() &&
                     orAny(problem.rows) <= kMaxEntriesInOneWave / columns);
  if (isFew && takesPanels && problem.use == UseOfQ::None)
    return {};
  return getGram(columns);
}

/// Null if the row does not suit the chip or the problem. With `waves`, the
/// schedule is for a batch whose panels fill the card at most so often.
QrScheduleAttr QrPlanner::getBlocked(const BlockedRow &row, int waves) const {
  bool wantsPlain = problem.gemm == Backend::CublasLt || chip.isCpu();
  HalvesAttr halves = row.farColumns ? getHalves(row.outer) : nullptr;
  if (row.farColumns && (wantsPlain || !mayGoFar(row.outer) ||
                         (problem.element.isF32() && !halves)))
    return {};
  bool isPlain = wantsPlain || !row.update.rows;
  TileShape shape = row.panel;
  shape.gram &= chip.hasFastF64 && !wantsPlain;
  ResidentAttr panel = getTile(shape);
  if (isPlain)
    return row.maxBatch ? QrScheduleAttr()
                        : getPlain(panel, panel.getMaxColumns(), row.outer);

  int64_t maxBatch = scaleBatch(row.maxBatch);
  if (row.maxBatch && !maxBatch)
    return {};
  if (waves) {
    int64_t few = int64_t{waves} * chip.getResidentClusters(panel.getBlocks());
    maxBatch = maxBatch ? std::min(maxBatch, few) : few;
  }
  bool isOnePanel = isNarrow() && problem.minRows > kMinGramRows;
  int outer = row.outer;
  auto getBytes = [&](int64_t m, int64_t, int64_t width) {
    return llvm::divideCeilSigned(width, kSplitWidth) *
           (row.lookAhead ? 2 : 1) * (getSplitLength(m) + kSplitTile) *
           getElementBytes(problem.element) / 2;
  };
  // A single panel's V is kept within bounds by slices of the batch.
  if (!isOnePanel)
    maxBatch = limitWorkspace(outer, kSplitWidth, maxBatch, getBytes)
                   .value_or(maxBatch);
  bool isFast = problem.precision == Precision::Fast &&
                problem.element.isF32() &&
                problem.minLonger >= kMinOrderForOneProduct;
  FusedUpdateAttr update = getUpdate(row.update, isFast ? 1 : 3);
  if (update.getSharedBytes() > chip.sharedBytes)
    return {};
  WideGramAttr gram = getWholeGram(/*isFew=*/waves > 0);
  return QrScheduleAttr::get(
      context, {.panel = panel,
                .outer = outer,
                .update = update,
                .narrowUpdate = getUpdate(row.narrowUpdate, isFast ? 1 : 3),
                .lookAhead = row.lookAhead,
                .tail = isOnePanel ? nullptr : getTail(),
                .maxBatch = maxBatch,
                .qUpdate = getUpdate(row.qUpdate, /*products=*/3),
                .qOuter = row.qUpdate.rows ? kMinClusterOuterOfQ : 0,
                .wide = mayBeWide(),
                .gram = gram,
                .farColumns = row.farColumns,
                .halves = halves,
                .twoStreams = row.twoStreams && !gram && !waves,
                .farEntries = row.farColumns ? kMinFarEntries : 0,
                .rest = getRest(row.rest)});
}

Reach QrPlanner::getReach(QrScheduleAttr schedule) const {
  int64_t batch = schedule.getMaxBatch() ? schedule.getMaxBatch() : INT64_MAX;
  return {std::min(batch, orAny(problem.batch)),
          std::min(orAny(schedule.getMaxRows()), orAny(problem.rows)),
          std::min(orAny(schedule.getMaxColumns()), orAny(problem.columns))};
}

/// Adds `schedule` if it may apply, and returns whether it always does.
bool QrPlanner::offer(QrScheduleAttr schedule) {
  if (!schedule)
    return false;
  auto [batch, rows, columns] = getReach(schedule);
  if (batch < problem.batch.value_or(0) || rows < problem.minRows ||
      columns < problem.minColumns ||
      std::max(rows, columns) < problem.minLonger)
    return false;
  if (!llvm::is_contained(schedules, schedule))
    schedules.push_back(schedule);
  return batch == orAny(problem.batch) && rows == orAny(problem.rows) &&
         columns == orAny(problem.columns);
}

/// Whether an earlier schedule takes all that this one would.
bool QrPlanner::isHidden(QrScheduleAttr schedule) const {
  Reach own = getReach(schedule);
  return llvm::any_of(schedules, [&](QrScheduleAttr earlier) {
    Reach other = getReach(earlier);
    return other.batch >= own.batch && other.rows >= own.rows &&
           other.columns >= own.columns &&
           (!earlier.triesWhole() || own.columns <= problem.minRows);
  });
}

/// A tile that a warp or a block holds alone needs fewer exchanges, even where
/// the other warps or blocks of a larger one are not launched.
bool QrPlanner::offerWhole(TileShape shape) {
  TileShape block = shape;
  block.blocks = 1;
  TileShape warp = block;
  warp.warps.rows = 1;
  return offerUnlessHidden(getWhole(warp)) ||
         offerUnlessHidden(getWhole(block)) ||
         offerUnlessHidden(getWhole(shape));
}

/// Two streams and a wide Gram panel pay only once the card is full.
bool QrPlanner::offerBlocked(const BlockedRow &row) {
  QrScheduleAttr schedule = getBlocked(row);
  bool countsOnMany =
      schedule && (schedule.getTwoStreams() ||
                   (schedule.triesWhole() && !getWholeGram(/*isFew=*/true)));
  return (countsOnMany && offerUnlessHidden(getBlocked(row, /*waves=*/1))) ||
         offerUnlessHidden(schedule);
}

/// A tile takes a round for each column of a tall matrix, and a Gram panel one
/// in all. But that costs as much for few columns as for 32, and leaves Q to
/// another kernel.
bool QrPlanner::offerNarrow() {
  if (!table.narrow || !problem.factors || !isNarrow() ||
      problem.minRows <= kMinGramRows || problem.minColumns <= kMinWideGram ||
      problem.gemm == Backend::CublasLt)
    return false;
  bool isFull = problem.minColumns > kWideGramStep;
  bool isLong = problem.minRows > kMaxRowsOfNarrowPanels;
  bool onlyFactors = problem.use == UseOfQ::None;
  if (isLong && problem.use == UseOfQ::Direct)
    return offer(getBlocked(*table.narrow));
  if (!isFull && !(isLong && onlyFactors))
    return false;
  bool triesWhole = isFull && isLong && onlyFactors;
  BlockedRow row = *table.narrow;
  for (row.panel.blocks = 1; row.panel.blocks <= table.narrow->panel.blocks;
       row.panel.blocks *= 2)
    if (offerUnlessHidden(getBlocked(row, /*waves=*/triesWhole ? 2 : 1)))
      return true;
  bool suitsMany = triesWhole || (isFull && problem.element.isF64());
  return suitsMany && offer(getBlocked(*table.narrow));
}

void QrPlanner::offerAll(ArrayRef<TileShape> whole, ArrayRef<TileShape> wide,
                         ArrayRef<BlockedRow> blocked) {
  if (offerNarrow())
    return;
  if (!prefersBlocks(problem.minRows, problem.minColumns, problem.minSides))
    for (TileShape shape : whole)
      if (offerWhole(shape))
        return;
  if (problem.factors && orAny(problem.columns) > kMaxWideRows)
    for (TileShape shape : wide)
      if (offer(getWhole(shape, /*wide=*/true)))
        return;
  for (const BlockedRow &row : blocked)
    if (offerBlocked(row))
      return;
  const StreamedRow &row = table.streamed;
  int blocks = std::min(row.blocksPerMultiprocessor * chip.multiprocessors,
                        kMaxGridBlocks);
  auto panel = StreamedAttr::get(context, row.columns, row.warps, blocks,
                                 row.gram, /*panels=*/1);
  bool isLarge =
      std::min(problem.minRows, problem.minColumns) > kMaxOrderFor256;
  offer(getPlain(panel, row.columns, row.outer,
                 isLarge ? table.restOfStreamed : nullptr));
}

/// Each schedule costs compile time. So sizes get their own rows of the table
/// only if they are bounded closely enough to meet few of them.
SmallVector<QrScheduleAttr> QrPlanner::plan() {
  offerAll(table.whole, table.wide, table.blocked);
  int64_t blocked = llvm::count_if(
      schedules, [](QrScheduleAttr each) { return each.getPanel(); });
  int64_t cost = blocked + (std::ssize(schedules) - blocked) / kTilesInSchedule;
  if (!problem.hasSizes() && (cost > kMaxSchedules || chip.isCpu())) {
    schedules.clear();
    offerAll(table.generalWhole, table.wide.back(), table.generalBlocked);
  }
  return schedules;
}

/// The planner's own choice, and then every row of the table whose tiles hold
/// the matrix, whatever batch it is meant for.
SmallVector<QrScheduleAttr> QrPlanner::list() {
  plan();
  constexpr size_t kMaxWhole = 3, kMaxAll = 16;
  for (TileShape shape : table.whole) {
    shape.maxBatch = 0;
    if (schedules.size() < kMaxWhole)
      offer(getWhole(shape));
  }
  if (!schedules.back().getPanel())
    return schedules;
  for (BlockedRow row : table.blocked) {
    row.maxBatch = 0;
    for (int outer : {row.outer, row.outer / 2}) {
      row.outer = outer;
      if (outer % kSplitWidth == 0 && schedules.size() < kMaxAll)
        offer(getBlocked(row));
    }
  }
  return schedules;
}

SmallVector<QrScheduleAttr> listQrSchedules(const QrProblem &problem,
                                            const Chip &chip) {
  return QrPlanner(problem, chip).list();
}

SmallVector<QrScheduleAttr> planQr(const QrProblem &problem, const Chip &chip) {
  return QrPlanner(problem, chip).plan();
}

/// With one product, Q would miss even the gate of `fast`.
static FusedUpdateAttr getUpdateOfQ(FusedUpdateAttr update) {
  bool hasStrips = update.getBlocks() > 1 && update.usesWarpgroups();
  return FusedUpdateAttr::get(
      update.getContext(), update.getInstruction(), update.getColumns(),
      update.getRows(), update.getWarps(), update.getBlocks(),
      hasStrips ? kClusterStripsOfQ : update.getStrips(), /*products=*/3);
}

QrScheduleAttr planUseOfQ(QrScheduleAttr schedule) {
  if (!schedule.getPanel())
    return schedule;
  MLIRContext *context = schedule.getContext();
  QrScheduleAttr::Fields fields = schedule.getFields();
  if (fields.update && !fields.qUpdate) {
    fields.qUpdate = getUpdateOfQ(fields.update);
    if (!fields.qOuter)
      fields.qOuter = fields.update.getBlocks() > 1
                          ? std::max(fields.outer, kMinClusterOuterOfQ)
                          : fields.update.getMaxRows();
  }
  if (!fields.budget)
    fields.budget = BudgetAttr::get(context, kBudgetOfQ);
  return QrScheduleAttr::get(context, fields);
}

LogicalResult checkQrFits(QrScheduleAttr schedule, Type element,
                          const Chip &chip, Location loc) {
  if (FusedUpdateAttr update = schedule.getUpdate();
      update && !(update.getWyForm() == WyForm::Stacked ? element.isF64()
                                                        : element.isF32()))
    return emitError(loc) << "a fused update by "
                          << stringifyInstruction(update.getInstruction())
                          << " does not take " << element;
  if (schedule.getHalves() && !element.isF32())
    return emitError(loc) << schedule.getHalves() << " does not take "
                          << element;
  if (WideGramAttr gram = schedule.getGram();
      gram && gram.getColumns() > getMaxWideGram(element))
    return emitError(loc) << gram << " takes at most "
                          << getMaxWideGram(element) << " columns of "
                          << element;
  if (schedule.getRest() &&
      failed(checkQrFits(schedule.getRest(), element, chip, loc)))
    return failure();
  return checkKernelsFit(schedule, chip, loc);
}

} // namespace mlir::kx
