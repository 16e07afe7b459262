//===- QrTable.cpp - The tuned numbers of QR ------------------------------===//
//
// Hopper's f32 rows are the best of schedules timed on an H200. Another chip
// skips the rows that it has no room for, and runs the others with the clusters
// that it has.
//
//===----------------------------------------------------------------------===//

#include "QrTable.h"

namespace mlir::kx {

// More registers in a thread make a step cheaper in all, as fewer threads
// repeat its scalar work and fewer sums cross lanes. Fewer make it shorter.
// Each tile is the best compromise between a large batch and a small one.
//
// A step costs as much for a small matrix as for one that fills the tile. So
// the tiles come in the order of their cost, and in narrow shapes too. A
// narrow matrix loads and stores faster in many small blocks than in few large
// ones, which serve where the chip's clusters do not reach.
static constexpr TileShape kTile128F32{
    .lanes = {4, 8}, .warps = {1, 4}, .registers = {32, 4}};
static constexpr TileShape kTile128F64{
    .lanes = {8, 4}, .warps = {1, 8}, .registers = {16, 4}};

static constexpr TileShape kWholeF32[] = {
    // Up to 16 columns.
    {.lanes = {1, 2}, .registers = {4, 2}},
    {.lanes = {1, 4}, .registers = {8, 2}},
    {.lanes = {2, 2}, .registers = {8, 2}},
    {.lanes = {2, 4}, .registers = {6, 3}},
    {.lanes = {4, 2}, .registers = {8, 4}},
    {.lanes = {4, 2}, .registers = {16, 2}},
    {.lanes = {2, 4}, .registers = {8, 4}},
    {.lanes = {4, 2}, .registers = {16, 4}},
    {.lanes = {4, 4}, .registers = {8, 4}},
    {.lanes = {8, 2}, .registers = {16, 4}},
    {.lanes = {4, 4}, .registers = {16, 4}},
    {.lanes = {16, 2}, .warps = {4, 1}, .registers = {16, 4}, .blocks = 16},
    {.lanes = {16, 2}, .warps = {16, 1}, .registers = {16, 4}, .blocks = 8},
    {.lanes = {8, 4}, .warps = {4, 1}, .registers = {16, 4}, .blocks = 16},
    {.lanes = {8, 4}, .warps = {16, 1}, .registers = {16, 4}, .blocks = 8},
    // Up to 48.
    {.lanes = {2, 8}, .registers = {12, 3}},
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {4, 8}, .registers = {10, 5}},
    {.lanes = {4, 8}, .registers = {16, 4}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {12, 3}},
    {.lanes = {8, 4}, .warps = {1, 2}, .registers = {16, 4}},
    {.lanes = {4, 8}, .warps = {16, 1}, .registers = {16, 4}, .blocks = 8},
    // More.
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {16, 4}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {24, 3}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {10, 5}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {16, 4}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {24, 4}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {12, 6}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {14, 7}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {32, 4}},
    kTile128F32,
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {24, 6}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {20, 8}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {18, 9}},
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {20, 5}},
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {22, 6}},
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {24, 6}},
};

static constexpr TileShape kWholeF64[] = {
    // Up to 16 columns.
    {.lanes = {1, 4}, .registers = {4, 1}},
    {.lanes = {1, 4}, .registers = {8, 2}},
    {.lanes = {4, 2}, .registers = {8, 2}},
    {.lanes = {2, 4}, .registers = {6, 3}},
    {.lanes = {8, 2}, .registers = {8, 2}},
    {.lanes = {4, 2}, .registers = {8, 4}},
    {.lanes = {2, 4}, .registers = {8, 4}},
    {.lanes = {8, 2}, .registers = {8, 4}},
    {.lanes = {4, 4}, .registers = {8, 4}},
    {.lanes = {8, 4}, .registers = {16, 2}},
    {.lanes = {8, 4}, .registers = {8, 4}},
    {.lanes = {16, 2}, .warps = {1, 2}, .registers = {16, 2}},
    {.lanes = {16, 2}, .warps = {2, 1}, .registers = {16, 4}, .blocks = 16},
    {.lanes = {16, 2}, .warps = {8, 1}, .registers = {16, 4}, .blocks = 8},
    {.lanes = {8, 4}, .warps = {8, 1}, .registers = {16, 4}, .blocks = 8},
    // Up to 48.
    {.lanes = {2, 8}, .registers = {12, 3}},
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {4, 8}, .registers = {10, 5}},
    {.lanes = {8, 4}, .warps = {1, 2}, .registers = {8, 4}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {12, 3}},
    {.lanes = {8, 4}, .warps = {1, 2}, .registers = {16, 4}},
    {.lanes = {4, 8}, .warps = {8, 1}, .registers = {16, 4}, .blocks = 8},
    // More.
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {8, 4}, .maxBatch = 264},
    {.lanes = {8, 4}, .warps = {1, 2}, .registers = {7, 7}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {16, 4}},
    {.lanes = {8, 4}, .warps = {1, 2}, .registers = {12, 6}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {10, 5}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {16, 4}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {12, 6}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {16, 5}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {13, 7}},
    kTile128F64,
};

