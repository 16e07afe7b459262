//===- LowerPlainStages.cpp - Launches of streamed panels and build_t -----===//

#include "Lowerings.h"

#include "Kx/Kernels/Qr/BuildT.h"
#include "Kx/Kernels/Qr/GramPanel.h"
#include "Kx/Kernels/Qr/StreamedPanel.h"
#include "Kx/Kernels/Qr/StreamedRows.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

/// A sum across blocks takes about as long as this many passes of a block over
/// the rows that it has in flight. A shorter panel is not shared.
static constexpr int kPassesPerExchange = 2;
/// Beyond these on a multiprocessor, a streamed panel would spill registers. A
/// Gram matrix needs all the registers.
static constexpr int kMaxResidentWarps = 32;

/// Checks that the `matrices` of `op` are at most `limit` wide. Tiling keeps
/// its views within the limit, so only an argument is checked at run time.
static LogicalResult checkWidth(Builder &host, Operation *op,
                                TypedValue<MemRefType> matrices, int limit) {
  int64_t width = matrices.getType().getShape().back();
  std::string claim = llvm::formatv("has a kernel for at most {0} columns, but "
                                    "is given ",
                                    limit);
  if (ShapedType::isStatic(width))
    return width <= limit ? success() : op->emitOpError(claim) << width;
  if (isa<BlockArgument>(matrices) &&
      isa<FunctionOpInterface>(host.getBlock()->getParentOp())) {
    Int columns(host, host.emit<memref::DimOp>(matrices, 2));
    RequireOp::create(host, (columns <= limit).getValue(),
                      (op->getName().getStringRef() + " " + claim + "{}").str(),
                      columns.getValue());
  }
  return success();
}

LogicalResult lowerBuildT(KernelOp kernel, BuildTOp op, KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  if (failed(checkWidth(host, op, op.getT(), kMaxPlainWidth)))
    return failure();
  Batch tau = launch.passBatch(op.getTau()), t = launch.passBatch(op.getT());
  Int batch = launch.getSize(op.getT(), 0);
  Int blocks = select(launch.getSize(op.getT(), 2) > 0, batch, 0);
  return launch.finish(
      {"build_t_" + getTypeName(t.first.getElementType()), kBuildTThreads},
      {blocks, host.index(kBuildTThreads), host.index(1)}, [&](Builder &b) {
        Int matrix = getBlockIndex(b);
        emitBuildT(b, tau[matrix].data, t[matrix]);
      });
}

namespace {
/// A streamed panel's scratch: a counter for each matrix, then the partial sums
/// of each block.
struct PanelScratch {
  int64_t counterBytes, partialsPerBlock, bytes;

  explicit PanelScratch(StreamedAttr schedule)
      : counterBytes(llvm::alignToPowerOf2(4 * schedule.getBlocks(), 256)),
        partialsPerBlock(Sharers::getPartialsPerBlock(
            schedule.getColumns(),
            schedule.getGram() ? GramTeam::getSums() : 0)),
        bytes(counterBytes + 8 * partialsPerBlock * schedule.getBlocks()) {}

  /// This block's part, when each `count` consecutive blocks share a matrix.
  Sharers getSharers(Builder &b, Ptr scratch, Int count) const {
    Int block = getBlockIndex(b), rank = block % count;
    return {rank, count, scratch.as(b.getI32Type()) + block / count,
            (scratch + counterBytes).as(b.getF64Type()) +
                (block - rank) * partialsPerBlock};
  }
};
} // namespace

/// The blocks of `schedule` that one multiprocessor is sure to hold.
static int getResidentBlocks(StreamedAttr schedule, const Chip &chip) {
  int warps = schedule.getGram() ? kGramWarps : kMaxResidentWarps;
  return std::clamp(
      warps / schedule.getWarps(), 1,
      llvm::divideCeilSigned(schedule.getBlocks(), chip.multiprocessors));
}

