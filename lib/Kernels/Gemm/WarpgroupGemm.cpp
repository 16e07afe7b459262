//===- WarpgroupGemm.cpp - The resident GEMM of Hopper --------------------===//
//
// The last warpgroup gives its registers to the others, and one of its warps
// feeds the ring. That warp runs ahead into the next tile during an epilogue.
// With `split_inside`, the whole warpgroup feeds it, and splits B on the way. A
// stays f32 there, and is split in the registers that wgmma takes it from: its
// parts would cost more of shared memory's bandwidth than the products leave.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Gemm/WarpgroupGemm.h"

#include "Kx/Kernels/Hardware/PartsScale.h"
#include "OperandRing.h"
#include "ResultWriter.h"

namespace mlir::kx {

/// The rows of a band: a wave of tiles is then about as high as it is wide.
static constexpr int kBandHeight = 2048;
static constexpr RegisterShares kRegisters{.compute = 232, .help = 40};
static constexpr RegisterShares kSplitRegisters{.compute = 192, .help = 120};
static constexpr int kProductRows = 64;
/// The steps of a stage whose parts of A are in registers at once.
static constexpr int kStepsInRegisters = 2;

namespace {

class WarpgroupGemm {
public:
  WarpgroupGemm(const Team &team, const WarpgroupGemmConfig &config,
                const GemmOperands &operands);
  void emit();

private:
  /// For each 64 of the warpgroup's rows, the registers of one product.
  using Sums = Registers<Number>;

  void forEachTile(function_ref<void(const Share &, Int k, Int stages)> body);
  Numbers startStage(ArrayRef<Number> addend) const;
  void multiplyInside(Sums &sums, Int stages);
  void multiplyOutside(Sums &sums, Int stages);
  Numbers multiplySteps(Int row, int first) const;
  void multiplyFromRegisters(Sums &sums, Int stages);
  void awaitTurn() const;
  void passTurn() const;
  void computeTile(const Share &tile, Int stages);
  void compute();
  void feed();