/// A thread has room for 32 such elements.
static constexpr TileShape kWholeC128[] = {
    {.lanes = {1, 4}, .registers = {4, 1}},
    {.lanes = {1, 8}, .registers = {8, 1}},
    {.lanes = {4, 4}, .registers = {8, 2}},
    {.lanes = {2, 8}, .registers = {8, 2}},
    {.lanes = {8, 4}, .warps = {8, 1}, .registers = {8, 2}, .blocks = 8},
    {.lanes = {4, 8}, .warps = {8, 1}, .registers = {8, 2}, .blocks = 8},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {8, 2}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {8, 2}},
    {.lanes = {4, 8}, .warps = {8, 1}, .registers = {8, 4}, .blocks = 8},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {6, 3}},
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {8, 2}},
    {.lanes = {16, 2}, .warps = {1, 8}, .registers = {8, 4}},
};

static constexpr TileShape kGeneralWholeF32[] = {
    {.lanes = {2, 4}, .registers = {8, 4}},
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {16, 4}},
    kTile128F32,
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {24, 6}},
};
static constexpr TileShape kGeneralWholeF64[] = {
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {16, 4}},
    kTile128F64,
};

/// It takes a last few columns together with the panel before them.
static constexpr TileShape kTallTail{
    .lanes = {8, 4}, .warps = {1, 4}, .registers = {32, 3}};

static constexpr TileShape kWideF32[] = {
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {8, 4}},
    kTile128F32,
};
static constexpr TileShape kWideF64[] = {
    {.lanes = {4, 8}, .registers = {8, 4}},
    {.lanes = {8, 4}, .warps = {1, 4}, .registers = {8, 4}},
    kTile128F64,
};

/// These also serve sizes that are not known.
static constexpr TileShape kWideC128[] = {
    {.lanes = {4, 8}, .warps = {1, 2}, .registers = {8, 2}},
    {.lanes = {8, 4}, .warps = {1, 8}, .registers = {8, 2}},
};

namespace {
/// How a kernel's rows are spread over the blocks of a cluster.
struct Spread {
  int warps = 8, blockRows = 0, blocks = 1, strips = 1;
};
} // namespace

/// Panels of 32 columns. This one has 64 rows in a warp.
static constexpr TileShape householder(Spread spread) {
  return {.lanes = {4, 8},
          .warps = {spread.warps, 1},
          .registers = {16, 4},
          .blocks = spread.blocks};
}
static constexpr TileShape gram(Spread spread) {
  return {.lanes = {4, 8},
          .warps = {kGramWarps, 1},
          .registers = {spread.blockRows / (4 * kGramWarps), 4},
          .blocks = spread.blocks,
          .gram = true};
}

/// An update by two warpgroups.
static constexpr UpdateShape wgmma(Spread spread) {
  return {.instruction = Instruction::Wgmma,
          .rows = spread.blockRows / 2,
          .warps = spread.warps,
          .blocks = spread.blocks,
          .strips = spread.strips};
}

static constexpr UpdateShape mma(Spread spread) {
  return {.rows = spread.blockRows / spread.warps,
          .warps = spread.warps,
          .blocks = spread.blocks};
}

static constexpr UpdateShape dmma(Spread spread) {
  return {.instruction = Instruction::Dmma,
          .rows = spread.blockRows / spread.warps,
          .warps = spread.warps,
          .blocks = spread.blocks};
}

