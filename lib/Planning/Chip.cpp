//===- Chip.cpp - The chip table ------------------------------------------===//

#include "Kx/Planning/Chip.h"

#include "Kx/Dialect/Kx.h"

namespace mlir::kx {

static constexpr int kKiB = 1024;
/// What every chip from sm_80 on gives a block.
static constexpr int kLeastSharedBytes = 99 * kKiB;

/// From Hopper on, chips have clusters and dependent launches.
static constexpr Chip withClusters(Chip chip, int most = kPortableCluster) {
  chip.clusterBlocks = kPortableCluster;
  chip.maxClusterBlocks = most;
  chip.hasDependentLaunch = true;
  return chip;
}

static constexpr Chip getLargest(StringLiteral name, int multiprocessors,
                                 bool hasWarpgroupMma = false) {
  return withClusters({.name = name,
                       .multiprocessors = multiprocessors,
                       .sharedBytes = 227 * kKiB,
                       .hasFastF64 = true,
                       .hasWideF64Mma = true,
                       .hasWarpgroupMma = hasWarpgroupMma},
                      /*most=*/16);
}

// Where cards with one chip differ, the multiprocessors and the f64 rate are
// those of the usual one.
static constexpr Chip kChips[] = {
    {.name = "sm_80",
     .multiprocessors = 108,
     .sharedBytes = 163 * kKiB,
     .hasFastF64 = true},
    {.name = "sm_86", .multiprocessors = 84, .sharedBytes = 99 * kKiB},
    {.name = "sm_87", .multiprocessors = 16, .sharedBytes = 163 * kKiB},
    {.name = "sm_89", .multiprocessors = 128, .sharedBytes = 99 * kKiB},
    getLargest("sm_90", 132),
    getLargest("sm_90a", 132, /*hasWarpgroupMma=*/true),
    getLargest("sm_100", 148),
    withClusters(
        {.name = "sm_103", .multiprocessors = 148, .sharedBytes = 227 * kKiB}),
    withClusters(
        {.name = "sm_110", .multiprocessors = 20, .sharedBytes = 227 * kKiB}),
    withClusters(
        {.name = "sm_120", .multiprocessors = 170, .sharedBytes = 99 * kKiB}),
    withClusters(
        {.name = "sm_121", .multiprocessors = 48, .sharedBytes = 99 * kKiB}),
    {.name = "cpu", .multiprocessors = 1, .sharedBytes = 227 * kKiB},
};

/// 86 for "sm_86". Nothing for "sm_90a", whose code runs on no later chip.
static std::optional<unsigned> getPortableVersion(StringRef name) {
  unsigned version = 0;
  if (!name.consume_front("sm_") || name.getAsInteger(10, version))
    return std::nullopt;
  return version;
}

/// The newest row whose code an unlisted chip runs, with only what any chip
/// has.
static std::optional<Chip> findStandIn(StringRef name) {
  std::optional<Chip> chip;
  for (const Chip &row : kChips) {
    std::optional<unsigned> version = getPortableVersion(row.name);
    // Code for these embedded chips is no use to their neighbours as a cubin.
    bool isEmbedded = row.name == "sm_87" || row.name == "sm_110";
    if (version && version <= getPortableVersion(name) && !isEmbedded)
      chip = row;
  }
  if (chip) {
    chip->sharedBytes = kLeastSharedBytes;
    chip->clusterBlocks = chip->maxClusterBlocks = 1;
    chip->hasFastF64 = false;
  }
  return chip;
}

/// Applies one "key=value". A device may have more than `most` can use.
static LogicalResult applyLimit(StringRef limit, const Chip &most, Chip &chip) {
  auto [key, value] = limit.split('=');
  if (key == "f64") {
    chip.hasFastF64 = value == "fast";
    return success(value == "fast" || value == "slow");
  }
  constexpr int kMostMultiprocessors = 1 << 16;
  int number = 0;
  if (value.getAsInteger(10, number) || number < 1)
    return failure();
  if (key == "sms" && number <= kMostMultiprocessors) {
    chip.multiprocessors = number;
  } else if (key == "cluster") {
    chip.maxClusterBlocks = std::min(number, most.maxClusterBlocks);
    chip.clusterBlocks = llvm::bit_floor<unsigned>(chip.maxClusterBlocks);
  } else if (key == "shared" && number >= kLeastSharedBytes) {
    chip.sharedBytes = std::min(number, most.sharedBytes);
  } else {
    return failure();
  }
  return success();
}

std::optional<Chip> lookUpChip(StringRef text, Location loc) {
  SmallVector<StringRef> parts;
  text.split(parts, ':');
  auto findRow = [](StringRef name) {
    return llvm::find_if(kChips,
                         [&](const Chip &row) { return row.name == name; });
  };
  const Chip *row = findRow(parts.front());
  std::optional<Chip> chip =
      row != std::end(kChips) ? *row : findStandIn(parts.front());
  if (!chip) {
    InFlightDiagnostic error = emitError(loc);
    error << "unknown chip '" << parts.front() << "'; the chips are ";
    llvm::interleaveComma(kChips, error,
                          [&](const Chip &each) { error << each.name; });
    error << ", and any other sm_NN after sm_80";
    return std::nullopt;
  }
  for (StringRef limit : llvm::drop_begin(parts))
    if (failed(applyLimit(limit, *findRow(chip->name), *chip))) {
      emitError(loc) << "the chip '" << text << "' has the bad limit '" << limit
                     << "'; use sms=N, cluster=N, shared=BYTES (at least "
                     << kLeastSharedBytes << ") or f64=fast|slow";
      return std::nullopt;
    }
  return chip;
}

LogicalResult checkKernelsFit(Attribute schedules, const Chip &chip,
                              Location loc) {
  auto check = [&](KernelScheduleInterface kernel) -> WalkResult {
    if (kernel.getClusterBlocks() > chip.maxClusterBlocks)
      return emitError(loc)
             << "schedule needs clusters of " << kernel.getClusterBlocks()
             << " blocks, but " << chip.name << " has at most "
             << chip.maxClusterBlocks;
    if (kernel.usesWarpgroups() && !chip.hasWarpgroupMma)
      return emitError(loc)
             << kernel << " needs wgmma, which " << chip.name << " lacks";
    if (kernel.getSharedBytes() > chip.sharedBytes)
      return emitError(loc)
             << kernel << " needs more than the " << chip.sharedBytes
             << " bytes of shared memory of " << chip.name;
    return WalkResult::advance();
  };
  return failure(schedules.walk(check).wasInterrupted());
}

} // namespace mlir::kx
