//===- ResidentStages.cpp - Launches that keep a matrix in registers ------===//

#include "Lowerings.h"
#include "WarpStage.h"

#include "Kx/Dialect/Fusion.h"
#include "Kx/Kernels/Hardware/Threads.h"
#include "Kx/Kernels/Qr/GramPanel.h"
#include "Kx/Kernels/Qr/ResidentQ.h"
#include "Kx/Kernels/Solve/Triangular.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kx {

/// What a triangular solve needs in f32.
static constexpr int kSolveRegisters = 128;

namespace {

class TileKernel {
public:
  TileKernel(KernelOp kernel, ArrayRef<Operation *> stages,
             KernelTable &kernels);
  LogicalResult lower();

private:
  template <typename OpTy>
  static OpTy find(ArrayRef<Operation *> stages) {
    auto found = llvm::find_if(stages, llvm::IsaPred<OpTy>);
    return found == stages.end() ? OpTy() : cast<OpTy>(*found);
  }

  bool isStored(Value buffer) const {
    return !kernel->isAncestor(buffer.getParentBlock()->getParentOp());
  }
  std::string getName();
  LaunchGrid getGrid(Int teams);
  Matrix getMine(OpOperand &use) const;
  Bool tryGram(const TileLayout &layout);
  TileDiagonal factor(Tile &tile, Int count);
  void useFactors(Tile &tile, const TileDiagonal &diagonal, Int count);
  void solve(const TileLayout &layout);

  KernelOp kernel;
  KernelLaunch launch;
  // The stages, in their order. Any may be null.
  PanelQrOp panel;
  BuildWyOp wy;
  ExtractROp extract;
  ApplyQOp apply;
  FormQOp form;
  SmallVector<WarpStage> solves;
  ResidentAttr shape;
  /// What the tile is loaded from: A, or with no panel H.
  OpOperand &source;
  DenseMap<OpOperand *, Batch> batches;
  /// On the device: the team's matrix, whether the batch has it, and where the
  /// columns of C are dealt out to teams, which of them it takes.
  Int matrix, strip;
  Bool exists;
};

} // namespace

TileKernel::TileKernel(KernelOp kernel, ArrayRef<Operation *> stages,
                       KernelTable &kernels)
    : kernel(kernel), launch(kernel, kernels), panel(find<PanelQrOp>(stages)),
      wy(find<BuildWyOp>(stages)), extract(find<ExtractROp>(stages)),
      apply(find<ApplyQOp>(stages)), form(find<FormQOp>(stages)),
      shape(panel ? cast<ResidentAttr>(panel.getScheduleAttr())
                  : getWholeTile(stages.front())),
      source(stages.front()->getOpOperand(0)) {
  // Stages after the first find H and tau in registers.
  for (Operation *stage : stages) {
    if (panel && followsInWarp(panel, stage)) {
      solves.push_back(WarpStage::of(stage, launch));
      continue;
    }
    size_t known = stage == stages.front() ? 0 : countFactorOperands(stage);
    for (OpOperand &use : stage->getOpOperands().drop_front(known))
      if (isStored(use.get()))
        batches[&use] = launch.passBatch(use.get());
  }
}

std::string TileKernel::getName() {
  std::string name = panel ? "kx_panel" : "kx_tile";
  if (panel && !isStored(panel.getH()))
    name += "_no_h";
  if (panel && !isStored(panel.getTau()))
    name += "_no_tau";
  if (wy)
    name += wy.isSplit() ? "_split_wy" : "_wy";
  if (extract)
    name += extract.getPositive() ? "_positive_r" : "_r";
  if (apply)
    name += apply.getTranspose() ? "_qtc" : "_qc";
  if (form)
    name += form.getPositive() ? "_positive_q" : "_q";
  for (const WarpStage &stage : solves)
    name += "_" + stage.name;
  return llvm::formatv("{0}_{1}_l{2}x{3}_w{4}x{5}_r{6}x{7}_b{8}{9}", name,
                       getElementTypeOrSelf(source.get()), shape.getRowLanes(),
                       shape.getColumnLanes(), shape.getRowWarps(),
                       shape.getColumnWarps(), shape.getRowRegisters(),
                       shape.getColumnRegisters(), shape.getBlocks(),
                       shape.getGram() ? "_gram" : "");
}

LaunchGrid TileKernel::getGrid(Int teams) {
  Builder &host = launch.getHost();
  Int threads = host.index(TileLayout::getMaxThreads(shape));
  if (!TileLayout::splitsRows(shape))
    return {ceilDiv(teams, TileLayout::getTeamsPerBlock(shape)), threads,
            host.index(1)};
  LaunchGrid grid = coverRows(teams, launch.getSize(source.get(), 1),
                              shape.getRowsPerWarp(), shape.getRowWarps());
  if (shape.getGram())
    grid.threads = threads;
  return grid;
}

/// A team past the batch's end stays in step with its warp, on no rows.
Matrix TileKernel::getMine(OpOperand &use) const {
  Matrix mine = batches.at(&use)[matrix];
  mine.rows = select(exists, mine.rows, 0);
  return mine;
}

Bool TileKernel::tryGram(const TileLayout &layout) {
  PanelOperands operands{getMine(source), getMine(panel.getHMutable()),
                         getMine(panel.getTauMutable()).data};
  if (wy)
    operands.wy = {getMine(wy.getVMutable()).data,
                   getMine(wy.getTMutable()).data};
  return tryGramPanel({.rank = layout.block,
                       .blocks = layout.blocks,
                       .maxCluster = shape.getBlocks(),
                       .slabs = shape.getRowsPerWarp() > kWarpSize ? 2 : 1,
                       .hasWideMma = launch.getChip().hasWideF64Mma,
                       .joinsLaunch = launch.getChip().hasDependentLaunch},
                      operands);
}

