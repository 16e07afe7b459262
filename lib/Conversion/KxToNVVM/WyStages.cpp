//===- WyStages.cpp - Stages that build and apply V and T -----------------===//

#include "Stage.h"

#include "Kx/Kernels/Qr/Update/FusedUpdate.h"
#include "Kx/Kernels/Qr/Wy/BuildT.h"
#include "Kx/Kernels/Qr/Wy/StoredWy.h"

namespace mlir::kx {

/// What a thread needs: for each word of an element to build V and T, and
/// beside its rows of a strip.
static constexpr int kStoredWyRegisters = 128;
static constexpr int kSplitRegisters = 104, kStackedRegisters = 128;

Stage prepare(BuildDiagonalOp op, Operands &operands) {
  int most = getMaxOrderOfT(getComputeType(op.getT()));
  Batch tau = operands.passBatch(op.getTau()),
        t = operands.passBatch(op.getT());
  Int blocks = ceilDiv(operands.getSize(op.getT(), 1), most);
  Int count = operands.pass(blocks).toI32();
  auto emit = [=](const Team &team, Int task) {
    Int first = task % count * most;
    Matrix block = t[task / count].from(first, first);
    block.rows = block.columns = min(block.rows, most);
    emitBuildT(team, tau[task / count].from(first.constant(0), first), block);
  };
  return {.tasks = operands.getSize(op.getT(), 0) * blocks,
          .emit = emit,
          .warps = kBuildTThreads / kWarpSize,
          .getMatrix = [=](Int task) { return task / count; }};
}

FailureOr<Stage> prepare(BuildTOp op, Operands &operands) {
  if (failed(checkWidth(operands.kernel, op, op.getT(),
                        getMaxOrderOfT(getComputeType(op.getT())))))
    return failure();
  Batch tau = operands.passBatch(op.getTau()),
        t = operands.passBatch(op.getT());
  Ints sizes = operands.getLayout(op.getT()).sizes;
  return Stage{
      .tasks = select(sizes[2] > 0, sizes[0], 0),
      .emit = [=](const Team &team,
                  Int matrix) { emitBuildT(team, tau[matrix], t[matrix]); },
      .warps = kBuildTThreads / kWarpSize,
      .getMatrix = std::identity()};
}

FailureOr<Stage> prepare(BuildWyOp op, Operands &operands) {
  if (op.isPlain())
    return op.emitOpError("has no generated kernel of its own; run "
                          "--kx-expand-stages first");
  Batch h = operands.passBatch(op.getH()),
        tau = operands.passBatch(op.getTau());
  Batch v = operands.passBatch(op.getV()), t = operands.passBatch(op.getT());
  WyForm form = op.getForm();
  bool isSplit = form == WyForm::Split;
  bool weighsRows = op.getPrecision() != Precision::Normwise;
  auto emit = [=](const Team &team, Int task) {
    // The tallest panels start first.
    Int matrix = task % h.size.toI32(), panel = task / h.size.toI32();
    Int first = panel * kSplitWidth;
    Int zero = first.constant(0);
    buildStoredWy(
        team, form, h[matrix].from(first, first), tau[matrix].from(zero, first),
        isSplit ? v[matrix].from(panel, zero) : v[matrix].from(first, first),
        t[matrix].from(isSplit ? panel : first, zero), weighsRows);
  };
  Ints sizes = operands.getLayout(op.getH()).sizes;
  Int tasks = sizes[0] * ceilDiv(sizes[2], kSplitWidth);
  // A block lasts until its first warp has built T. With 64 rows for each warp,
  // fewer of them idle through that.
  Int warps =
      min(ceilDiv(max(sizes[1], 1), 2 * kSplitWidth), kStoredWyMaxWarps);
  return Stage{.tasks = tasks,
               .emit = emit,
               .warps = kStoredWyMaxWarps,
               .registers = (isSplit ? 1 : 2) * kStoredWyRegisters,
               .getMatrix = [=](Int task) { return task % h.size.toI32(); },
               .grid = LaunchGrid{tasks, warps * kWarpSize, tasks.constant(1)},
               .isTrimmed = true};
}

namespace {
/// What `kx.apply_wy` and `kx.expand_wy` have in common.
struct Update {
  UpdateKind kind;
  bool weighsRows;
  FusedUpdateAttr shape;
  Value v, t, c, d;
  /// Null unless it expands.
  Value order;
};
} // namespace

static FailureOr<Stage> prepare(Operation *op, const Update &update,
                                Operands &operands) {
  FusedUpdateAttr shape = update.shape;
  if (!shape)
    return op->emitOpError("is a kernel only with a schedule; "
                           "--kx-expand-stages takes the plain form");
  if (shape.usesWarpgroups() && !operands.chip.hasWarpgroupMma)
    return op->emitOpError("needs wgmma, but ")
           << operands.chip.name << " has none";

  Builder &host = operands.getHost();
  int width = shape.getColumns();
  bool isStacked = shape.getWyForm() == WyForm::Stacked;
  bool hasWideMma = operands.chip.hasWideF64Mma;
  Ints sizes = operands.getLayout(update.c).sizes;
  Int perMatrix = select(sizes[1] > 0, ceilDiv(sizes[2], width), 0);
  Int strips = sizes[0] * perMatrix;
  LaunchGrid grid =
      coverRows(strips, sizes[1], shape.getRows(), shape.getGroups());
  Stage stage{.tasks = strips, .emit = {}, .warps = shape.getWarps()};
  if (shape.usesWarpgroups()) {
    // Whole waves of clusters, as few as `strips` allows. It takes a block of
    // reflectors to keep a cluster in step from one strip to the next.
    Int wave = operands.chip.getResidentClusters(grid.cluster);
    if (!operands.isSelective())
      stage.tasks =
          select(operands.getSize(update.t, 1) > 0,
                 min(ceilDiv(strips, wave * shape.getStrips()) * wave, strips),
                 strips);
    stage.warps += kCopyWarps;
    stage.joinsLate = true;
    grid.blocks = stage.tasks * grid.cluster;
  } else {
    stage.registers = isStacked ? 2 * shape.getRows() + kStackedRegisters
                                : shape.getRows() + kSplitRegisters;
    stage.isTrimmed = !isStacked && shape.getBlocks() == 1;
  }
  stage.blocks = shape.getBlocks();
  if (!stage.isTrimmed)
    grid.threads = host.index(int64_t{stage.warps} * kWarpSize);
  stage.grid = grid;

  Batch v = operands.passBatch(update.v), t = operands.passBatch(update.t);
  Batch c = operands.passBatch(update.c), d = operands.passBatch(update.d);
  Int count = operands.pass(perMatrix).toI32();
  Int step = operands.pass(stage.tasks).toI32(), order;
  if (update.order)
    order =
        operands
            .pass(min(Int(host, operands.getScalar(update.order)), sizes[1]))
            .toI32();
  stage.getMatrix = [=](Int strip) { return strip / count; };
  // The strips of a matrix run together, and find its V in L2.
  stage.emit = [=](const Team &team, Int first) {
    Builder &b = team.getBuilder();
    auto getStrip = [&](Int index) {
      Int strip = first + index * step, matrix = strip / count;
      Int place = strip % count,
          blocks = ceilDiv(t.first.rows.toI32(), isStacked ? kSplitWidth : 1);
      if (update.order) {
        // A column of the identity takes no reflector beyond its own. So the
        // last strips start first, and no cluster always gets them.
        place = count - 1 - (place + matrix) % count;
        blocks = min(blocks, (place + 1) * (width / kSplitWidth));
      }
      Int column = place.toI64() * width;
      return StripOperands{update.kind,
                           update.weighsRows,
                           v[matrix],
                           t[matrix],
                           c[matrix].from(b.i32(0), column),
                           d[matrix].from(b.i32(0), column),
                           blocks,
                           column.toI32(),
                           order};
    };
    if (isStacked)
      return applyStackedWy(team, shape, hasWideMma, getStrip(b.i32(0)));
    if (!shape.usesWarpgroups())
      return applySplitWy(team, shape, getStrip(b.i32(0)));
    applyWyInWarpgroups(team, shape,
                        {ceilDiv(c.size.toI32() * count - first, step),
                         getStrip, c.first.rows.toI32(),
                         min(c.first.columns, width).toI32()});
  };
  return stage;
}

FailureOr<Stage> prepare(ApplyWyOp op, Operands &operands) {
  return prepare(op,
                 {op.getInverse() ? UpdateKind::Inverse : UpdateKind::Forward,
                  op.getPrecision() != Precision::Normwise,
                  op.getScheduleAttr(), op.getV(), op.getT(), op.getC(),
                  op.getD(),
                  /*order=*/nullptr},
                 operands);
}

FailureOr<Stage> prepare(ExpandWyOp op, Operands &operands) {
  // Q starts as the identity, and needs no more range than its V has.
  return prepare(op,
                 {UpdateKind::Expand, /*weighsRows=*/false,
                  op.getScheduleAttr(), op.getV(), op.getT(), op.getQ(),
                  op.getQ(), op.getOrder()},
                 operands);
}

} // namespace mlir::kx
