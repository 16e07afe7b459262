//===- SplitStages.cpp - Launches that build and apply the split form -----===//

#include "Lowerings.h"

#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/FusedUpdate.h"
#include "Kx/Kernels/Qr/SplitWy.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

LogicalResult lowerSplitWy(KernelOp kernel, BuildWyOp op,
                           KernelTable &kernels) {
  if (!op.isSplit())
    return op.emitOpError("has no generated kernel of its own; run "
                          "--kx-expand-stages first");
  KernelLaunch launch(kernel, kernels);
  Int panels = ceilDiv(launch.getSize(op.getH(), 2), kSplitWidth);
  // A block lasts until its first warp has built T. With two slabs for each
  // warp, fewer of them idle through that.
  Int warps =
      min(ceilDiv(max(launch.getSize(op.getH(), 1), 1), 2 * kSplitWidth),
          kSplitWyMaxWarps);
  LaunchGrid grid{launch.getSize(op.getH(), 0) * panels, warps * kWarpSize,
                  launch.getHost().index(1)};
  Batch h = launch.passBatch(op.getH()), tau = launch.passBatch(op.getTau());
  Batch v = launch.passBatch(op.getV()), t = launch.passBatch(op.getT());
  return launch.finish(
      {"kx_split_wy", kSplitWyMaxWarps * kWarpSize, /*minBlocks=*/2,
       getSplitWyBytesPerWarp()},
      grid, [&](Builder &b) {
        // The tallest panels start first.
        Int matrix = getBlockIndex(b) % h.size.toI32();
        Int panel = getBlockIndex(b) / h.size.toI32(),
            first = panel * kSplitWidth;
        buildSplitWy(h[matrix].from(first, first), tau[matrix].data + first,
                     v[matrix].getRow(panel), t[matrix].getRow(panel));
      });
}

namespace {
/// What `kx.apply_wy` and `kx.expand_wy` have in common.
struct Update {
  UpdateKind kind;
  FusedUpdateAttr shape;
  Value v, t, c, d;
  /// Null unless it expands.
  Value order;

  static Update of(Operation *op) {
    if (auto step = dyn_cast<ExpandWyOp>(op))
      return {UpdateKind::Expand, step.getScheduleAttr(),
              step.getV(),        step.getT(),
              step.getQ(),        step.getQ(),
              step.getOrder()};
    auto apply = cast<ApplyWyOp>(op);
    return {apply.getInverse() ? UpdateKind::Inverse : UpdateKind::Forward,
            apply.getScheduleAttr(),
            apply.getV(),
            apply.getT(),
            apply.getC(),
            apply.getD()};
  }
};
} // namespace

static KernelInfo describeKernel(const Update &update) {
  static constexpr StringLiteral kNames[] = {"update", "inverse_update",
                                             "expand"};
  FusedUpdateAttr shape = update.shape;
  KernelInfo info{llvm::formatv("kx_{0}_c{1}_r{2}_w{3}_b{4}_p{5}",
                                kNames[llvm::to_underlying(update.kind)],
                                shape.getColumns(), shape.getRows(),
                                shape.getWarps(), shape.getBlocks(),
                                shape.getProducts()),
                  shape.getWarps() * kWarpSize};
  if (shape.usesWarpgroups()) {
    info.maxThreads += kCopyWarps * kWarpSize;
    info.joinsLate = true;
  } else {
    info.minBlocks = countBlocksThatFit(info.maxThreads, shape.getRows() + 104);
    info.sharedBytesPerWarp = getStripBytesPerWarp(shape);
  }
  return info;
}

LogicalResult lowerFusedUpdate(KernelOp kernel, Operation *op,
                               KernelTable &kernels) {
  Update update = Update::of(op);
  FusedUpdateAttr shape = update.shape;
  if (!shape)
    return op->emitOpError("is a kernel only in the split form and with a "
                           "schedule; --kx-expand-stages takes the plain form");
  if (shape.usesWarpgroups() && !kernels.chip.hasWarpgroupMma)
    return op->emitOpError("needs wgmma for strips of 64 columns, but ")
           << kernels.chip.name << " has none";

  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  int width = shape.getColumns();
  Int rows = launch.getSize(update.c, 1);
  Int perMatrix =
      select(rows > 0, ceilDiv(launch.getSize(update.c, 2), width), 0);
  Int strips = launch.getSize(update.c, 0) * perMatrix;
  LaunchGrid grid = coverRows(strips, rows, shape.getRows(), shape.getGroups());
  KernelInfo info = describeKernel(update);
  if (shape.usesWarpgroups()) {
    grid.threads = host.index(info.maxThreads);
    // Whole waves of clusters, as few as `strips` allows.
    Int wave = kernels.chip.getResidentClusters(grid.cluster);
    grid.blocks =
        min(ceilDiv(strips, wave * shape.getStrips()) * wave, strips) *
        grid.cluster;
  }

  Batch v = launch.passBatch(update.v), t = launch.passBatch(update.t);
  Batch c = launch.passBatch(update.c), d = launch.passBatch(update.d);
  Int stripsPerMatrix = launch.pass(perMatrix);
  Int clusters = launch.pass(grid.blocks / grid.cluster);
  Int order =
      update.order ? launch.pass(min(Int(host, update.order), rows)) : Int();
  return launch.finish(info, grid, [&](Builder &b) {
    // The strips of a matrix run together, and find its V in L2.
    Int first = getBlockIndex(b);
    if (shape.getBlocks() > 1)
      first = first / getClusterSize(b);
    Int count = stripsPerMatrix.toI32(), step = clusters.toI32();
    auto getStrip = [&](Int index) {
      Int strip = first + index * step, matrix = strip / count;
      Int place = strip % count, blocks = t.first.rows.toI32();
      if (update.order) {
        // A column of the identity takes no reflector beyond its own. So the
        // last strips start first, and no cluster always gets them.
        place = count - 1 - (place + matrix) % count;
        blocks = min(blocks, (place + 1) * (width / kSplitWidth));
      }
      Int column = place.toI64() * width;
      return StripOperands{update.kind,
                           v[matrix],
                           t[matrix],
                           c[matrix].from(b.i32(0), column),
                           d[matrix].from(b.i32(0), column),
                           blocks,
                           column.toI32(),
                           update.order ? order.toI32() : Int()};
    };
    if (!shape.usesWarpgroups())
      return applyWyToStrip(shape, getStrip(b.i32(0)));
    applyWyInWarpgroups(shape, {ceilDiv(c.size.toI32() * count - first, step),
                                getStrip, c.first.rows.toI32(),
                                min(c.first.columns, width).toI32()});
  });
}

} // namespace mlir::kx
