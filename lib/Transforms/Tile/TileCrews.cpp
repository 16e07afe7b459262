//===- TileCrews.cpp - A crew's schedules as host branches ----------------===//

#include "Kx/Kernels/Crew/Jobs.h"
#include "Kx/Transforms/Passes.h"
#include "Views.h"

#include "Kx/Dialect/SizeBounds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXTILECREWSPASS
#include "Kx/Transforms/Passes.h.inc"

static void emitWith(Builder &b, CrewOpInterface op, CrewAttr schedule,
                     const loops::Job &job) {
  Value room;
  if (!schedule.getShared()) {
    // Smaller blocks are resident in greater numbers.
    Int crews =
        schedule.getBlocks() * (schedule.getWarps() / job.countWarps(schedule));
    Int problems = getSize(b, op->getOperand(0), 0) * job.pieces;
    room = allocate(min(problems, crews) * job.bytes, b.getI8Type());
  }
  auto copy = cast<CrewOpInterface>(b.clone(*op));
  copy.setSchedulesAttr(b.getArrayAttr(schedule));
  if (room)
    copy.getRoomMutable().assign(room);
  deallocate(b, room);
}

static Bool holds(Builder &b, ColumnTileAttr tile, Value matrices) {
  Int blocks = b.index(tile.getBlocks());
  if (tile.getBlocks() > 1)
    blocks = min(blocks, Int(b, MultiprocessorsOp::create(b)));
  auto isAtMost = [&](SizeRange range, int dimension, Int limit) {
    std::optional<int64_t> known = getConstantIntValue(limit.getValue());
    return known && range.isAtMost(*known)
               ? b.boolean(true)
               : getSize(b, matrices, dimension) <= limit;
  };
  Bool hasRows = isAtMost(getRowRange(matrices), 1, b.index(tile.getMaxRows()));
  return hasRows &
         isAtMost(getColumnRange(matrices), 2, blocks * tile.getBlockColumns());
}

static void emitChoice(Builder &b, CrewOpInterface op,
                       ArrayRef<Attribute> schedules, const loops::Job &job) {
  if (auto tile = dyn_cast<ColumnTileAttr>(schedules.front()))
    return b.when(
        holds(b, tile, op->getOperand(0)),
        [&] {
          cast<CrewOpInterface>(b.clone(*op))
              .setSchedulesAttr(b.getArrayAttr(tile));
        },
        [&] { emitChoice(b, op, schedules.drop_front(), job); });
  auto schedule = cast<CrewAttr>(schedules.front());
  int64_t limit = schedule.getShared();
  b.when(
      limit && !(job.mostBytes <= limit).isAlways() ? job.bytes <= limit
                                                    : b.boolean(true),
      [&] { emitWith(b, op, schedule, job); },
      [&] { emitChoice(b, op, schedules.drop_front(), job); });
}

static WalkResult tile(CrewOpInterface op) {
  if (op.getRoom() || op->getParentOfType<KernelOp>())
    return success();
  ArrayAttr schedules = op.getSchedulesAttr();
  auto last =
      schedules ? dyn_cast<CrewAttr>(schedules.getValue().back()) : CrewAttr();
  if (!last || last.getShared())
    return op.emitOpError("needs schedules whose last is a crew that is not "
                          "shared; run --kx-plan first");
  Builder b(op);
  emitChoice(b, op, schedules.getValue(), loops::Job::of(b, op));
  op.erase();
  return success();
}

namespace {
struct KxTileCrews : impl::KxTileCrewsPassBase<KxTileCrews> {
  void runOnOperation() override {
    if (getOperation().walk(tile).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace mlir::kx
