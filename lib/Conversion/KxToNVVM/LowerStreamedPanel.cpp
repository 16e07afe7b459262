//===- LowerStreamedPanel.cpp - The launches of a streamed panel ----------===//

#include "Lowerings.h"
#include "Stage.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Qr/Panel/GramPanel.h"
#include "Kx/Kernels/Qr/Panel/LaterColumns.h"
#include "Kx/Kernels/Qr/Panel/StreamedPanel.h"
#include "Kx/Kernels/Qr/Panel/StreamedRows.h"
#include "Kx/Kernels/Qr/Wy/StoredWy.h"

namespace mlir::kx {

/// A sum across blocks takes about as long as this many passes of a block over
/// the rows that it has in flight. A shorter panel is not shared.
static constexpr int kPassesPerExchange = 2;
/// Beyond these on a multiprocessor, a streamed panel would spill registers,
/// and a complex one beyond half of them. A Gram matrix needs all the
/// registers.
static constexpr int kMaxResidentWarps = 32;

static GridScratch getScratch(PanelQrOp op) {
  auto schedule = cast<StreamedAttr>(op.getScheduleAttr());
  static_assert(kLaterColumnsSums <= kGramSums + kStoredWySums);
  int sums = schedule.getColumns() * countParts(getComputeType(op.getA())) +
             (schedule.getGram() ? kGramSums + kStoredWySums : 0);
  return {schedule.getBlocks(), TeamSum::countPartials(sums)};
}

/// The blocks of `schedule` that one multiprocessor is sure to hold.
static int getResidentBlocks(PanelQrOp op, const Chip &chip) {
  auto schedule = cast<StreamedAttr>(op.getScheduleAttr());
  int warps = schedule.getGram()
                  ? kGramWarps
                  : kMaxResidentWarps / countParts(getComputeType(op.getA()));
  return std::clamp(
      warps / schedule.getWarps(), 1,
      llvm::divideCeilSigned(schedule.getBlocks(), chip.multiprocessors));
}

static void syncAll(const Team &team) {
  team.getBuilder().when(
      team.getBlocks() > 1, [&] { team.syncShare(); }, [&] { team.sync(); });
}

static void factorPanel(const Team &team, StreamedAttr schedule,
                        const PanelOperands &operands, const Chip &chip) {
  Builder &b = team.getBuilder();
  Bool isDone = b.boolean(false);
  if (schedule.getGram())
    team.getArena().lend([&] {
      isDone = tryGramPanel(
          team,
          {.runs = countGramRuns(operands.a.getElementType(), chip.sharedBytes),
           .hasWideMma = chip.hasWideF64Mma},
          operands);
    });
  b.when(!isDone, [&] {
    if (schedule.getGram())
      team.sync();
    emitStreamedPanel(team, schedule.getColumns(), operands.a, operands.h,
                      operands.tau);
    if (!operands.wy)
      return;
    syncAll(team);
    buildStoredWy(team, operands.wy->form, operands.h, operands.tau,
                  operands.wy->v, operands.wy->t);
  });
}

/// Barriers of the whole team divide the steps, so all use the same memory.
static void factorPanels(const Team &team, StreamedAttr schedule,
                         const PanelOperands &all, const Chip &chip) {
  Builder &b = team.getBuilder();
  int width = schedule.getColumns();
  Ptr partials = team.getShare()->partials;
  Int end = min(all.a.rows, all.a.columns).toI32();
  b.forRange(b.i32(0), end, b.i32(width), [&](Int first) {
    Matrix h = all.h.from(first, first);
    Matrix a = select(first == 0, all.a.from(first, first), h);
    PanelOperands panel{a, h, all.tau.from(b.i32(0), first)};
    panel.a.columns = panel.h.columns = min(a.columns, width);
    team.getArena().lend([&] { factorPanel(team, schedule, panel, chip); });
    team.getShare()->partials = partials;
    b.when(a.columns > width, [&] {
      syncAll(team);
      reflectLaterColumns(team, chip.hasWideF64Mma, panel.h, panel.tau,
                          a.from(b.i32(0), b.i32(width)),
                          h.from(b.i32(0), b.i32(width)));
      syncAll(team);
    });
  });
}

/// Launches `sharers` blocks for each of the first `matrices`.
static LogicalResult launchPanel(KernelOp kernel, PanelQrOp op, Value scratch,
                                 Int matrices, Int sharers, Bool cooperates,
                                 KernelTable &kernels) {
  auto schedule = cast<StreamedAttr>(op.getScheduleAttr());
  int warps = schedule.getWarps();
  Int blocks = matrices * sharers;
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Batch a = launch.passBatch(op.getA()), h = launch.passBatch(op.getH());
  Batch tau = launch.passBatch(op.getTau());
  auto wy = dyn_cast<BuildWyOp>(getRun(op).back());
  std::optional<Batch> v, t;
  if (wy) {
    v = launch.passBatch(wy.getV());
    t = launch.passBatch(wy.getT());
  }
  Ptr exchange = launch.passPointer(scratch);
  Int count = launch.pass(sharers).toI32();

  Builder &b = launch.getDevice();
  GridShare share = getScratch(op).getShare(exchange, count);
  Team team = Team::ofBlock(launch.getArena(), warps).joinedWith(share);
  Int matrix = getBlockIndex(b) / count;
  PanelOperands operands{a[matrix], h[matrix], tau[matrix], std::nullopt};
  if (wy)
    operands.wy = {wy.getForm(), (*v)[matrix], (*t)[matrix]};
  b.when(launch.passSelection().contains(matrix), [&] {
    (schedule.getPanels() > 1 ? factorPanels : factorPanel)(
        team, schedule, operands, kernels.chip);
  });
  return launch.finish({warps, getResidentBlocks(op, kernels.chip)},
                       {blocks, host.index(int64_t{warps} * kWarpSize),
                        host.index(1), cooperates});
}

LogicalResult lowerStreamedPanel(KernelOp kernel, PanelQrOp op,
                                 KernelTable &kernels) {
  auto schedule = dyn_cast_if_present<StreamedAttr>(op.getScheduleAttr());
  if (!schedule)
    return op.emitOpError("needs a schedule to run on the device");
  Builder host(kernel);
  if (failed(checkWidth(kernel, op, op.getA(), schedule.getMaxColumns())))
    return failure();

  Ints sizes = getSizes(host, op.getA());
  Int batch = sizes[0], rows = sizes[1], columns = sizes[2];
  Int matrices = select(min(rows, columns) > 0, batch, 0);
  int rowsPerPass =
      schedule.getWarps() * kWarpSize / schedule.getColumns() *
      StreamedRows::getDepth(op.getA().getType().getElementType());
  Int passes =
      ceilDiv(max(rows - min(columns, schedule.getColumns()), 0), rowsPerPass);
  Int room =
      min(Int(host, MultiprocessorsOp::create(host, host.getIndexType())) *
              getResidentBlocks(op, kernels.chip),
          schedule.getBlocks());
  Int sharers = min(room / max(batch, 1), passes);
  // The first two conditions fold for static sizes.
  Bool isShared = (passes > kPassesPerExchange) &
                  (2 * batch <= schedule.getBlocks()) & (sharers > 1);
  Value scratch = getScratch(op).allocate(host);
  if (failed(clearWords(kernel, scratch,
                        GridScratch::countWords(select(isShared, matrices, 0)),
                        kernels)))
    return failure();
  return launchPanel(kernel, op, scratch, matrices,
                     select(isShared, sharers, 1), isShared, kernels);
}

} // namespace mlir::kx
