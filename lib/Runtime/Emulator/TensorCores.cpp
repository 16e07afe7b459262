//===- TensorCores.cpp - ldmatrix, mma.sync and wgmma ---------------------===//
//
// A fragment is made of tiles of 8 rows and 4 registers: lane 4 r + c holds
// register c of row r. A register holds two 16-bit elements, or one wider one.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include <cmath>
#include <cstring>

namespace kx::runtime::emulator {
namespace {

template <typename T>
T read(const std::byte *array, unsigned index) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void write(std::byte *array, unsigned index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

template <typename Operands>
Operands &operandsOf(Warp &warp, unsigned lane) {
  return *static_cast<Operands *>(warp.lanes[lane].operands);
}

void checkWholeWarp(const Warp &warp, uint32_t lanes) {
  const Thread &first = warp.lanes[std::countr_zero(lanes)];
  if (lanes != kAllLanes)
    fault(first, first.site, "%s needs all 32 lanes, but has only %#x",
          first.collective->name, lanes);
  checkConverged(warp, lanes, first.collective->name);
}

struct LoadMatrix {
  const std::byte *row;
  unsigned count;
  bool transposed;
  std::byte *registers;
};

/// Lane 8 t + r gives the address of row r of tile t.
void loadMatrix(Warp &warp, uint32_t lanes) {
  checkWholeWarp(warp, lanes);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto &own = operandsOf<LoadMatrix>(warp, lane);
    for (unsigned i = 0; i < 2 * own.count; ++i) {
      unsigned row = lane / 4, column = lane % 4 * 2 + i % 2;
      if (own.transposed)
        std::swap(row, column);
      const auto &source = operandsOf<LoadMatrix>(warp, i / 2 * 8 + row);
      write(own.registers, i, read<uint16_t>(source.row, column));
    }
  }
}

struct Mma {
  KxEmuFormat format;
  unsigned m, k;
  std::byte *registers;
};

double readElement(KxEmuFormat format, const std::byte *array, unsigned index) {
  if (format == KX_EMU_F64)
    return read<double>(array, index);
  if (format == KX_EMU_TF32)
    return std::bit_cast<float>(read<uint32_t>(array, index) & ~0x1FFFu);
  return kxEmuWiden(format, read<uint16_t>(array, index));
}

float roundTowardZero(double value) {
  auto nearest = static_cast<float>(value);
  bool grew = std::isfinite(nearest) && std::abs(nearest) > std::abs(value);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - grew);
}

/// Adds a dot product to the f32 sum `index` of `sums`.
void accumulate(std::byte *sums, unsigned index, const double *row,
                const double *column, unsigned k) {
  // The products are exact in f64, and the sum has 29 bits to spare.
  double sum = read<float>(sums, index);
  for (unsigned p = 0; p < k; ++p)
    sum += row[p] * column[p];
  write(sums, index, roundTowardZero(sum));
}

/// The tiles of A go down and then across. B is held transposed. C is as A
/// would be with 16-bit elements.
void multiply(Warp &warp, uint32_t lanes) {
  checkWholeWarp(warp, lanes);
  auto [format, m, k, unused] = operandsOf<Mma>(warp, 0);
  bool wide = format == KX_EMU_F64;
  unsigned packed = format == KX_EMU_F16 || format == KX_EMU_BF16 ? 2 : 1;
  unsigned tilesDown = m / 8, sizeA = m * k / kWarpSize, sizeC = m / 4;

  double a[16][16], b[8][16];
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::byte *factors =
        operandsOf<Mma>(warp, lane).registers + sizeC * (wide ? 8 : 4);
    unsigned index = 0, indexB = sizeA;
    for (unsigned p = lane % 4 * packed; p < k; p += 4 * packed) {
      for (unsigned tile = 0; tile < tilesDown; ++tile)
        for (unsigned e = 0; e < packed; ++e)
          a[8 * tile + lane / 4][p + e] = readElement(format, factors, index++);
      for (unsigned e = 0; e < packed; ++e)
        b[lane / 4][p + e] = readElement(format, factors, indexB++);
    }
  }

  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    std::byte *c = operandsOf<Mma>(warp, lane).registers;
    for (unsigned i = 0; i < sizeC; ++i) {
      const double *row = a[i / 2 * 8 + lane / 4];
      const double *column = b[lane % 4 * 2 + i % 2];
      if (wide) {
        double sum = read<double>(c, i);
        for (unsigned p = 0; p < k; ++p)
          sum = std::fma(row[p], column[p], sum);
        write(c, i, sum);
      } else {
        accumulate(c, i, row, column, k);
      }
    }
  }
}