/// In a large cluster, the fused update has half the rate of a matmul. On many
/// columns that pays for building a block's V and T again.
static constexpr BlockedRow withFarColumns(BlockedRow row, int outer,
                                           int columns = 512) {
  row.outer = outer;
  row.farColumns = columns;
  return row;
}

/// A `rest` costs compile time, so a row has one only where that saves 3%.
static constexpr BlockedRow forFew(int maxBatch, BlockedRow row,
                                   const BlockedRow *rest) {
  row.maxBatch = maxBatch;
  row.rest = rest;
  return row;
}

// While multiprocessors are idle, time is the chain of panels and narrow
// updates: few rows in a block shorten it, and look-ahead hides the rest behind
// it. That needs blocks that end soon, and so one strip for each. A full card
// wants many rows, many strips, and wide outer blocks, which cross memory less
// often.
static constexpr int kAll = 128;
/// The widest of these updates takes nearly all of it.
static constexpr int kHopperSharedBytes = 227 * 1024;
static constexpr BlockedRow kLone1024Hopper{
    .maxBatch = 2,
    .panel = gram({.blockRows = 256, .blocks = 4}),
    .outer = 32,
    .update = wgmma({.blockRows = 128, .blocks = 8, .strips = kAll})};
static constexpr BlockedRow kLone4096Hopper{
    .maxBatch = 3,
    .panel = gram({.blockRows = 256, .blocks = 16}),
    .outer = 256,
    .update = wgmma({.blockRows = 512, .blocks = 8}),
    .narrowUpdate = wgmma({.blockRows = 256, .blocks = 16}),
    .lookAhead = true,
    .rest = &kLone1024Hopper};
static constexpr BlockedRow kFewTallHopper{
    .maxBatch = 15,
    .panel = gram({.blockRows = 512, .blocks = 16}),
    .outer = 512,
    .update = wgmma({.blockRows = 512, .blocks = 16}),
    .lookAhead = true};
static constexpr BlockedRow kTallHopper{
    .panel = gram({.blockRows = 512, .blocks = 16}),
    .outer = 512,
    .update = wgmma({.blockRows = 512, .blocks = 16, .strips = 4})};
static constexpr BlockedRow kFewFarHopper =
    withFarColumns(kFewTallHopper, /*outer=*/512, /*columns=*/1536);
static constexpr BlockedRow kBlockedHopper[] = {
    // Up to 256 rows.
    {.maxBatch = 66,
     .panel = gram({.blockRows = 256}),
     .outer = 32,
     .update = {.rows = 32, .warps = 8}},
    {.maxBatch = 528,
     .panel = gram({.blockRows = 256}),
     .outer = 256,
     .update = wgmma({.blockRows = 256, .strips = kAll}),
     .narrowUpdate = {.rows = 32, .warps = 8},
     .twoStreams = true},
    {.panel = householder({.warps = 4}),
     .outer = 128,
     .update = wgmma({.blockRows = 256, .strips = kAll}),
     .twoStreams = true},
    // 512
    {.maxBatch = 16,
     .panel = gram({.blockRows = 256, .blocks = 2}),
     .outer = 32,
     .update = {.rows = 64, .warps = 8}},
    {.maxBatch = 66,
     .panel = gram({.blockRows = 256, .blocks = 2}),
     .outer = 256,
     .update = wgmma({.blockRows = 384, .strips = kAll}),
     .narrowUpdate = {.rows = 32, .warps = 12}},
    {.maxBatch = 66,
     .panel = gram({.blockRows = 256, .blocks = 2}),
     .outer = 128,
     .update = wgmma({.blockRows = 512, .strips = kAll}),
     .narrowUpdate = {.rows = 64, .warps = 8}},
    {.panel = gram({.blockRows = 512}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .strips = kAll}),
     .twoStreams = true},
    // 1024
    kLone1024Hopper,
    {.maxBatch = 30,
     .panel = gram({.blockRows = 256, .blocks = 4}),
     .outer = 128,
     .update = wgmma({.blockRows = 512, .blocks = 2}),
     .narrowUpdate = wgmma({.blockRows = 256, .blocks = 4}),
     .lookAhead = true},
    {.panel = gram({.blockRows = 512, .blocks = 2}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .blocks = 2, .strips = kAll}),
     .twoStreams = true},
    // 2048
    {.maxBatch = 2,
     .panel = gram({.blockRows = 256, .blocks = 8}),
     .outer = 128,
     .update = wgmma({.blockRows = 256, .blocks = 8}),
     .narrowUpdate = wgmma({.blockRows = 128, .blocks = 16}),
     .lookAhead = true,
     .rest = &kLone1024Hopper},
    {.maxBatch = 15,
     .panel = gram({.blockRows = 256, .blocks = 8}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .blocks = 4}),
     .narrowUpdate = wgmma({.blockRows = 256, .blocks = 8}),
     .lookAhead = true},
    {.panel = gram({.blockRows = 512, .blocks = 4}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .blocks = 4, .strips = 4})},
    // 4096
    kLone4096Hopper,
    withFarColumns({.maxBatch = 6,
                    .panel = gram({.blockRows = 512, .blocks = 8}),
                    .update = wgmma({.blockRows = 512, .blocks = 8}),
                    .lookAhead = true},
                   /*outer=*/512, /*columns=*/1536),
    // 8192
    forFew(2, kFewFarHopper, &kLone4096Hopper),
    withFarColumns(kTallHopper, /*outer=*/512),
    kFewTallHopper,
    kTallHopper,
    // For a matrix so narrow that V of a wider panel would outgrow it.
    {.panel = {.lanes = {8, 4}, .warps = {16, 1}, .registers = {16, 4}},
     .outer = 128},
};