TileDiagonal TileKernel::factor(Tile &tile, Int count) {
  std::optional<Gram> gram;
  if (wy)
    gram.emplace(tile.layout, tile.getElementType());
  TileDiagonal diagonal = factorTile(tile, count, gram ? &*gram : nullptr);
  if (isStored(panel.getTau()))
    diagonal.storeTau(tile.layout, getMine(panel.getTauMutable()));
  if (isStored(panel.getH()))
    tile.store(getMine(panel.getHMutable()));
  if (gram)
    storeWy(tile, getMine(source).rows, count, *gram, getMine(wy.getVMutable()),
            getMine(wy.getTMutable()));
  return diagonal;
}

void TileKernel::useFactors(Tile &tile, const TileDiagonal &diagonal,
                            Int count) {
  TileFactors factors(tile, diagonal, count);
  if (extract)
    factors.storeR(getMine(extract.getRMutable()), extract.getPositive());
  if (apply) {
    Builder &b = launch.getDevice();
    int width = tile.layout.getColumnStep();
    Matrix c = getMine(apply.getCMutable()).from(b.i32(0), strip * width);
    Matrix d = getMine(apply.getDMutable()).from(b.i32(0), strip * width);
    factors.applyQ(c, d, apply.getTranspose(),
                   panel ? ceilDiv(c.columns, width).toI32() : b.i32(1));
  }
  if (form)
    factors.formQ(getMine(form.getQMutable()), form.getPositive());
}

/// A warp takes its teams' matrices in turn, and reads them back from memory.
void TileKernel::solve(const TileLayout &layout) {
  Builder &b = launch.getDevice();
  int lanes = shape.getRowLanes() * shape.getColumnLanes();
  Ptr staging = allocateStaging(b, getComputeType(source.get()),
                                TileLayout::getMaxThreads(shape) / kWarpSize);
  Int first = layout.team - layout.lane / lanes;
  b.forRange(b.i32(kWarpSize / lanes), [&](Int turn) {
    for (const WarpStage &stage : solves) {
      syncWarp(b);
      b.when(first + turn < stage.batch,
             [&] { stage.emit(first + turn, b.i64(0), staging); });
    }
  });
}

LogicalResult TileKernel::lower() {
  Builder &host = launch.getHost();
  // With no panel to wait for, each few columns of C get a team of their own.
  bool spreadsC = apply && !panel;
  Int strips =
      spreadsC
          ? ceilDiv(launch.getSize(apply.getC(), 2),
                    int64_t{shape.getColumnLanes()} * shape.getColumnWarps())
          : host.index(1);
  Bool hasWork = launch.getSize(source.get(), 1) > 0;
  if (!apply && !form)
    hasWork = hasWork & (launch.getSize(source.get(), 2) > 0);
  LaunchGrid grid =
      getGrid(select(hasWork, launch.getSize(source.get(), 0) * strips, 0));
  Int teamsPerMatrix =
      spreadsC ? launch.pass(strips) : launch.getDevice().i64(1);

  bool usesGram = panel && shape.getGram();
  int threads = TileLayout::getMaxThreads(shape);
  int words = getComputeType(source.get()).isF64() ? 2 : 1;
  int registers = words * (shape.getRowRegisters() + 6) *
                      (shape.getColumnRegisters() + (apply ? 2 : 1)) +
                  16;
  if (!solves.empty())
    registers = std::max(registers, words * kSolveRegisters);
  KernelInfo info{getName(), threads,
                  usesGram ? 1 : countBlocksThatFit(threads, registers)};
  info.joinsLate = usesGram;
  return launch.finish(info, grid, [&](Builder &b) {
    TileLayout layout(b, shape);
    const Batch &all = batches.at(&source);
    matrix = layout.team / teamsPerMatrix;
    strip = layout.team % teamsPerMatrix;
    exists = TileLayout::getTeamsPerBlock(shape) > 1 ? matrix < all.size
                                                     : b.boolean(true);
    b.when(!(usesGram ? tryGram(layout) : b.boolean(false)), [&] {
      Int count = min(all.first.rows, all.first.columns).toI32();
      Tile tile(layout, getMine(source));
      TileDiagonal diagonal =
          panel ? factor(tile, count)
                : TileDiagonal::load(layout, getMine(source),
                                     getMine(apply ? apply.getTauMutable()
                                                   : form.getTauMutable()));
      useFactors(tile, diagonal, count);
    });
    if (!solves.empty())
      solve(layout);
  });
}

LogicalResult lowerResidentStages(KernelOp kernel, ArrayRef<Operation *> stages,
                                  KernelTable &kernels) {
  auto panel = dyn_cast<PanelQrOp>(stages.front());
  for (auto [previous, stage] : llvm::zip(stages, stages.drop_front())) {
    auto wy = dyn_cast<BuildWyOp>(stage);
    if (wy ? getResidentPanel(wy) != panel
           : !continuesTile(panel, previous, stage) &&
                 !followsInWarp(panel, stage))
      return stage->emitOpError("cannot share a kernel with this panel");
  }
  return TileKernel(kernel, stages, kernels).lower();
}

} // namespace mlir::kx
