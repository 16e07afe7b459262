//===- ResidentStages.cpp - Launches that keep a matrix in registers ------===//

#include "Lowerings.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Hardware/Cluster.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/FusedUpdate.h"
#include "Kx/Kernels/Qr/GramPanel.h"
#include "Kx/Kernels/Qr/ResidentPanel.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

/// The blocks of a kernel that fit a multiprocessor's registers, if each thread
/// needs `registers`.
static int getResidentBlocks(int threads, int registers) {
  constexpr int kRegisterFile = 64 * 1024, kMostBlocks = 16,
                kMostThreads = 1536;
  return std::clamp(kRegisterFile / (threads * registers), 1,
                    std::min(kMostBlocks, kMostThreads / threads));
}

/// One cluster for each of `teams`, with the fewest warps that hold `rows`, in
/// the fewest blocks.
static LaunchGrid coverRows(Int teams, Int rows, int rowsPerWarp,
                            int maxWarps) {
  Int warps = ceilDiv(max(rows, 1), rowsPerWarp);
  Int cluster = ceilDiv(warps, maxWarps);
  return {teams * cluster, ceilDiv(warps, cluster) * kWarpSize, cluster};
}

LogicalResult lowerResidentPanel(KernelOp kernel, KernelTable &kernels) {
  auto panel = cast<PanelQrOp>(kernel.getRegion().front().front());
  auto shape = cast<ResidentAttr>(panel.getScheduleAttr());
  Operation *next = panel->getNextNode();
  auto wy = dyn_cast_if_present<BuildWyOp>(next);
  if (next && (!wy || next->getNextNode() || getResidentPanel(wy) != panel))
    return next->emitOpError("cannot share a kernel with this panel");

  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Int rows = launch.getSize(panel.getA(), 1);
  Int columns = launch.getSize(panel.getA(), 2);
  Int matrices =
      select((rows > 0) & (columns > 0), launch.getSize(panel.getA(), 0), 0);
  int teams = TileLayout::getTeamsPerBlock(shape);
  int threads = TileLayout::getMaxThreads(shape);
  LaunchGrid grid = TileLayout::splitsRows(shape)
                        ? coverRows(matrices, rows, shape.getRowsPerWarp(),
                                    shape.getRowWarps())
                        : LaunchGrid{ceilDiv(matrices, teams),
                                     host.index(threads), host.index(1)};
  if (shape.getGram())
    grid.threads = host.index(threads);

  Type element = panel.getA().getType().getElementType();
  StringRef form = !wy ? "" : wy.isSplit() ? "_split_wy" : "_wy";
  int words = element.isF64() ? 2 : 1;
  int registers =
      words * (shape.getRowRegisters() + 6) * (shape.getColumnRegisters() + 1) +
      16;
  KernelInfo info{
      llvm::formatv("kx_panel{0}_{1}_l{2}x{3}_w{4}x{5}_r{6}x{7}_b{8}{9}", form,
                    element, shape.getRowLanes(), shape.getColumnLanes(),
                    shape.getRowWarps(), shape.getColumnWarps(),
                    shape.getRowRegisters(), shape.getColumnRegisters(),
                    shape.getBlocks(), shape.getGram() ? "_gram" : ""),
      threads, shape.getGram() ? 1 : getResidentBlocks(threads, registers)};
  info.joinsLate = shape.getGram();

  Batch a = launch.passBatch(panel.getA()), h = launch.passBatch(panel.getH());
  Batch tau = launch.passBatch(panel.getTau());
  Batch v = wy ? launch.passBatch(wy.getV()) : Batch();
  Batch t = wy ? launch.passBatch(wy.getT()) : Batch();
  return launch.finish(info, grid, [&](Builder &b) {
    TileLayout layout(b, shape);
    // A team past the batch's end stays in step with its warp, on no rows.
    Bool exists = teams > 1 ? layout.team < a.size : b.boolean(true);
    auto mine = [&](const Batch &batch) {
      Matrix matrix = batch[layout.team];
      matrix.rows = select(exists, matrix.rows, 0);
      return matrix;
    };
    Bool isDone = b.boolean(false);
    if (shape.getGram()) {
      PanelOperands operands{mine(a), mine(h), mine(tau).data};
      if (wy)
        operands.wy = {mine(v).data, mine(t).data};
      isDone =
          tryGramPanel({.rank = layout.block,
                        .blocks = layout.blocks,
                        .maxCluster = shape.getBlocks(),
                        .slabs = shape.getRowsPerWarp() > kWarpSize ? 2 : 1,
                        .hasWideMma = kernels.chip.hasWideF64Mma,
                        .joinsLaunch = kernels.chip.hasDependentLaunch},
                       operands);
    }
    b.when(!isDone, [&] {
      Int count = tau.first.columns.toI32();
      std::optional<Gram> gram;
      if (wy)
        gram.emplace(layout, element);
      Tile tile(layout, mine(a));
      factorTile(tile, count, mine(tau), gram ? &*gram : nullptr);
      tile.store(mine(h));
      if (gram)
        storeWy(tile, mine(a).rows, count, *gram, mine(v), mine(t));
    });
  });
}