static constexpr BlockedRow kGeneralHopper[] = {
    {.maxBatch = 66,
     .panel = gram({.blockRows = 256, .blocks = 16}),
     .outer = 128,
     .update = wgmma({.blockRows = 512, .strips = kAll}),
     .narrowUpdate = {.rows = 64, .warps = 8}},
    {.panel = gram({.blockRows = 512, .blocks = 16}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .strips = kAll})},
    {.maxBatch = 15,
     .panel = gram({.blockRows = 256, .blocks = 16}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .blocks = 16}),
     .narrowUpdate = wgmma({.blockRows = 256, .blocks = 16}),
     .lookAhead = true},
    {.panel = gram({.blockRows = 512, .blocks = 16}),
     .outer = 256,
     .update = wgmma({.blockRows = 512, .blocks = 16, .strips = 4})},
};

/// For fast f64 and Hopper's shared memory, but no wgmma.
static constexpr BlockedRow kBlockedMma[] = {
    {.maxBatch = 66,
     .panel = gram({.blockRows = 256, .blocks = 2}),
     .outer = 32,
     .update = {.rows = 64, .warps = 8}},
    {.panel = gram({.blockRows = 512}),
     .outer = 256,
     .update = {.rows = 64, .warps = 8}},
    {.panel = gram({.blockRows = 512, .blocks = 2}),
     .outer = 256,
     .update = {.rows = 128, .warps = 8}},
    {.maxBatch = 15,
     .panel = gram({.blockRows = 256, .blocks = 16}),
     .outer = 256,
     .update = mma({.warps = 4, .blockRows = 512, .blocks = 8}),
     .narrowUpdate = mma({.blockRows = 512, .blocks = 8}),
     .lookAhead = true},
    {.panel = gram({.blockRows = 512, .blocks = 16}),
     .outer = 256,
     .update = mma({.blockRows = 1024, .blocks = 8})},
    {.panel = gram({.blockRows = 512, .blocks = 16}), .outer = 128},
};

static constexpr BlockedRow kBlockedPortable[] = {
    {.panel = householder({.warps = 8}),
     .outer = 128,
     .update = {.rows = 128, .warps = 4}},
    {.panel = householder({.warps = 16}),
     .outer = 128,
     .update = {.rows = 128, .warps = 7}},
    {.panel = householder({.warps = 16, .blocks = 16}), .outer = 128},
    {.panel = {.lanes = {8, 4}, .warps = {16, 1}, .registers = {16, 4}},
     .outer = 128},
};

static constexpr BlockedRow kGeneralFastF64{
    .panel = gram({.blockRows = 512, .blocks = 16}),
    .outer = 256,
    .update = dmma({.blockRows = 512, .blocks = 16})};
static constexpr BlockedRow kLoneFastF64{
    .maxBatch = 2,
    .panel = gram({.blockRows = 256, .blocks = 4}),
    .outer = 32,
    .update = dmma({.blockRows = 256, .blocks = 4})};