struct WarpgroupMma {
  unsigned n;
  uint64_t address;
  bool transposed;
  std::byte *registers;
};

/// A warp's 16 rows depend on no other warp's registers, so it runs alone.
void multiplyFromShared(Warp &warp, uint32_t lanes) {
  checkWholeWarp(warp, lanes);
  constexpr unsigned kDepth = 16, kRowBytes = 128;
  auto [n, address, transposed, unused] = operandsOf<WarpgroupMma>(warp, 0);
  const std::byte *shared = warp.lanes[0].block->shared.data();

  double a[16][kDepth], b[64][kDepth];
  for (unsigned column = 0; column < n; ++column)
    for (unsigned p = 0; p < kDepth; ++p) {
      uint64_t at = address + (transposed ? p * kRowBytes + 2 * column
                                          : column * kRowBytes + 2 * p);
      at ^= at / kRowBytes % 8 * 16;
      b[column][p] =
          readElement(KX_EMU_F16, shared + (at - KX_EMU_SHARED_BASE), 0);
    }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::byte *factors =
        operandsOf<WarpgroupMma>(warp, lane).registers + n / 2 * sizeof(float);
    for (unsigned i = 0; i < 8; ++i)
      a[i / 2 % 2 * 8 + lane / 4][i / 4 * 8 + lane % 4 * 2 + i % 2] =
          readElement(KX_EMU_F16, factors, i);
  }

  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    for (unsigned i = 0; i < n / 2; ++i)
      accumulate(operandsOf<WarpgroupMma>(warp, lane).registers, i,
                 a[i / 2 % 2 * 8 + lane / 4],
                 b[i / 4 * 8 + lane % 4 * 2 + i % 2], kDepth);
}

constexpr Collective kWarpgroupMma{"wgmma", multiplyFromShared};
constexpr Collective kLoadMatrix{"ldmatrix", loadMatrix};
constexpr Collective kMma{"mma.sync", multiply};

} // namespace
} // namespace kx::runtime::emulator

using namespace kx::runtime::emulator;

void kxEmuLoadMatrix(uint64_t address, uint32_t count, uint32_t transposed,
                     void *registers, const char *site) {
  LoadMatrix operands{nullptr, count, transposed != 0,
                      static_cast<std::byte *>(registers)};
  if (current->lane < 8 * count)
    operands.row = findShared(address, 16, 16, "ldmatrix", site).data();
  current->instruction = __builtin_return_address(0);
  join(kLoadMatrix, kAllLanes, &operands, site);
}

void kxEmuMma(KxEmuFormat format, uint32_t m, uint32_t k, void *registers,
              const char *site) {
  Mma operands{format, m, k, static_cast<std::byte *>(registers)};
  current->instruction = __builtin_return_address(0);
  join(kMma, kAllLanes, &operands, site);
}

void kxEmuWarpgroupMma(uint32_t n, uint64_t address, uint32_t transposed,
                       void *registers, const char *site) {
  if (current->block->threads.size() % (size_t{4} * kWarpSize))
    fault(*current, site, "wgmma needs whole groups of four warps");
  findShared(address - address % 128, (transposed ? 16 : n) * 128, 1024,
             "wgmma", site);
  WarpgroupMma operands{n, address, transposed != 0,
                        static_cast<std::byte *>(registers)};
  current->instruction = __builtin_return_address(0);
  join(kWarpgroupMma, kAllLanes, &operands, site);
}
