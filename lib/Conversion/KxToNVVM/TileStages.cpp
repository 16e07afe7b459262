//===- TileStages.cpp - Stages that keep a matrix in registers ------------===//

#include "Stage.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Qr/Panel/GramPanel.h"
#include "Kx/Kernels/Qr/Panel/ResidentQ.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kx {

static constexpr int kAllRegisters = 255;

namespace {

/// A run on the device. Its first stage loads the tile: from A if it is a
/// panel, and otherwise from H.
struct TileRun {
  void operator()(const Team &team, Int task);

  bool isStored(OpOperand &use) const { return batches.contains(&use); }
  Matrix getMine(OpOperand &use) const;
  Bool tryGram(const Team &team, PanelQrOp panel, BuildWyOp wy) const;
  TileDiagonal factor(Tile &tile, Int count, PanelQrOp panel,
                      BuildWyOp wy) const;

  SmallVector<Operation *> stages;
  GramOptions gram;
  DenseMap<OpOperand *, Batch> batches;
  /// Among how many tiles the columns of C are dealt out.
  std::optional<Int> strips;
  /// The thread's matrix, and whether the batch has it.
  Int matrix;
  Bool exists;
};

} // namespace

/// Lanes past the batch's end stay in step with their warp, on no rows.
Matrix TileRun::getMine(OpOperand &use) const {
  Matrix mine = batches.at(&use)[matrix];
  mine.rows = select(exists, mine.rows, 0);
  return mine;
}

Bool TileRun::tryGram(const Team &team, PanelQrOp panel, BuildWyOp wy) const {
  if (!panel || !panel.getTile().getGram())
    return team.getBuilder().boolean(false);
  PanelOperands operands{getMine(panel.getAMutable()),
                         getMine(panel.getHMutable()),
                         getMine(panel.getTauMutable()), std::nullopt};
  if (wy)
    operands.wy = {wy.getForm(), getMine(wy.getVMutable()),
                   getMine(wy.getTMutable())};
  return tryGramPanel(team, gram, operands);
}

TileDiagonal TileRun::factor(Tile &tile, Int count, PanelQrOp panel,
                             BuildWyOp wy) const {
  std::optional<Overlaps> overlaps;
  if (wy)
    overlaps.emplace(tile.layout, tile.getElementType());
  TileDiagonal diagonal = factorTile(tile, count, wy ? &*overlaps : nullptr);
  if (isStored(panel.getTauMutable()))
    diagonal.storeTau(tile.layout, getMine(panel.getTauMutable()));
  if (isStored(panel.getHMutable()))
    tile.store(getMine(panel.getHMutable()));
  if (wy)
    storeWy(tile, getMine(panel.getAMutable()).rows, count, *overlaps,
            wy.getForm(), getMine(wy.getVMutable()), getMine(wy.getTMutable()));
  return diagonal;
}

void TileRun::operator()(const Team &team, Int task) {
  Builder &b = team.getBuilder();
  Operation *first = stages.front();
  auto panel = dyn_cast<PanelQrOp>(first);
  auto wy = dyn_cast<BuildWyOp>(stages.back());
  OpOperand &source = first->getOpOperand(0);
  const Batch &all = batches.at(&source);
  TileLayout layout(team, getTile(first));
  int perTeam = TileLayout::countMatrices(layout.shape);
  Int item = task.toI64() * perTeam + layout.matrix;
  matrix = strips ? item / *strips : item;
  exists = perTeam > 1 ? matrix < all.size : b.boolean(true);

  b.when(!tryGram(team, panel, wy), [&] {
    Int count = min(all.first.rows, all.first.columns).toI32();
    Tile tile(layout, getMine(source));
    TileFactors factors(
        tile,
        panel ? factor(tile, count, panel, wy)
              : TileDiagonal::load(layout, getMine(source),
                                   getMine(first->getOpOperand(1))),
        count);
    for (Operation *stage : stages)
      TypeSwitch<Operation *>(stage)
          .Case([&](ExtractROp op) {
            factors.storeR(getMine(op.getRMutable()), op.getPositive());
          })
          .Case([&](FormQOp op) {
            factors.formQ(getMine(op.getQMutable()), op.getPositive());
          })
          .Case([&](ApplyQOp op) {
            int width = layout.getColumnStep();
            Int column = strips ? item % *strips * width : b.i64(0);
            Matrix c = getMine(op.getCMutable()).from(b.i32(0), column);
            Matrix d = getMine(op.getDMutable()).from(b.i32(0), column);
            factors.applyQ(c, d, op.getTranspose(),
                           strips ? b.i32(1)
                                  : ceilDiv(c.columns, width).toI32());
          });
  });
}