static constexpr BlockedRow kFewFastF64{
    .maxBatch = 15,
    .panel = gram({.blockRows = 256, .blocks = 16}),
    .outer = 256,
    .update = dmma({.blockRows = 512, .blocks = 8}),
    .narrowUpdate = dmma({.blockRows = 256, .blocks = 16}),
    .lookAhead = true};
/// Its `update` takes only the next block, for which there are multiprocessors
/// to spare.
static constexpr BlockedRow kLoneFarFastF64{.maxBatch = 2,
                                            .panel = kFewFastF64.panel,
                                            .outer = 128,
                                            .update = kFewFastF64.narrowUpdate,
                                            .lookAhead = true,
                                            .farColumns = 512,
                                            .rest = &kLoneFastF64,
                                            .qUpdate = kFewFastF64.update};
static constexpr BlockedRow kFewTallFastF64{
    .maxBatch = 15,
    .panel = gram({.blockRows = 512, .blocks = 16}),
    .outer = 256,
    .update = dmma({.blockRows = 512, .blocks = 16}),
    .lookAhead = true};
static constexpr BlockedRow kFewFarFastF64 =
    withFarColumns(kFewTallFastF64, /*outer=*/256);

/// Up to 4096 rows, far columns take an `outer` of 128: a larger T is joined
/// from parts, which costs digits where the rows' weights fall steeply.
static constexpr BlockedRow kBlockedFastF64[] = {
    {.maxBatch = 16,
     .panel = gram({.blockRows = 256, .blocks = 2}),
     .outer = 32,
     .update = dmma({.blockRows = 256, .blocks = 2})},
    kLoneFastF64,
    {.panel = gram({.blockRows = 256}),
     .outer = 128,
     .update = dmma({.warps = 4, .blockRows = 256}),
     .twoStreams = true},
    kLoneFarFastF64,
    withFarColumns(kFewFastF64, /*outer=*/128),
    kFewFastF64,
    kFewFarFastF64,
    kFewTallFastF64,
    {.panel = gram({.blockRows = 512}),
     .outer = 256,
     .update = dmma({.blockRows = 512}),
     .twoStreams = true},
    {.panel = gram({.blockRows = 512, .blocks = 2}),
     .outer = 512,
     .update = dmma({.blockRows = 512, .blocks = 2}),
     .twoStreams = true},
    withFarColumns({.panel = gram({.blockRows = 512, .blocks = 8}),
                    .update = dmma({.blockRows = 512, .blocks = 8})},
                   /*outer=*/128),
    withFarColumns(kGeneralFastF64, /*outer=*/256),
    kGeneralFastF64,
    {.panel = gram({.blockRows = 512, .blocks = 16}), .outer = 128},
    {.panel = {.lanes = {8, 4}, .warps = {8, 1}, .registers = {16, 4}},
     .outer = 128},
};

static constexpr BlockedRow kGeneralF64{
    .panel = householder({.warps = 8, .blocks = 16}), .outer = 128};
/// Complex matrices have no fused update, and skip the first row.
static constexpr BlockedRow kBlockedF64[] = {
    {.panel = householder({.warps = 4}),
     .outer = 128,
     .update = dmma({.warps = 4, .blockRows = 256})},
    {.panel = householder({.warps = 8}), .outer = 128},
    kGeneralF64,
    {.panel =
         {.lanes = {8, 4}, .warps = {8, 1}, .registers = {16, 4}, .blocks = 16},
     .outer = 128},
    {.panel = {.lanes = {16, 2},
               .warps = {8, 1},
               .registers = {16, 4},
               .blocks = 16},
     .outer = 64},
};

static constexpr BlockedRow kBlockedC128[] = {
    {.panel =
         {.lanes = {4, 8}, .warps = {8, 1}, .registers = {8, 2}, .blocks = 16},
     .outer = 64},
    {.panel =
         {.lanes = {8, 4}, .warps = {8, 1}, .registers = {8, 4}, .blocks = 16},
     .outer = 64},
};

static constexpr BlockedRow kNarrowF32{
    .panel = gram({.blockRows = 512, .blocks = 16}),
    .outer = 32,
    .update = mma({.blockRows = 512, .blocks = 16})};
static constexpr BlockedRow kNarrowF64{
    .panel = kNarrowF32.panel,
    .outer = 32,
    .update = dmma({.blockRows = 512, .blocks = 16})};

