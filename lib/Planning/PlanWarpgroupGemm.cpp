//===- PlanWarpgroupGemm.cpp - A matmul's schedules on Hopper -------------===//

#include "Kx/Planning/PlanWarpgroupGemm.h"

#include <map>

namespace mlir::kx {

namespace {
struct WarpgroupShape {
  int m, n, groups, cluster;
  bool alternate = false, splitInside = false;
};
} // namespace

static constexpr WarpgroupShape kLargestInside{
    .m = 128, .n = 128, .groups = 2, .cluster = 1, .splitInside = true};

/// A larger tile and a cluster fetch less for each product. A smaller one
/// wastes less, and gives more blocks. Of two equal estimates the first wins.
static constexpr WarpgroupShape kWarpgroupShapes[] = {
    {.m = 128, .n = 256, .groups = 2, .cluster = 2},
    {.m = 128, .n = 256, .groups = 2, .cluster = 1},
    {.m = 256, .n = 128, .groups = 2, .cluster = 2},
    {.m = 128, .n = 192, .groups = 2, .cluster = 1},
    {.m = 128, .n = 128, .groups = 2, .cluster = 1},
    {.m = 128, .n = 128, .groups = 2, .cluster = 2},
    {.m = 128, .n = 128, .groups = 2, .cluster = 2, .alternate = true},
    {.m = 128, .n = 128, .groups = 2, .cluster = 1, .alternate = true},
    {.m = 64, .n = 128, .groups = 1, .cluster = 1},
    {.m = 128, .n = 64, .groups = 2, .cluster = 1},
    {.m = 64, .n = 64, .groups = 1, .cluster = 1},
    kLargestInside,
    {.m = 64, .n = 128, .groups = 1, .cluster = 1, .splitInside = true},
    {.m = 128, .n = 64, .groups = 2, .cluster = 1, .splitInside = true},
    {.m = 64, .n = 64, .groups = 1, .cluster = 1, .splitInside = true},
};
static constexpr int kMaxStages = 8, kMinStagesBesideAddend = 3;
static constexpr int kRowBytes = 128, kBoxBytes = 16 * kRowBytes;
/// The mailboxes, and the alignment that follows them.
static constexpr int kOtherSharedBytes = 2048;
static constexpr int kMaxSums = 128, kMaxSumsOutside = 96;

// The estimate of a schedule's time, in cycles of one multiprocessor.
static constexpr double kTileAreaPerCycle = 32;
static constexpr double kFetchBytesPerCycle = 60;
/// Beside the longer of its products and its fetch, a stage takes some cycles
/// of its own, and a share of the fetch for the power and the bandwidth that it
/// uses.
static constexpr double kStageCycles = 30, kFetchShare = 0.1;
static constexpr double kStoreBytesPerCycle = 48;
static constexpr double kEpilogueElementsPerCycle = 5;
static constexpr double kClusterCycles = 500, kSplitCycles = 5000;
/// To split f32 into parts: in a stage, for each row of A and each column of B;
/// and in a kernel of its own, on the whole card.
static constexpr double kInsideRowCycles = 4, kInsideCycles = 18.5,
                        kInsideLatencyCycles = 900;
static constexpr double kPartsPerCycle = 160, kPartsLaunchCycles = 6000;

/// From this many products on, a generated kernel and its copies beat cuBLASLt
/// where that has no tensor-core kernel, or no aligned one.
static constexpr double kMinProductsToBeatLibrary = 768.0 * 768 * 768;

WarpgroupForm WarpgroupForm::of(const GemmProblem &problem) {
  if (problem.splitsOperands())
    return {.parts = 3, .depth = kRowBytes / 2, .addsOutside = true};
  int bytes = getElementBytes(problem.input);
  return {.parts = 1,
          .depth = kRowBytes / bytes,
          .addsOutside = bytes == 1,
          .needsRowsAlongDepth = bytes != 2};
}

//===----------------------------------------------------------------------===//
// What a block needs
//===----------------------------------------------------------------------===//

/// With `splitsInside`, A stays f32.
static int getStageBytes(int tileM, int tileN, bool splitsInside,
                         const GemmProblem &problem) {
  int parts = WarpgroupForm::of(problem).parts;
  return (tileM * (splitsInside ? 2 : parts) + tileN * parts) * kRowBytes;
}

static int countSums(WarpgroupGemmAttr schedule) {
  return schedule.getGroupRows() * schedule.getTileN() / 128;
}

static int getSumLimit(const GemmProblem &problem) {
  return WarpgroupForm::of(problem).addsOutside ? kMaxSumsOutside : kMaxSums;
}

int countResultBoxes(WarpgroupGemmAttr schedule, const GemmProblem &problem,
                     const Chip &chip) {
  int spare = chip.sharedBytes - kOtherSharedBytes -
              schedule.getStages() *
                  getStageBytes(schedule.getTileM(), schedule.getTileN(),
                                schedule.getSplitInside(), problem);
  int all = countSums(schedule) * 32 *
            getElementBytes(getPartType(problem.output)) / kBoxBytes;
  return std::min(spare / (4 * schedule.getGroups() * kBoxBytes), all);
}

LogicalResult checkGemmFits(WarpgroupGemmAttr schedule,
                            const GemmProblem &problem, const Chip &chip,
                            Location loc) {
  if (!chip.hasWarpgroupMma)
    return emitError(loc) << schedule << " needs wgmma, which " << chip.name
                          << " lacks";
  if (schedule.getCluster() > chip.maxClusterBlocks)
    return emitError(loc) << schedule << " needs clusters of "
                          << schedule.getCluster() << " blocks, but "
                          << chip.name << " has at most "
                          << chip.maxClusterBlocks;
  if (getPartType(problem.input).isF64())
    return emitError(loc) << schedule << " cannot multiply f64";
  if (isComplex(problem.input) &&
      (!schedule.getSplitInside() || problem.hasEpilogue))
    return emitError(loc) << schedule << " takes complex numbers only with "
                          << "split_inside, and with no epilogue";
  if (schedule.getSplitInside() && !problem.splitsOperands())
    return emitError(loc) << schedule << " is for f32 at full precision";
  if (countSums(schedule) > getSumLimit(problem))
    return emitError(loc) << schedule << " gives each thread "
                          << countSums(schedule) << " sums, but for "
                          << problem.input << " it can hold "
                          << getSumLimit(problem);
  if (countResultBoxes(schedule, problem, chip) < 1)
    return emitError(loc) << schedule << " needs more than the "
                          << chip.sharedBytes << " bytes of shared memory of "
                          << chip.name << " for " << problem.input;
  return success();
}

//===----------------------------------------------------------------------===//
// The choice
//===----------------------------------------------------------------------===//

/// With as many stages as leave each warp two boxes, or all of them if an
/// addend can then wait there. Null if it does not fit.
static WarpgroupGemmAttr build(const WarpgroupShape &shape,
                               const GemmProblem &problem, const Chip &chip,
                               int blocks, int minTiles) {
  auto countStages = [&](int resultBytes) {
    int room = chip.sharedBytes - kOtherSharedBytes - resultBytes;
    return std::min(
        room / getStageBytes(shape.m, shape.n, shape.splitInside, problem),
        kMaxStages);
  };
  int stages = countStages((shape.alternate ? 2 : 1) * shape.m * shape.n *
                           getElementBytes(getPartType(problem.output)));
  if (!problem.hasAddend || stages < kMinStagesBesideAddend)
    stages = countStages(2 * 4 * shape.groups * kBoxBytes);
  if (stages < 2 || shape.cluster > chip.clusterBlocks ||
      (shape.splitInside ? !problem.splitsOperands()
                         : !problem.mayCopy || isComplex(problem.input)))
    return {};
  auto schedule = WarpgroupGemmAttr::get(
      problem.input.getContext(), shape.m, shape.n, shape.groups, stages,
      shape.cluster, shape.alternate, blocks, minTiles, shape.splitInside);
  return countSums(schedule) <= getSumLimit(problem) ? schedule : nullptr;
}

static double countPieces(int64_t size, int64_t piece) {
  return static_cast<double>(llvm::divideCeilSigned(size, piece));
}

/// Counts the blocks that a cluster leaves idle too.
static double countTiles(const WarpgroupShape &shape,
                         const GemmProblem &problem) {
  return static_cast<double>(*problem.batch) * shape.cluster *
         countPieces(*problem.m, int64_t{shape.m} * shape.cluster) *
         countPieces(*problem.n, shape.n / countParts(problem.input));
}

static double countStages(const GemmProblem &problem) {
  return countPieces(*problem.k, WarpgroupForm::of(problem).depth /
                                     countParts(problem.input));
}

static double estimateCycles(const WarpgroupShape &shape, double ranges,
                             const GemmProblem &problem, const Chip &chip) {
  WarpgroupForm form = WarpgroupForm::of(problem);
  double area = shape.m * shape.n;
  double products = form.parts * (form.parts + 1.0) / 2;
  double fetching = getStageBytes(shape.m, shape.n / shape.cluster,
                                  shape.splitInside, problem) /
                    kFetchBytesPerCycle;
  double stage = std::max(products * area / kTileAreaPerCycle, fetching) +
                 kFetchShare * fetching + kStageCycles;
  double splitting = 0;
  if (shape.splitInside)
    stage = std::max(stage, kInsideLatencyCycles + kInsideCycles * shape.n) +
            kInsideRowCycles * shape.m;
  else if (form.parts > 1)
    splitting =
        kPartsLaunchCycles +
        static_cast<double>(*problem.batch) * static_cast<double>(*problem.k) *
            static_cast<double>(*problem.m + *problem.n) / kPartsPerCycle;
  double multiplying = std::ceil(countStages(problem) / ranges) * stage;
  double writing =
      area * getElementBytes(getPartType(problem.output)) / kStoreBytesPerCycle;
  if (problem.hasEpilogue)
    writing += area / kEpilogueElementsPerCycle;
  double waves =
      std::ceil(countTiles(shape, problem) * ranges / chip.multiprocessors);
  // One warpgroup writes half as quickly as two, but while the other
  // multiplies.
  double cycles =
      shape.alternate
          ? waves * std::max(multiplying, multiplying / 2 + writing) +
                2 * writing
          : waves * (multiplying + writing);
  return cycles + splitting + (shape.cluster > 1 ? kClusterCycles : 0) +
         (ranges > 1 ? kSplitCycles : 0);
}

static bool canUseWarpgroups(const GemmProblem &problem, const Chip &chip) {
  return chip.hasWarpgroupMma && !getPartType(problem.input).isF64() &&
         !(isComplex(problem.input) && problem.hasEpilogue) &&
         problem.precision != Precision::Compensated;
}

SmallVector<WarpgroupGemmAttr> listWarpgroupGemms(const GemmProblem &problem,
                                                  const Chip &chip) {
  if (!canUseWarpgroups(problem, chip))
    return {};
  double depthTiles = countStages(problem);
  std::multimap<double, WarpgroupGemmAttr> rated;
  for (const WarpgroupShape &shape : kWarpgroupShapes) {
    auto rate = [&](int blocks, double ranges) {
      if (WarpgroupGemmAttr schedule = build(shape, problem, chip, blocks, 0))
        rated.emplace(estimateCycles(shape, ranges, problem, chip), schedule);
    };
    rate(0, 1);
    SplitRule rule = getSplitRule(shape.splitInside);
    double ranges =
        std::floor(std::min(chip.multiprocessors / countTiles(shape, problem),
                            depthTiles / rule.tilesPerRange));
    if (depthTiles >= rule.minTiles && ranges >= 2)
      rate(chip.multiprocessors, ranges);
  }
  return llvm::to_vector(llvm::make_second_range(rated));
}

static bool beatsLibrary(const GemmProblem &problem) {
  if (!problem.hasSizes())
    return getPartType(problem.input).isF32();
  double products = isComplex(problem.input) ? 4 : 1;
  bool isAligned = true;
  for (int64_t size : {*problem.m, *problem.n, *problem.k})
    products *= static_cast<double>(size);
  for (int64_t row : {problem.transposeA ? *problem.m : *problem.k,
                      problem.transposeB ? *problem.k : *problem.n})
    isAligned &= row % (16 / getElementBytes(problem.input)) == 0;
  // A copy pays only if each of its elements is used often.
  int64_t minOrder = problem.splitsOperands() ? 48 : 256;
  return (getPartType(problem.input).isF32() || !isAligned) &&
         products * static_cast<double>(*problem.batch) >=
             kMinProductsToBeatLibrary &&
         std::min({*problem.m, *problem.n, *problem.k}) >= minOrder;
}

/// Every schedule costs compile time, so unknown sizes get two: the largest
/// tile where it keeps most multiprocessors busy, and else a small one.
static SmallVector<WarpgroupGemmAttr> planAnySize(const GemmProblem &problem,
                                                  const Chip &chip) {
  SmallVector<WarpgroupGemmAttr> schedules;
  auto addFirst = [&](int maxRows, int blocks, int minTiles) {
    for (const WarpgroupShape &shape : kWarpgroupShapes) {
      if (shape.m > maxRows || shape.m > problem.m.value_or(shape.m) ||
          shape.n > problem.n.value_or(shape.n))
        continue;
      if (auto schedule = build(shape, problem, chip, blocks, minTiles))
        return schedules.push_back(schedule);
    }
  };
  addFirst(/*maxRows=*/128, /*blocks=*/0, chip.multiprocessors / 2);
  if (problem.backend == Backend::Generated)
    addFirst(/*maxRows=*/64, chip.multiprocessors, /*minTiles=*/1);
  return schedules;
}

/// The products within a factorization or a solve shrink from step to step. A
/// generated one has a long k, which can fill the card from a single tile.
static SmallVector<WarpgroupGemmAttr>
planWithoutCopies(const GemmProblem &problem, const Chip &chip) {
  const WarpgroupShape &shape = kLargestInside;
  bool isLong = problem.backend == Backend::Generated;
  int blocks = isLong ? chip.multiprocessors : 0;
  if (problem.isOverlapped)
    blocks = std::max(chip.multiprocessors - kSpareMultiprocessors, 1);
  WarpgroupGemmAttr schedule = build(shape, problem, chip, blocks,
                                     isLong ? 1 : chip.multiprocessors / 4);
  for (std::optional<int64_t> size : {problem.m, problem.n, problem.k})
    if (!schedule ||
        size.value_or(shape.m) * countParts(problem.input) < shape.m)
      return {};
  return {schedule};
}

SmallVector<WarpgroupGemmAttr> planWarpgroupGemm(const GemmProblem &problem,
                                                 const Chip &chip) {
  if (!canUseWarpgroups(problem, chip) ||
      problem.backend == Backend::CublasLt ||
      (problem.backend == Backend::Auto && !beatsLibrary(problem)))
    return {};
  if (!problem.mayCopy)
    return planWithoutCopies(problem, chip);
  if (!problem.hasSizes())
    return planAnySize(problem, chip);
  // Most of the smallest tile would be padding.
  constexpr int64_t kMinSide = 33;
  if (std::max(*problem.m, *problem.n) < kMinSide || *problem.k < kMinSide ||
      std::min({*problem.batch, *problem.m, *problem.n}) == 0)
    return {};
  SmallVector<WarpgroupGemmAttr> best = listWarpgroupGemms(problem, chip);
  best.truncate(std::min<size_t>(best.size(), 1));
  return best;
}

} // namespace mlir::kx
