//===- BlockedQr.cpp - The stages of one QR schedule ----------------------===//
//
// Blocks are right-looking. The stages that apply the first panel read A and
// write H, and with that panel touch every element, so A is never copied.
//
//===----------------------------------------------------------------------===//

#include "BlockedQr.h"

#include "GramStages.h"
#include "Regions.h"

#include "Kx/Dialect/Fusion.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::kx {

/// The most columns that `narrow_update` takes.
static constexpr int kNarrowColumns = 64;

/// The schedule's `rest`, unless that would write other factors than `kept`
/// has.
static QrScheduleAttr getRest(QrScheduleAttr schedule, BlockReflectors *kept) {
  QrScheduleAttr rest = schedule.getRest();
  return rest && kept && rest.getWyForm() != schedule.getWyForm() ? nullptr
                                                                  : rest;
}

namespace {

class Tiling {
public:
  /// The first `done` reflectors of `kept` come before these operands.
  Tiling(const QrOperands &operands, QrScheduleAttr schedule,
         BlockReflectors *kept, Int done)
      : b(operands.m.getBuilder()), qr(operands), schedule(schedule),
        rest(getRest(schedule, kept)), kept(kept), done(done),
        isFused(schedule.getUpdate()),
        gram(operands.triesGram ? schedule.getGram() : WideGramAttr()),
        buildsInPanel(
            canBuildWy(schedule.getPanel(), schedule.getWyForm()) &&
            !(kept && kept->isInH()) &&
            (isFused || !qr.bounds.columns.isAtMost(schedule.getInner()))) {}

  /// Returns the reflectors whose kept factors are final.
  Int emit();

private:
  Int getBlockedColumns(Int reflectors) const;
  Int getLead() const;
  Span getBlock(Int index) const;
  void allocateTemporaries();
  void allocateForFarColumns();

  void factorBlocks();
  void factorBlock(Span block);
  void factorInSteps(Span block, int most, int step,
                     function_ref<void(Span)> factor);
  void factorWidePanel(Span panel, Span block);
  void catchUp(Span panel, Span block, function_ref<void()> factor);
  void factorPanel(Span panel);
  void updateWithinBlock(Span panel, Span block, int most, int step);
  void updateBeyondBlock(Span block, Span columns);
  void factorTail();
  Int factorRest();
  Int countBuilt() const;

  Value getTrailing(Value matrix, Int top, Span columns) const {
    return getWindow(matrix, {Span::between(top, qr.m), columns});
  }
  Value getSource(Int top, Span columns);
  WyFactors getFactors(Span reflectors) const;
  WyFactors getFarFactors(Span block) const;
  Bool areFar(Int firstColumn) const {
    return hasFar & (qr.n - firstColumn >= schedule.getFarColumns());
  }
  void completeWy(Span reflectors);
  void apply(const WyFactors &factors, Int top, Span columns,
             FusedUpdateAttr kernel);
  void update(Span reflectors, Span columns, FusedUpdateAttr kernel);

  Builder &b;
  const QrOperands &qr;
  QrScheduleAttr schedule, rest;
  /// Null if there is a rest, which has its own.
  ResidentAttr tail = rest ? nullptr : schedule.getTail();
  BlockReflectors *kept;
  Int done;
  bool isFused;
  /// Null unless wide panels are tried.
  WideGramAttr gram;
  /// Whether a panel's own kernel builds V and T, which costs it little.
  bool buildsInPanel;
  /// Whether a block's update waits, beyond the next block, for that one's wide
  /// panels.
  bool defersUpdates = gram && !isFused && schedule.getLookAhead();
  bool isInFallback = false;
  Bool hasFar = qr.mayGoFar & hasFarColumns(schedule, qr.m, qr.n);
  /// The columns before the tail or the rest, and those that the first block
  /// lacks.
  Int end, lead;
  /// The factors, unless they are kept.
  std::optional<WyStorage> own;
  /// For the far columns of one block: plain factors in place of a fused
  /// update's, and V's halves.
  std::optional<WyStorage> far;
  std::optional<HalvesStorage> halves;
  /// With look-ahead, where the factors of odd blocks begin in `own`.
  Int oddPlace;
};

} // namespace