Stage prepareTile(ArrayRef<Operation *> run, Operands &operands) {
  Operation *first = run.front();
  ResidentAttr shape = getTile(first);
  bool usesGram = isa<PanelQrOp>(first) && shape.getGram();
  bool joinsLate = usesGram && operands.owner == Owner::Grid;
  TileRun tile;
  tile.stages.assign(run);
  int runs = llvm::divideCeilSigned(shape.getRowsPerWarp(), kWarpSize);
  int room = countGramRuns(getComputeType(first->getOperand(0)),
                           operands.chip.sharedBytes);
  tile.gram = {.runs = std::min(runs, room),
               .holdsAll = runs <= room,
               .hasWideMma = operands.chip.hasWideF64Mma,
               .joinsLaunch = joinsLate && operands.chip.hasDependentLaunch};
  // Stages after the first find H and tau in registers.
  for (Operation *stage : run) {
    size_t known = stage == first ? 0 : countFactorOperands(stage);
    for (OpOperand &use : stage->getOpOperands().drop_front(known)) {
      auto alloc = use.get().getDefiningOp<memref::AllocOp>();
      if (!alloc || !operands.kernel->isAncestor(alloc))
        tile.batches[&use] = operands.passBatch(use.get());
    }
  }

  Value source = first->getOperand(0);
  Ints sizes = operands.getLayout(source).sizes;
  Int items = sizes[0];
  // With no panel to wait for, each few columns of C get a tile of their own.
  if (auto apply = dyn_cast<ApplyQOp>(first)) {
    Int strips =
        ceilDiv(operands.getSize(apply.getC(), 2),
                int64_t{shape.getColumnLanes()} * shape.getColumnWarps());
    tile.strips = operands.pass(strips);
    items = items * strips;
  }
  Bool hasWork = sizes[1] > 0;
  if (llvm::none_of(run, llvm::IsaPred<ApplyQOp, FormQOp>))
    hasWork = hasWork & (sizes[2] > 0);

  int words = countWords(source);
  int spare = llvm::any_of(run, llvm::IsaPred<ApplyQOp>) ? 2 : 1;
  bool takesWarps = shape.getOwner() <= Owner::Warp;
  std::optional<Int> strips = tile.strips;
  Stage stage{
      .tasks =
          ceilDiv(select(hasWork, items, 0), TileLayout::countMatrices(shape)),
      .emit = std::move(tile),
      .warps = takesWarps ? kIndependentWarps
                          : shape.getRowWarps() * shape.getColumnWarps(),
      .takesWarps = takesWarps,
      .blocks = shape.getBlocks(),
      .registers = usesGram ? kAllRegisters
                            : words * (shape.getRowRegisters() + 6) *
                                      (shape.getColumnRegisters() + spare) +
                                  16,
      .joinsLate = joinsLate};
  if (TileLayout::countMatrices(shape) == 1)
    stage.getMatrix = [=](Int task) { return strips ? task / *strips : task; };
  if (TileLayout::splitsRows(shape)) {
    stage.grid = coverRows(stage.tasks, sizes[1], shape.getRowsPerWarp(),
                           shape.getRowWarps());
    stage.isTrimmed = !shape.getGram();
    if (shape.getGram())
      stage.grid->threads =
          operands.getHost().index(int64_t{stage.warps} * kWarpSize);
  }
  return stage;
}

} // namespace mlir::kx
