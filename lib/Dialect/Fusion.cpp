//===- Fusion.cpp - Which stages can share a kernel -----------------------===//

#include "Kx/Dialect/Fusion.h"

namespace mlir::kx {

bool triesGram(Attribute schedule) {
  if (auto resident = dyn_cast_if_present<ResidentAttr>(schedule))
    return resident.getGram();
  auto streamed = dyn_cast_if_present<StreamedAttr>(schedule);
  return streamed && streamed.getGram();
}

bool canBuildWy(Attribute schedule, bool split) {
  // One full warp builds T, a row to a lane.
  auto shape = dyn_cast_if_present<ResidentAttr>(schedule);
  if (!shape || shape.getOwner() == Owner::Lanes ||
      shape.getColumnWarps() > 1 || shape.getMaxColumns() > kSplitWidth)
    return false;
  if (!split)
    return !shape.getGram();
  return shape.getColumnLanes() == 8 && shape.getColumnRegisters() == 4;
}

PanelQrOp getResidentPanel(BuildWyOp op) {
  Operation *previous = op->getPrevNode();
  while (previous && isMemoryEffectFree(previous))
    previous = previous->getPrevNode();
  auto panel = dyn_cast_if_present<PanelQrOp>(previous);
  if (panel && panel.getH() == op.getH() && panel.getTau() == op.getTau() &&
      canBuildWy(panel.getScheduleAttr(), op.isSplit()))
    return panel;
  return nullptr;
}

} // namespace mlir::kx