/// The columns before the first panel boundary from which the trailing matrix
/// fits the rest or the tail.
Int Tiling::getBlockedColumns(Int reflectors) const {
  if (!tail && !rest)
    return reflectors;
  Int order = schedule.getWide() ? reflectors : qr.n;
  Int excess =
      rest ? qr.m - *rest.getMaxRows()
           : max(qr.m - tail.getMaxRows(), order - tail.getMaxColumns());
  return min(roundUp(max(excess, 0), schedule.getInner()), reflectors);
}

/// A cluster pays for its last block however few rows that has. So the first
/// block of columns is cut short where that lets the others start with full
/// ones.
Int Tiling::getLead() const {
  if (!isFused || schedule.getUpdate().getBlocks() == 1)
    return b.index(0);
  return roundUp(qr.m, schedule.getOuter()) - roundUp(qr.m, kSplitWidth);
}

Span Tiling::getBlock(Int index) const {
  Int start = index * schedule.getOuter() - lead;
  return Span::between(max(start, 0), min(start + schedule.getOuter(), end));
}

void Tiling::allocateTemporaries() {
  Int width = min(end, schedule.getOuter()), places = width;
  if (schedule.getLookAhead()) {
    auto getRoom = [&](int index) {
      return roundUp(max(getBlock(b.index(index)).size, 0), kSplitWidth);
    };
    oddPlace = max(getRoom(0), getRoom(2));
    places = oddPlace + getRoom(1);
  }
  own.emplace(schedule.getWyForm(), getComputeType(qr.a), qr.batch, qr.m,
              places, width, qr.n);
}

void Tiling::allocateForFarColumns() {
  Int outer = b.index(schedule.getOuter()), batch = select(hasFar, qr.batch, 0);
  if (isFused)
    far.emplace(WyForm::Plain, getComputeType(qr.a), batch, qr.m, outer, outer,
                qr.n);
  HalvesAttr kernels = schedule.getHalves();
  if (!kernels)
    return;
  if (isFused && schedule.getLookAhead())
    kernels = b.getAttr<HalvesAttr>(
        llvm::divideCeilSigned(3 * kernels.getBlocks(), 4));
  halves.emplace(kernels, batch, qr.m, schedule.getOuter());
}

/// Where the trailing matrix is before the reflectors from `top` on act on it.
Value Tiling::getSource(Int top, Span columns) {
  Value h = getTrailing(qr.h, top, columns);
  return qr.a == qr.h
             ? h
             : selectMatrices(top == 0, getTrailing(qr.a, top, columns), h);
}

/// A fused update's factors are kept for each panel of a block. A block's plain
/// factors are built anew, so each panel overwrites the last one's. With
/// look-ahead, two blocks take turns.
WyFactors Tiling::getFactors(Span reflectors) const {
  if (kept)
    return kept->getFactors({done + reflectors.offset, reflectors.size});
  Int index = (reflectors.offset + lead) / schedule.getOuter();
  Int place = isFused ? reflectors.offset - getBlock(index).offset : b.index(0);
  if (schedule.getLookAhead())
    place = place + index % 2 * oddPlace;
  return own->get({place, reflectors.size}, reflectors.offset);
}

WyFactors Tiling::getFarFactors(Span block) const {
  WyFactors factors =
      far ? far->get(Span::first(block.size), block.offset) : getFactors(block);
  if (halves)
    factors.halves = halves->get(factors.v);
  return factors;
}

/// Builds the factors of `reflectors`, unless their panels have.
void Tiling::completeWy(Span reflectors) {
  int inner = schedule.getInner();
  // Outside its fallback, a wide panel may have had no narrow one.
  bool isBuilt = buildsInPanel && (!gram || isInFallback);
  if (isFused || (isBuilt && schedule.getOuter() == inner))
    return;
  b.when(isBuilt ? reflectors.size > inner : b.boolean(true), [&] {
    getFactors(reflectors)
        .build(b, getTrailing(qr.h, reflectors.offset, reflectors),
               getWindow(qr.tau, reflectors), getSumPrecision(qr.precision));
  });
}

