//===- QrTable.cpp - The tuned numbers of QR ------------------------------===//
//
// Tuned on Hopper. Another chip skips the rows that it has no room for, and
// runs the others without clusters.
//
// More registers in a thread make a step cheaper in all, as fewer threads
// repeat its scalar work and fewer sums cross lanes. Fewer make it shorter,
// which is what counts while multiprocessors are idle.
//
//===----------------------------------------------------------------------===//

#include "QrTable.h"

namespace mlir::kx {

// Lanes, warps and registers, each as rows and columns; then blocks.
static constexpr TileShape kWholeF32[] = {
    {1, 4, 1, 1, 4, 1},       // 4 x 4, eight to a warp
    {1, 8, 1, 1, 8, 1},       // 8 x 8
    {2, 8, 1, 1, 8, 2},       // 16 x 16
    {4, 8, 1, 1, 8, 4},       // 32 x 32
    {4, 8, 1, 2, 12, 3},      // 48 x 48
    {4, 8, 1, 2, 16, 4},      // 64 x 64
    {16, 2, 16, 1, 16, 4, 8}, // tall, 8 columns
    {8, 4, 16, 1, 16, 4, 8},  // tall, 16 columns
    {4, 8, 16, 1, 16, 4, 8},  // tall, 32 columns
    {8, 4, 1, 6, 12, 4},      // 96 x 96
    {8, 4, 1, 8, 16, 4},      // 128 x 128
    {8, 4, 1, 8, 20, 5},      // 160 x 160
    {8, 4, 1, 12, 24, 4},     // 192 x 192
};

static constexpr BlockedRow kBlockedF32[] = {
    {{4, 8, 8, 1, 16, 4}, {128, 4}, 128},
    {{4, 8, 8, 1, 16, 4, 8}, {128, 4, 8}, 128},
    {{4, 8, 16, 1, 16, 4, 16}, {128, 8, 16}, 128},
    {{4, 8, 16, 1, 16, 4}, {128, 7}, 128},
    {{4, 8, 16, 1, 16, 4}, {}, 128},
    {{8, 4, 16, 1, 16, 4, 16}, {}, 128},
    {{16, 2, 16, 1, 16, 4, 16}, {}, 64},
};

static constexpr TileShape kWholeF64[] = {
    {1, 4, 1, 1, 4, 1},     {1, 8, 1, 1, 8, 1},     {2, 8, 1, 1, 8, 2},
    {4, 8, 1, 1, 8, 4},     {8, 4, 1, 4, 8, 4},     {16, 2, 8, 1, 16, 4, 8},
    {8, 4, 8, 1, 16, 4, 8}, {4, 8, 8, 1, 16, 4, 8}, {8, 4, 1, 6, 12, 4},
    {8, 4, 1, 8, 16, 4},
};

static constexpr BlockedRow kBlockedF64[] = {
    {{4, 8, 8, 1, 16, 4}, {}, 128},
    {{4, 8, 8, 1, 16, 4, 16}, {}, 128},
    {{8, 4, 8, 1, 16, 4, 16}, {}, 128},
    {{16, 2, 8, 1, 16, 4, 16}, {}, 64},
};

const QrTable &getQrTable(Type element) {
  static constexpr QrTable kF32{kWholeF32, kBlockedF32, {8, 4, 1, 8, 16, 4},
                                16,        8,           128};
  static constexpr QrTable kF64{kWholeF64, kBlockedF64, {8, 4, 1, 8, 16, 4},
                                16,        8,           128};
  return element.isF32() ? kF32 : kF64;
}

} // namespace mlir::kx