LogicalResult lowerFusedUpdate(KernelOp kernel, ApplyWyOp op,
                               KernelTable &kernels) {
  FusedUpdateAttr shape = op.getScheduleAttr();
  if (!shape || !op.isSplit())
    return op.emitOpError("is a kernel only in the split form and with a "
                          "schedule; --kx-expand-stages takes the plain form");
  if (shape.usesWarpgroups() && !kernels.chip.hasWarpgroupMma)
    return op.emitOpError("needs wgmma for strips of 64 columns, but ")
           << kernels.chip.name << " has none";

  KernelLaunch launch(kernel, kernels);
  Int perMatrix = ceilDiv(launch.getSize(op.getC(), 2), shape.getColumns());
  Int strips = launch.getSize(op.getC(), 0) * perMatrix;
  LaunchGrid grid = coverRows(strips, launch.getSize(op.getC(), 1),
                              shape.getRows(), shape.getGroups());
  KernelInfo info{llvm::formatv("kx_update_c{0}_r{1}_w{2}_b{3}_p{4}",
                                shape.getColumns(), shape.getRows(),
                                shape.getWarps(), shape.getBlocks(),
                                shape.getProducts()),
                  shape.getWarps() * kWarpSize};
  if (shape.usesWarpgroups()) {
    info.maxThreads += kCopyWarps * kWarpSize;
    info.joinsLate = true;
    grid.threads = launch.getHost().index(info.maxThreads);
    // Whole waves of clusters, as few as `strips` allows.
    Int wave = kernels.chip.getResidentClusters(grid.cluster);
    grid.blocks =
        min(ceilDiv(strips, wave * shape.getStrips()) * wave, strips) *
        grid.cluster;
  } else {
    info.minBlocks = getResidentBlocks(info.maxThreads, shape.getRows() + 104);
    info.sharedBytesPerWarp = getStripBytesPerWarp(shape);
  }

  Batch v = launch.passBatch(op.getV()), t = launch.passBatch(op.getT());
  Batch c = launch.passBatch(op.getC()), d = launch.passBatch(op.getD());
  Int stripsPerMatrix = launch.pass(perMatrix);
  Int clusters = launch.pass(grid.blocks / grid.cluster);
  return launch.finish(info, grid, [&](Builder &b) {
    // The strips of a matrix run together, and find its V in L2.
    Int first = getBlockIndex(b);
    if (shape.getBlocks() > 1)
      first = first / getClusterSize(b);
    Int count = stripsPerMatrix.toI32(), step = clusters.toI32();
    auto getStrip = [&](Int index) {
      Int strip = first + index * step, matrix = strip / count;
      Int column = (strip % count).toI64() * shape.getColumns();
      return StripOperands{v[matrix], t[matrix],
                           c[matrix].from(b.i32(0), column),
                           d[matrix].from(b.i32(0), column)};
    };
    if (!shape.usesWarpgroups())
      return applyWyToStrip(shape, getStrip(b.i32(0)));
    applyWyInWarpgroups(shape,
                        {ceilDiv(c.size.toI32() * count - first, step),
                         getStrip, c.first.rows.toI32(),
                         min(c.first.columns, shape.getColumns()).toI32(),
                         t.first.rows.toI32()});
  });
}

} // namespace mlir::kx