void Tiling::apply(const WyFactors &factors, Int top, Span columns,
                   FusedUpdateAttr kernel) {
  Value c = getSource(top, columns), d = getTrailing(qr.h, top, columns);
  factors.apply(b, c, d, kernel, /*inverse=*/false,
                getSumPrecision(qr.precision));
}

void Tiling::update(Span reflectors, Span columns, FusedUpdateAttr kernel) {
  WyFactors factors = getFactors(reflectors);
  factors.use(b, [&] {
    completeWy(reflectors);
    apply(factors, reflectors.offset, columns, kernel);
  });
}

void Tiling::factorPanel(Span panel) {
  Value a = getSource(panel.offset, panel);
  Value h = getTrailing(qr.h, panel.offset, panel);
  Value tau = getWindow(qr.tau, panel);
  WyFactors factors = getFactors(panel);
  PanelQrOp::create(b, a, h, tau, schedule.getPanel());

  if (buildsInPanel)
    factors.build(b, h, tau, PrecisionAttr());
}

/// Runs `factor` beside the panel's share of the update that the block before
/// has left. It needs a whole multiprocessor, and gets one by staying on the
/// stream, where it starts early.
void Tiling::catchUp(Span panel, Span block, function_ref<void()> factor) {
  int step = gram.getColumns(), outer = schedule.getOuter();
  Int left = select(block.offset > 0, qr.n - block.getEnd(), 0);
  Int share = roundUp(ceilDiv(left, max(ceilDiv(block.size, step), 1)), step);
  Int first = min((panel.offset - block.offset) / step * share, left);
  Span columns{block.getEnd() + first, min(share, left - first)};
  auto updateShare = [&] {
    Span reflectors{block.offset - outer, b.index(outer)};
    auto applyAll = [&](const WyFactors &factors) {
      factors.use(b, [&] { apply(factors, reflectors.offset, columns, {}); });
    };
    b.when(
        areFar(block.offset), [&] { applyAll(getFarFactors(reflectors)); },
        [&] { applyAll(getFactors(reflectors)); });
  };
  b.when(
      columns.size > 0, [&] { emitOverlap(b, updateShare, factor); }, factor);
}

void Tiling::factorWidePanel(Span panel, Span block) {
  tryGram(
      b, gram, getSource(panel.offset, panel),
      {.h = getTrailing(qr.h, panel.offset, panel),
       .tau = getWindow(qr.tau, panel)},
      [&] {
        llvm::SaveAndRestore inside(isInFallback, true);
        factorInSteps(panel, gram.getColumns(), schedule.getInner(),
                      [&](Span narrow) { factorPanel(narrow); });
      },
      [&](function_ref<void()> factor) {
        defersUpdates ? catchUp(panel, block, factor) : factor();
      });
}

/// `block` has at most `most` columns, in panels of `step`.
void Tiling::updateWithinBlock(Span panel, Span block, int most, int step) {
  // The recursive order: the last 1, 2, 4 ... panels update as many next ones.
  Int next = panel.getEnd(), panels = (next - block.offset) / step;
  Int count = (panels & (0 - panels)) * step;
  Span reflectors{next - count, count};
  Span columns{next, min(count, block.getEnd() - next)};
  if (!isFused) {
    // Each branch tells the planner a size that many of these matmuls have.
    int fixed = isInFallback ? most : gram ? 0 : step;
    std::function<void(int)> updateFrom = [&](int size) {
      if (size > fixed)
        return update(reflectors, columns, {});
      bool isLast = most <= 2 * size || qr.bounds.columns.isAtMost(2 * size);
      b.when(
          b.boolean(isLast) | (count == size),
          [&] {
            update({next - size, b.index(size)},
                   {next, min(columns.size, size)}, {});
          },
          [&] { updateFrom(2 * size); });
    };
    return updateFrom(step);
  }
  FusedUpdateAttr narrow = schedule.getNarrowUpdate();
  b.when(
      narrow ? columns.size <= kNarrowColumns : b.boolean(false),
      [&] { update(reflectors, columns, narrow); },
      [&] { update(reflectors, columns, schedule.getUpdate()); });
}

