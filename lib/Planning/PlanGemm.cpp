//===- PlanGemm.cpp - The schedule of a matmul on any chip ----------------===//

#include "Kx/Planning/PlanGemm.h"

namespace mlir::kx {

namespace {
struct GemmShape {
  int m, n, warpsM, warpsN;
};
} // namespace

/// The first that fits and that the problem fills is taken. A larger tile loads
/// less for each product; a smaller one wastes less, and gives more blocks.
static constexpr GemmShape kShapes[] = {
    {.m = 128, .n = 128, .warpsM = 2, .warpsN = 2},
    {.m = 64, .n = 64, .warpsM = 2, .warpsN = 2},
    {.m = 64, .n = 64, .warpsM = 2, .warpsN = 4},
    {.m = 32, .n = 128, .warpsM = 1, .warpsN = 4},
    {.m = 128, .n = 32, .warpsM = 4, .warpsN = 1},
    {.m = 32, .n = 64, .warpsM = 2, .warpsN = 2},
    {.m = 64, .n = 32, .warpsM = 2, .warpsN = 2},
    {.m = 32, .n = 32, .warpsM = 2, .warpsN = 2},
    {.m = 16, .n = 128, .warpsM = 1, .warpsN = 4},
    {.m = 128, .n = 16, .warpsM = 4, .warpsN = 1},
    {.m = 16, .n = 64, .warpsM = 1, .warpsN = 4},
    {.m = 64, .n = 16, .warpsM = 4, .warpsN = 1},
    {.m = 16, .n = 32, .warpsM = 1, .warpsN = 2},
    {.m = 32, .n = 16, .warpsM = 2, .warpsN = 1},
    {.m = 16, .n = 16, .warpsM = 1, .warpsN = 1},
};
static constexpr int kMinTile = 16;
/// Tiles above this area are for problems that fill the chip with them.
static constexpr int kLargeTileArea = 64 * 64;
/// A tile is one cache line deep, and two tiles load while one is multiplied.
static constexpr int kDepthBytes = 128;
static constexpr int kStages = 3;

// The same on every chip in the table.
static constexpr int kRegisterFile = 64 * 1024;
static constexpr int kMaxRegisters = 255;
static constexpr int kReservedSharedBytes = 1024;
/// Beside its sums, a thread holds fragments, addresses and counters.
static constexpr int kOtherRegisters = 72;
/// More blocks on a multiprocessor would leave ptxas too few registers.
static constexpr int kMaxResidentBlocks = 8;

//===----------------------------------------------------------------------===//
// What a block needs
//===----------------------------------------------------------------------===//

/// In shared memory, an element of 8 bits is an f16.
static int getBytes(Type type) { return std::max(getElementBytes(type), 2); }

static int getThreads(GemmAttr schedule) {
  return 32 * schedule.getWarpsM() * schedule.getWarpsN();
}

static int getRegisters(GemmAttr schedule, const GemmProblem &problem) {
  int perSum = (1 + problem.compensates() + problem.splitsOperands()) *
               std::max(getElementBytes(problem.input) / 4, 1);
  int sums = schedule.getTileM() * schedule.getTileN() / getThreads(schedule);
  return sums * perSum + kOtherRegisters;
}

static int getRegisterLimit(GemmAttr schedule) {
  return std::min(kMaxRegisters, kRegisterFile / getThreads(schedule));
}

/// Unless C is prefetched, the tile of D takes the place of the operands.
static int getSharedBytes(GemmAttr schedule, const GemmProblem &problem,
                          bool prefetchesC = false) {
  int operands = schedule.getStages() * schedule.getTileK() *
                 (schedule.getTileM() + schedule.getTileN()) *
                 getBytes(problem.input);
  int output =
      schedule.getTileM() * schedule.getTileN() * getBytes(problem.output);
  return prefetchesC ? operands + output : std::max(operands, output);
}

GemmOccupancy getGemmOccupancy(GemmAttr schedule, const GemmProblem &problem,
                               const Chip &chip) {
  auto countBlocks = [&](bool prefetchesC) {
    int byRegisters =
        kRegisterFile / getThreads(schedule) / getRegisters(schedule, problem);
    int byShared =
        (chip.sharedBytes + kReservedSharedBytes) /
        (getSharedBytes(schedule, problem, prefetchesC) + kReservedSharedBytes);
    return std::min({byRegisters, byShared, kMaxResidentBlocks});
  };
  // Two blocks that prefetch keep more bytes in flight than more that do not.
  if (problem.hasC && countBlocks(true) >= 2)
    return {countBlocks(true), true};
  return {countBlocks(false), false};
}

LogicalResult checkGemmFits(GemmAttr schedule, const GemmProblem &problem,
                            const Chip &chip, Location loc) {
  int shared = getSharedBytes(schedule, problem);
  if (shared > chip.sharedBytes)
    return emitError(loc) << schedule << " needs " << shared
                          << " bytes of shared memory for " << problem.input
                          << ", but " << chip.name << " has "
                          << chip.sharedBytes;
  int registers = getRegisters(schedule, problem);
  if (registers > getRegisterLimit(schedule))
    return emitError(loc) << schedule << " needs " << registers
                          << " registers in each thread for " << problem.input
                          << ", but can have " << getRegisterLimit(schedule);
  return success();
}

//===----------------------------------------------------------------------===//
// The choice
//===----------------------------------------------------------------------===//

/// Whether a dimension of at most `size` can fill more than half of `tile`.
static bool fills(std::optional<int64_t> size, int tile) {
  return !size || tile == kMinTile || *size > tile / 2;
}

/// The most tiles that the problem can have, if it is bounded.
static std::optional<int64_t> countTiles(const GemmProblem &problem,
                                         const GemmShape &shape) {
  if (!problem.batch || !problem.m || !problem.n)
    return std::nullopt;
  auto rows = llvm::divideCeil(*problem.m, shape.m);
  auto columns = llvm::divideCeil(*problem.n, shape.n);
  uint64_t tiles = llvm::SaturatingMultiply<uint64_t>(
      *problem.batch, llvm::SaturatingMultiply<uint64_t>(rows, columns));
  return std::min<uint64_t>(tiles, INT64_MAX);
}

static GemmAttr planDepth(const GemmShape &shape, const GemmProblem &problem,
                          const Chip &chip) {
  int depth = std::max(kDepthBytes / getBytes(problem.input), kMinTile);
  while (!fills(problem.k, depth))
    depth /= 2;
  int stages = problem.k && *problem.k <= depth ? 2 : kStages;
  auto build = [&](int blocks) {
    return GemmAttr::get(problem.input.getContext(), shape.m, shape.n, depth,
                         shape.warpsM, shape.warpsN, stages, blocks);
  };
  auto countResident = [&] {
    return getGemmOccupancy(build(0), problem, chip).blocks;
  };

  // A second block works while the first waits at a barrier.
  if (countResident() < 2 && depth > kMinTile)
    depth /= 2;
  if (countResident() < 1)
    stages = 2;
  bool isShort = problem.k && *problem.k <= (kGemmSplit.minTiles - 1) * depth;
  int blocks = std::min(countResident(), 4) * chip.multiprocessors;
  return build(isShort ? 0 : blocks);
}

SmallVector<GemmAttr> listGemms(const GemmProblem &problem, const Chip &chip) {
  SmallVector<GemmAttr> schedules;
  for (const GemmShape &shape : kShapes) {
    if (!fills(problem.m, shape.m) || !fills(problem.n, shape.n))
      continue;
    // More warps are for sums that the fewer have no registers for.
    if (!schedules.empty() && schedules.back().getTileM() == shape.m &&
        schedules.back().getTileN() == shape.n)
      continue;
    std::optional<int64_t> tiles = countTiles(problem, shape);
    if (shape.m * shape.n > kLargeTileArea && tiles &&
        *tiles < chip.multiprocessors)
      continue;
    GemmAttr schedule = planDepth(shape, problem, chip);
    if (getRegisters(schedule, problem) <= getRegisterLimit(schedule))
      schedules.push_back(schedule);
  }
  return schedules;
}

ThreadGemmAttr planThreadGemm(const GemmProblem &problem) {
  // The smallest tile is then at least half padding.
  constexpr int64_t kMaxProducts = kMinTile * kMinTile * kMinTile / 2;
  int64_t products = 1;
  for (std::optional<int64_t> size : {problem.m, problem.n, problem.k}) {
    if (!size || *size > kMinTile)
      return {};
    products *= *size;
  }
  if (products > kMaxProducts || getElementBytes(problem.input) < 4 ||
      problem.backend == Backend::CublasLt || !problem.mayCopy)
    return {};
  return ThreadGemmAttr::get(problem.input.getContext(), /*columns=*/4,
                             /*depth=*/getElementBytes(problem.input) > 8 ? 4
                                                                          : 8);
}

} // namespace mlir::kx