  Builder &b;
  const WarpgroupGemmConfig &config;
  const GemmOperands &operands;
  WarpgroupGemmAttr schedule;
  Int warp, group;
  /// The warpgroup's first row in a tile.
  Int firstRow;
  OperandRing ring;
  ResultWriter writer;
  /// With `alternate`, tells each warpgroup that the tensor cores are its own.
  Ptr turns;
  /// The tiles that the block has had.
  Var<Int> count;
};

} // namespace

WarpgroupGemm::WarpgroupGemm(const Team &team,
                             const WarpgroupGemmConfig &config,
                             const GemmOperands &operands)
    : b(team.getBuilder()), config(config), operands(operands),
      schedule(config.schedule), warp(getWarpIndex(b)), group(warp / 4),
      firstRow(schedule.getGroupsPerTile() > 1 ? group * schedule.getGroupRows()
                                               : b.i32(0)),
      ring(team, config, operands), writer(team, config, operands),
      turns(team.allocate(b.getI64Type(), 2)), count(b.i32(0)) {}

/// Visits the block's tiles, each with its first k and its number of stages.
void WarpgroupGemm::forEachTile(
    function_ref<void(const Share &, Int, Int)> body) {
  int blocks = schedule.getCluster(), height = blocks * schedule.getTileM();
  ShareOrder order(operands.output.d, operands.split, height,
                   schedule.getTileN(), kBandHeight / height);
  b.forRange(getBlockIndex(b) / blocks, order.getCount(),
             getGridSize(b) / blocks, [&](Int index) {
               Share tile = order[index];
               if (blocks > 1)
                 tile.row = tile.row + getClusterRank(b) * schedule.getTileM();
               auto [k, depth] = getDepthRange(operands, tile, config.depth);
               Int first = k.toI32(),
                   stages = ceilDiv(depth, config.depth).toI32();
               b.when(operands.output.selection.contains(tile.matrix),
                      [&] { body(tile, first, stages); });
             });
}

/// Visits the pairs of parts to multiply. Those that are too small to matter
/// are left out, and the smallest others come first because tensor cores round
/// toward zero.
static void forEachPair(int parts, function_ref<void(int, int)> visit) {
  for (int order = parts - 1; order >= 0; --order)
    for (int part = 0; part <= order; ++part)
      visit(part, order - part);
}

/// Starts all the products of the ring's stage.
Numbers WarpgroupGemm::startStage(ArrayRef<Number> addend) const {
  AsyncProduct product{config.lhs.element, config.rhs.element,
                       config.lhs.hasDepthAsRows, config.rhs.hasDepthAsRows,
                       schedule.getTileN()};
  size_t count = schedule.getTileN() / 2;
  SmallVector<Numbers> sums(schedule.getGroupRows() / kProductRows);
  for (size_t i = 0; i * count < addend.size(); ++i)
    sums[i] = Numbers(addend.slice(i * count, count));

  ring.awaitFull();
  openProducts(b);
  forEachPair(config.parts, [&](int left, int right) {
    for (int step = 0; step < OperandRing::kSteps; ++step)
      for (int i = 0; i < std::ssize(sums); ++i)
        sums[i] = product.start(
            ring.getLhs(left, firstRow + int64_t{i} * kProductRows, step),
            ring.getRhs() + ring.locateRhs(right, step), sums[i]);
  });
  closeProducts(b);
  Numbers all;
  for (const Numbers &each : sums)
    all.append(each);
  return all;
}

/// The first warpgroup's first wait returns at once.
void WarpgroupGemm::awaitTurn() const {
  if (schedule.getAlternate())
    Mailbox(turns + group).wait((count / 2 + group + 1) & 1);
}

void WarpgroupGemm::passTurn() const {
  if (schedule.getAlternate())
    Mailbox(turns + (group ^ 1)).arriveAsWarp();
}

/// A stage is released when the products of the next one have started.
void WarpgroupGemm::multiplyInside(Sums &sums, Int stages) {
  Var<Int> previous = ring.getStage();
  b.forRange(stages, [&](Int index) {
    sums.assign(startStage(sums.read()));
    waitForProducts(b, 1);
    b.when(index > 0, [&] { ring.release(previous); });
    previous = ring.getStage();
    ring.advance();
  });
  passTurn();
  sums.assign(awaitSums(sums.read()));
  ring.release(previous);
}

/// While this warpgroup adds, another keeps the tensor cores busy.
void WarpgroupGemm::multiplyOutside(Sums &sums, Int stages) {
  b.forRange(stages, [&](Int) {
    Numbers terms = awaitSums(startStage({}));
    ring.release(ring.getStage());
    ring.advance();
    for (auto [term, total] : llvm::zip_equal(terms, sums.read()))
      term = total + term;
    sums.assign(terms);
  });
  passTurn();
}

/// The products of some steps from `first` on, for the warp's rows from `row`.
Numbers WarpgroupGemm::multiplySteps(Int row, int first) const {
  SmallVector<Ints> parts(config.parts);
  for (int step = first; step < first + kStepsInRegisters; ++step)
    for (auto [x, y] : ring.loadLhs(row, step))
      for (auto [part, bits] :
           llvm::zip_equal(parts, splitIntoParts(x, y, config.parts)))
        part.push_back(bits);
  Ints lhs;
  SmallVector<int> offsets;
  forEachPair(config.parts, [&](int left, int right) {
    lhs.append(parts[left]);
    for (int step = first; step < first + kStepsInRegisters; ++step)
      offsets.push_back(ring.locateRhs(right, step));
  });
  return multiplyInWarpgroup(lhs, ring.getRhs(), offsets, schedule.getTileN(),
                             config.rhs.hasDepthAsRows, /*isBf16=*/true);
}

/// While this warpgroup splits and adds, another keeps the tensor cores busy.
void WarpgroupGemm::multiplyFromRegisters(Sums &sums, Int stages) {
  b.forRange(stages, [&](Int) {
    ring.awaitFull();
    for (int step = 0; step < OperandRing::kSteps; step += kStepsInRegisters)
      for (int i = 0; i < sums.getRows(); ++i) {
        Int row = firstRow + (warp % 4 * 16 + int64_t{i} * kProductRows);
        Numbers terms = multiplySteps(row, step);
        if (step + kStepsInRegisters == OperandRing::kSteps &&
            i + 1 == sums.getRows())
          ring.releaseAsThread();
        for (int j = 0; j < sums.getColumns(); ++j)
          sums(i, j) = sums(i, j) + terms[j];
      }
    ring.advance();
  });
  passTurn();
}

void WarpgroupGemm::computeTile(const Share &tile, Int stages) {
  Share corner = tile;
  corner.row = tile.row + (firstRow + warp % 4 * kResultBoxRows);
  Epilogue first = writer.prepare(corner);

  int products = schedule.getGroupRows() / kProductRows;
  int columns = SumLayout::countColumns(schedule.getTileN());
  SmallVector<FragmentVar, 2> patches;
  {
    Sums sums(products, 2 * columns, b.f32(0));
    awaitTurn();
    if (schedule.getSplitInside())
      multiplyFromRegisters(sums, stages);
    else if (config.addsOutside)
      multiplyOutside(sums, stages);
    else
      multiplyInside(sums, stages);
    patches.reserve(products);
    for (int i = 0; i < products; ++i) {
      Numbers product = sums.getRow(i);
      for (Number &sum : product)
        sum = config.parts > 1 ? sum * kPartsSumScale : sum;
      patches.emplace_back(kResultBoxRows, product);
    }
  }

  auto getLane = [&](int product) {
    SumLayout layout(b.i32(int64_t{product} * kProductRows), b.i32(0));
    return Share{tile.matrix, tile.range, corner.row + layout.row,
                 corner.column + layout.column};
  };
  for (int i = 0; config.parts > 1 && i < products; ++i)
    redoNonFinite(patches[i], operands, getLane(i), config.depth);
  b.when(
      operands.isPartial(),
      [&] {
        for (int i = 0; i < products; ++i)
          writePartial(patches[i], operands, getLane(i));
      },
      [&] { writer.write(patches, corner, first); });
}

void WarpgroupGemm::compute() {
  forEachTile([&](const Share &tile, Int, Int stages) {
    b.when(
        schedule.getAlternate() ? count % 2 == group : b.boolean(true),
        [&] { computeTile(tile, stages); }, [&] { ring.skip(stages); });
    count = count + 1;
  });
  writer.finish();
}

void WarpgroupGemm::feed() {
  forEachTile([&](const Share &tile, Int k, Int stages) {
    b.forRange(stages, [&](Int index) {
      if (schedule.getSplitInside())
        ring.fillWithParts(tile, k + index * config.depth);
      else
        ring.fill(tile, k + index * config.depth);
    });
  });
  // The block must outlive the other one's arrivals at its mailboxes.
  if (schedule.getCluster() > 1)
    b.forRange(b.i32(schedule.getStages()), [&](Int) {
      ring.awaitEmpty();
      ring.advance();
    });
}

void WarpgroupGemm::emit() {
  Int thread = getThreadIndex(b);
  bool splits = schedule.getSplitInside();
  if (schedule.getAlternate())
    b.when(thread < 2, [&] { Mailbox(turns + thread).initialize(4); });
  b.when(thread == kWarpSize, [&] {
    if (!splits) {
      config.lhs.map.prefetch();
      config.rhs.map.prefetch();
    }
    b.when(config.isResultMapped != 0, [&] { config.resultMap.prefetch(); });
  });
  syncBlock(b);
  if (schedule.getCluster() > 1)
    announceMailboxes(b);
  joinDependentLaunch(b);

  specializeWarpgroups(
      group, schedule.getGroups(), splits ? kSplitRegisters : kRegisters,
      [&] { compute(); },
      [&] { b.when(b.boolean(splits) | (warp % 4 == 0), [&] { feed(); }); });
}

void emitWarpgroupGemm(const Team &team, const WarpgroupGemmConfig &config,
                       const GemmOperands &operands) {
  WarpgroupGemm(team, config, operands).emit();
}

} // namespace mlir::kx