/// Factors a block of at most `most` columns, in panels of `step`.
void Tiling::factorInSteps(Span block, int most, int step,
                           function_ref<void(Span)> factor) {
  if (most <= step)
    return factor(block);
  bool isAlone = (end <= step).isAlways() || qr.bounds.columns.isAtMost(step);
  b.forRange(block.offset, block.getEnd(), b.index(step), [&](Int start) {
    Span panel{start, min(block.getEnd() - start, step)};
    factor(panel);
    b.when(isAlone ? b.boolean(false) : panel.getEnd() < block.getEnd(),
           [&] { updateWithinBlock(panel, block, most, step); });
  });
}

void Tiling::factorBlock(Span block) {
  factorInSteps(block, schedule.getOuter(),
                gram ? gram.getColumns() : schedule.getInner(),
                [&](Span panel) {
                  gram ? factorWidePanel(panel, block) : factorPanel(panel);
                });
}

void Tiling::updateBeyondBlock(Span block, Span columns) {
  auto byMatmuls = [&] {
    WyFactors factors = getFarFactors(block);
    factors.use(b, [&] {
      factors.build(b, getTrailing(qr.h, block.offset, block),
                    getWindow(qr.tau, block), getSumPrecision(qr.precision));
      apply(factors, block.offset, columns, {});
    });
  };
  b.when(areFar(columns.offset), byMatmuls, [&] {
    b.when(columns.size > 0,
           [&] { update(block, columns, schedule.getUpdate()); });
  });
}

void Tiling::factorTail() {
  Span reflectors = Span::between(end, min(qr.m, qr.n));
  Span held = Span::between(end, qr.n);
  if (schedule.getWide())
    held.size = min(held.size, tail.getMaxColumns());
  Value h = getTrailing(qr.h, end, held), tau = getWindow(qr.tau, reflectors);
  PanelQrOp::create(b, getSource(end, held), h, tau, tail);
  if (!schedule.getWide())
    return;
  Span others = Span::between(held.getEnd(), qr.n);
  auto alone = QrScheduleAttr::get(b.getContext(), {.tail = tail});
  b.when(others.size > 0, [&] {
    ApplyQOp::create(b, TypeRange(), h, tau, getSource(end, others),
                     getTrailing(qr.h, end, others), /*right=*/false,
                     /*transpose=*/true, b.getArrayAttr(alone),
                     PrecisionAttr());
  });
}

/// Returns what `emit` does.
Int Tiling::factorRest() {
  Span rows{end, min(qr.m - end, *rest.getMaxRows())};
  Span columns = Span::between(end, qr.n);
  Span reflectors = Span::between(end, min(qr.m, qr.n));
  QrOperands left = qr;
  left.h = getWindow(qr.h, {rows, columns});
  left.a =
      qr.a == qr.h
          ? left.h
          : selectMatrices(end == 0, getWindow(qr.a, {rows, columns}), left.h);
  left.tau = getWindow(qr.tau, reflectors);
  left.m = rows.size;
  left.n = columns.size;
  left.bounds.rows.min = left.bounds.columns.min = 0;
  // A budget has counted far columns only for the whole matrix.
  left.mayGoFar = kept ? hasFar : qr.mayGoFar;
  return end + Tiling(left, rest, kept, done + end).emit();
}

