//===- Chip.cpp - The chip table ------------------------------------------===//

#include "Kx/Planning/Chip.h"

namespace mlir::kx {

static constexpr int kKiB = 1024;

// Name, multiprocessors, shared memory, cluster, dependent launch, fast f64,
// wide f64 mma, wgmma.
static constexpr Chip kChips[] = {
    {"sm_80", 108, 163 * kKiB, 1, false, true},
    {"sm_86", 84, 99 * kKiB, 1, false, false},
    {"sm_87", 16, 163 * kKiB, 1, false, false},
    {"sm_89", 128, 99 * kKiB, 1, false, false},
    {"sm_90", 132, 227 * kKiB, 16, true, true, true},
    {"sm_90a", 132, 227 * kKiB, 16, true, true, true, true},
    {"sm_100", 148, 227 * kKiB, 1, false, true},
    {"sm_103", 148, 227 * kKiB, 1, false, false},
    {"sm_110", 20, 227 * kKiB, 1, false, false},
    {"sm_120", 170, 99 * kKiB, 1, false, false},
    {"sm_121", 48, 99 * kKiB, 1, false, false},
    {"cpu", 1, 227 * kKiB, 1, false, false},
};

const Chip *lookUpChip(StringRef name, Location loc) {
  for (const Chip &chip : kChips)
    if (chip.name == name)
      return &chip;
  InFlightDiagnostic error = emitError(loc);
  error << "unknown chip '" << name << "'; the chips are ";
  llvm::interleaveComma(kChips, error,
                        [&](const Chip &chip) { error << chip.name; });
  return nullptr;
}

} // namespace mlir::kx