static constexpr StreamedRow kStreamed{
    .columns = 16, .warps = 8, .blocksPerMultiprocessor = 4, .outer = 128};
static constexpr StreamedRow kStreamedGram{.columns = 32,
                                           .warps = 8,
                                           .blocksPerMultiprocessor = 1,
                                           .gram = true,
                                           .outer = 128};
static constexpr int kStreamedGramSharedBytes = 160 * 1024;

// More classes compile fewer kernels at a time, but more programs in all.
static constexpr int kNarrowRowsF32[] = {32, 64, 256, 1024, 8192};
static constexpr int kNarrowRowsF64[] = {32, 64, 256, 1024, 4096, 8192};
static constexpr int kNarrowSides[] = {8, 16, kMaxSidesInTile};
static constexpr int kSquareF32[] = {64, 128, 192}, kSquareF64[] = {64, 128};
static constexpr int kSquareC128[] = {64};
static constexpr int kBlockedRows[] = {kMaxWideRows, 256,  512, 1024,
                                       2048,         4096, 8192};
static constexpr int kTallColumns[] = {64, 128};
static constexpr int kStreamedColumns[] = {64, 128, kMaxOrderFor128,
                                           kMaxOrderFor256};

const QrClasses &getQrClasses(Type element) {
  static constexpr QrClasses kF32{kNarrowRowsF32, kNarrowSides,
                                  kSquareF32,     kBlockedRows,
                                  kTallColumns,   kStreamedColumns};
  static constexpr QrClasses kF64{kNarrowRowsF64, kNarrowSides,
                                  kSquareF64,     kBlockedRows,
                                  kTallColumns,   kStreamedColumns};
  static constexpr QrClasses kC128{kNarrowRowsF64, kNarrowSides,
                                   kSquareC128,    kBlockedRows,
                                   kTallColumns,   kStreamedColumns};
  int bytes = getElementBytes(element);
  return bytes > 8 ? kC128 : bytes > 4 ? kF64 : kF32;
}

QrTable getQrTable(Type element, const Chip &chip) {
  bool triesGram = chip.hasFastF64 &&
                   chip.sharedBytes >= kStreamedGramSharedBytes &&
                   !isComplex(element);
  QrTable table{kWholeF32,
                kWideF32,
                kBlockedPortable,
                kGeneralWholeF32,
                kBlockedPortable[0],
                kTile128F32,
                triesGram ? kStreamedGram : kStreamed};
  if (getElementBytes(element) > 8) {
    table = {kWholeC128,      kWideC128,    kBlockedC128, kWideC128,
             kBlockedC128[1], kWideC128[1], kStreamed};
  } else if (getElementBytes(element) > 4) {
    table.whole = kWholeF64;
    table.wide = kWideF64;
    table.blocked = triesGram ? ArrayRef(kBlockedFastF64) : kBlockedF64;
    table.restOfStreamed = triesGram ? &kFewFarFastF64 : nullptr;
    if (isComplex(element))
      table.blocked = table.blocked.drop_front();
    table.generalWhole = kGeneralWholeF64;
    table.generalBlocked = triesGram ? kGeneralFastF64 : kGeneralF64;
    table.tail = kTile128F64;
  } else if (chip.hasWarpgroupMma && chip.sharedBytes >= kHopperSharedBytes) {
    table.blocked = kBlockedHopper;
    table.generalBlocked = kGeneralHopper;
    table.tallTail = kTallTail;
    table.restOfStreamed = &kFewFarHopper;
  } else if (chip.hasFastF64 && chip.sharedBytes >= kHopperSharedBytes) {
    table.blocked = kBlockedMma;
  }
  if (chip.hasFastF64 && chip.sharedBytes >= kStreamedGramSharedBytes)
    table.gramColumns = getMaxWideGram(element) /
                        (chip.sharedBytes >= kHopperSharedBytes ? 1 : 2);
  if (triesGram && chip.sharedBytes >= kHopperSharedBytes)
    table.narrow = element.isF64() ? &kNarrowF64 : &kNarrowF32;
  // Reference loops have no capacity, so the streamed row serves every size.
  if (chip.isCpu()) {
    table.generalWhole = {};
    table.generalBlocked = {};
  }
  return table;
}

} // namespace mlir::kx