/// Launches `sharers` blocks for each of the first `matrices`.
static LogicalResult launchPanel(KernelOp kernel, PanelQrOp op, Value scratch,
                                 Int matrices, Int sharers, bool cooperative,
                                 KernelTable &kernels) {
  auto schedule = cast<StreamedAttr>(op.getScheduleAttr());
  int columns = schedule.getColumns(), warps = schedule.getWarps();
  Int blocks = matrices * sharers;
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost();
  Batch a = launch.passBatch(op.getA()), h = launch.passBatch(op.getH());
  Batch tau = launch.passBatch(op.getTau());
  Ptr exchange = launch.passPointer(scratch);
  Int count = launch.pass(sharers);

  std::string name =
      llvm::formatv("streamed_panel_{0}_c{1}_w{2}_b{3}{4}",
                    getTypeName(a.first.getElementType()), columns, warps,
                    schedule.getBlocks(), schedule.getGram() ? "_gram" : "");
  return launch.finish(
      {name, warps * kWarpSize, getResidentBlocks(schedule, kernels.chip)},
      {blocks, host.index(warps * kWarpSize), host.index(1), cooperative},
      [&](Builder &b) {
        ColumnTeam team(
            b, columns, warps,
            PanelScratch(schedule).getSharers(b, exchange, count.toI32()));
        Int matrix = getBlockIndex(b) / count.toI32();
        PanelOperands operands{a[matrix], h[matrix], tau[matrix].data};
        auto sumArray = [&](Ptr values, int size) {
          team.sumArray(values, size);
        };
        Bool isDone = b.boolean(false);
        if (schedule.getGram())
          isDone = tryGramPanel({.rank = team.getSharers().rank,
                                 .blocks = team.getSharers().count,
                                 .sumAcrossBlocks = sumArray,
                                 .slabs = 2,
                                 .hasWideMma = kernels.chip.hasWideF64Mma},
                                operands);
        b.when(!isDone, [&] {
          emitStreamedPanel(b, team, operands.a, operands.h, operands.tau);
        });
      });
}

LogicalResult lowerStreamedPanel(KernelOp kernel, PanelQrOp op,
                                 KernelTable &kernels) {
  auto schedule = dyn_cast_if_present<StreamedAttr>(op.getScheduleAttr());
  if (!schedule)
    return op.emitOpError("needs a schedule to run on the device");
  Builder host(kernel.getLoc(), kernel->getBlock(), kernel->getIterator());
  if (failed(checkWidth(host, op, op.getA(), schedule.getColumns())))
    return failure();

  auto getSize = [&](int dimension) {
    return Int(host, host.emit<memref::DimOp>(op.getA(), dimension));
  };
  Int batch = getSize(0), rows = getSize(1), columns = getSize(2);
  Int matrices = select(min(rows, columns) > 0, batch, 0);
  int rowsPerPass =
      schedule.getWarps() * kWarpSize / schedule.getColumns() *
      StreamedRows::getDepth(op.getA().getType().getElementType());
  Int passes = ceilDiv(max(rows - columns, 0), rowsPerPass);
  Int room =
      min(Int(host, MultiprocessorsOp::create(host, host.getIndexType())) *
              getResidentBlocks(schedule, kernels.chip),
          schedule.getBlocks());
  Int sharers = min(room / max(batch, 1), passes);
  // The first two conditions fold for static sizes.
  Bool isShared = (passes > kPassesPerExchange) &
                  (2 * batch <= schedule.getBlocks()) & (sharers > 1);
  Value scratch = ScratchOp::create(
      host, MemRefType::get(PanelScratch(schedule).bytes, host.getI8Type()));

  // A cooperative grid must fit the card, so it is a launch of its own. At most
  // one of the two has any blocks.
  Int shared = select(isShared, matrices, 0);
  Int alone = select(!isShared, matrices, 0);
  if (!matchPattern(shared.getValue(), m_Zero()) &&
      (failed(clearWords(kernel, scratch, shared, kernels)) ||
       failed(launchPanel(kernel, op, scratch, shared, sharers,
                          /*cooperative=*/true, kernels))))
    return failure();
  if (matchPattern(alone.getValue(), m_Zero()))
    return success();
  return launchPanel(kernel, op, scratch, alone, host.index(1),
                     /*cooperative=*/false, kernels);
}

} // namespace mlir::kx