void Tiling::factorBlocks() {
  bool factorsAhead = isFused && schedule.getLookAhead();
  if (factorsAhead)
    b.when(end > 0, [&] { factorBlock(getBlock(b.index(0))); });
  Int count = select(end > 0, ceilDiv(end + lead, schedule.getOuter()), 0);
  b.forRange(count, [&](Int index) {
    Span block = getBlock(index);
    auto updateRest = [&](Int first) {
      updateBeyondBlock(block, Span::between(first, qr.n));
    };
    Span next = getBlock(index + 1);
    if (!factorsAhead) {
      factorBlock(block);
      Int last =
          defersUpdates ? select(next.size > 0, next.getEnd(), qr.n) : qr.n;
      return updateBeyondBlock(block, Span::between(block.getEnd(), last));
    }
    auto advance = [&] {
      update(block, next, schedule.getUpdate());
      factorBlock(next);
    };
    b.when(
        next.size > 0,
        [&] { emitOverlap(b, advance, [&] { updateRest(next.getEnd()); }); },
        [&] { updateRest(block.getEnd()); });
  });
}

/// A fused update has the final factors of every panel, and a plain block only
/// if it has columns to update.
Int Tiling::countBuilt() const {
  if (isFused)
    return end;
  return max(min(end, qr.n - 1), 0) / schedule.getOuter() * schedule.getOuter();
}

Int Tiling::emit() {
  end = schedule.getPanel() ? getBlockedColumns(min(qr.m, qr.n)) : b.index(0);
  if (!(end == 0).isAlways()) {
    lead = getLead();
    if (!kept)
      allocateTemporaries();
    if (!hasFar.isNever())
      allocateForFarColumns();
    factorBlocks();
    own.reset();
    far.reset();
    halves.reset();
    if (tail)
      b.when(end < min(qr.m, qr.n), [&] { factorTail(); });
  } else if (tail && schedule.getWide()) {
    factorTail();
  } else if (tail) {
    PanelQrOp::create(b, qr.a, qr.h, qr.tau, tail);
  }
  if (rest && !(end == min(qr.m, qr.n)).isAlways())
    return factorRest();
  return kept ? countBuilt() : end;
}

Int countFactorBytes(QrScheduleAttr schedule, Type element, Int m, Int n) {
  Int width = min(min(m, n), schedule.getOuter());
  Int places =
      schedule.getLookAhead() ? 2 * roundUp(width, kSplitWidth) : width;
  return WyStorage::countBytes(schedule.getWyForm(), element, m, places, width,
                               n);
}

Int countFarBytes(QrScheduleAttr schedule, Type element, Int m, Int n) {
  Int outer = m.constant(schedule.getOuter());
  Int bytes = m.constant(0);
  if (schedule.getUpdate())
    bytes = WyStorage::countBytes(WyForm::Plain, element, m, outer, outer, n);
  if (schedule.getHalves())
    bytes = bytes + HalvesStorage::countBytes(m, schedule.getOuter());
  return select(hasFarColumns(schedule, m, n), bytes, 0);
}

/// Emits all but the try at the whole matrix.
static void emitPanels(const QrOperands &qr, QrScheduleAttr schedule,
                       BlockReflectors *kept) {
  Builder &b = qr.m.getBuilder();
  if (qr.bounds.isOnePanel(schedule)) {
    PanelQrOp::create(b, qr.a, qr.h, qr.tau, schedule.getPanel());
    if (kept)
      kept->getFactors(Span::first(qr.n)).build(b, qr.h, qr.tau, {});
    return;
  }
  Int built = Tiling(qr, schedule, kept, b.index(0)).emit();
  if (kept)
    kept->build(built);
}

void emitQrStages(const QrOperands &operands, QrScheduleAttr schedule,
                  BlockReflectors *kept) {
  if (!operands.triesGram || !schedule.triesWhole())
    return emitPanels(operands, schedule, kept);
  Builder &b = operands.m.getBuilder();
  QrOperands failed = operands;
  failed.triesGram = false;
  tryGram(b, schedule.getGram(), operands.a,
          {.h = operands.h, .tau = operands.tau},
          [&] { emitPanels(failed, schedule, /*kept=*/nullptr); });
  if (kept)
    kept->build(b.index(0));
}

} // namespace mlir::kx
