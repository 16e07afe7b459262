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

static constexpr int kGramRegisters = 128;

/// The blocks of a kernel that fit a multiprocessor's registers, if each thread
/// needs `registers`.
static int getResidentBlocks(int threads, int registers) {
  constexpr int kRegisterFile = 64 * 1024, kMostBlocks = 16,
                kMostThreads = 1536;
  return std::clamp(kRegisterFile / (threads * registers), 1,
                    std::min(kMostBlocks, kMostThreads / threads));
}

/// One cluster for each of `teams`, with the fewest groups of `threads` that
/// hold `rows`, in the fewest blocks.
static LaunchGrid coverRows(Int teams, Int rows, int rowsPerGroup,
                            int maxGroups, int threads) {
  Int groups = ceilDiv(max(rows, 1), rowsPerGroup);
  Int cluster = ceilDiv(groups, maxGroups);
  return {teams * cluster, ceilDiv(groups, cluster) * threads, cluster};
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
                                    shape.getRowWarps(), kWarpSize)
                        : LaunchGrid{ceilDiv(matrices, teams),
                                     host.index(threads), host.index(1)};
  if (shape.getGram())
    grid.threads = max(grid.threads, int64_t{kGramWarps} * kWarpSize);

  Type element = panel.getA().getType().getElementType();
  StringRef form = !wy ? "" : wy.isSplit() ? "_split_wy" : "_wy";
  int words = element.isF64() ? 2 : 1;
  int registers =
      words * (shape.getRowRegisters() + 6) * (shape.getColumnRegisters() + 1) +
      16;
  if (shape.getGram())
    registers = std::max(registers, knob("GRAMREGS", kGramRegisters));
  KernelInfo info{
      llvm::formatv("kx_panel{0}_{1}_l{2}x{3}_w{4}x{5}_r{6}x{7}_b{8}{9}", form,
                    element, shape.getRowLanes(), shape.getColumnLanes(),
                    shape.getRowWarps(), shape.getColumnWarps(),
                    shape.getRowRegisters(), shape.getColumnRegisters(),
                    shape.getBlocks(), shape.getGram() ? "_gram" : ""),
      threads, getResidentBlocks(threads, registers)};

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
      isDone = tryGramPanel({.rank = layout.block,
                             .blocks = layout.blocks,
                             .maxWarps = shape.getRowWarps(),
                             .maxCluster = shape.getBlocks(),
                             .hasWideMma = kernels.chip.hasWideF64Mma},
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
  Int strips = ceilDiv(launch.getSize(op.getC(), 2), shape.getColumns());
  LaunchGrid grid = coverRows(
      launch.getSize(op.getC(), 0) * strips, launch.getSize(op.getC(), 1),
      shape.getRows(), shape.getGroups(), shape.getGroupWarps() * kWarpSize);
  int threads = shape.getWarps() * kWarpSize;
  int registers =
      shape.usesWarpgroups() ? shape.getRows() / 2 + 96 : shape.getRows() + 104;
  KernelInfo info{llvm::formatv("kx_update_c{0}_r{1}_w{2}_b{3}_p{4}",
                                shape.getColumns(), shape.getRows(),
                                shape.getWarps(), shape.getBlocks(),
                                shape.getProducts()),
                  threads, getResidentBlocks(threads, registers),
                  getStripBytesPerWarp(shape)};

  Batch v = launch.passBatch(op.getV()), t = launch.passBatch(op.getT());
  Batch c = launch.passBatch(op.getC()), d = launch.passBatch(op.getD());
  Int stripsPerMatrix = launch.pass(strips);
  // The strips that the chip works on at once.
  Int wave = launch.pass(
      threads / grid.threads *
      (int64_t{info.minBlocks} * kernels.chip.multiprocessors) / grid.cluster);
  return launch.finish(info, grid, [&](Builder &b) {
    // The strips of a matrix run together, and find its V in L2.
    Int strip = getBlockIndex(b);
    if (shape.getBlocks() > 1)
      strip = strip / getClusterSize(b);
    Int count = stripsPerMatrix.toI32();
    auto locate = [&](const Batch &batch, Int index) {
      Matrix whole = batch[index / count];
      whole.rows = select(index / count < batch.size, whole.rows, 0);
      return whole.from(b.i32(0), (index % count).toI64() * shape.getColumns());
    };
    Matrix source = locate(c, strip), target = locate(d, strip);
    if (shape.usesWarpgroups())
      applyWyInWarpgroups(shape, v[strip / count], t[strip / count], source,
                          target, locate(c, strip + wave.toI32()));
    else
      applyWyToStrip(shape, v[strip / count], t[strip / count], source, target);
  });
}

} // namespace mlir::kx
