//===- TensorCores.cpp - ldmatrix, mma.sync and wgmma ---------------------===//
//
// A fragment is made of tiles of 8 rows and 4 registers: lane 4 r + c holds
// register c of row r. A register holds two 16-bit elements, or one wider one.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include <cmath>
#include <cstring>
#include <optional>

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
  if (format == KX_EMU_E4M3 || format == KX_EMU_E5M2)
    return kxEmuWiden(format, read<uint8_t>(array, index));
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

/// An operand of wgmma in shared memory: 32 bytes of depth for each row of A or
/// column of B.
struct SharedOperand {
  static constexpr uint64_t kRowBytes = 128, kBlock = 64;

  uint64_t address;
  KxEmuFormat format;
  bool transposed;

  uint64_t getBytes() const {
    return format == KX_EMU_TF32                           ? 4
           : format == KX_EMU_F16 || format == KX_EMU_BF16 ? 2
                                                           : 1;
  }

  /// Faults unless `count` rows or columns lie in shared memory.
  void check(uint32_t count, const char *site) const {
    uint64_t rows = transposed ? (count - 1) / kBlock * kBlock + 16 : count;
    findShared(address - address % kRowBytes, rows * kRowBytes, 8 * kRowBytes,
               "wgmma", site);
  }

  void read(const Warp &warp, uint64_t outer, double *elements) const {
    const std::byte *shared = warp.lanes[0].block->shared.data();
    for (uint64_t p = 0; p < 32 / getBytes(); ++p) {
      uint64_t at =
          address + (transposed ? (outer / kBlock * kBlock + p) * kRowBytes +
                                      outer % kBlock * 2
                                : outer * kRowBytes + p * getBytes());
      at ^= at / kRowBytes % 8 * 16;
      elements[p] = readElement(format, shared + (at - KX_EMU_SHARED_BASE), 0);
    }
  }
};

struct WarpgroupMma {
  unsigned n;
  /// Without A, that follows the sums in the registers.
  std::optional<SharedOperand> a;
  SharedOperand b;
  std::byte *registers;
};

/// A warp's 16 rows depend on no other warp's registers, so it runs alone.
void multiplyFromShared(Warp &warp, uint32_t lanes) {
  checkWholeWarp(warp, lanes);
  const auto &[n, lhs, rhs, unused] = operandsOf<WarpgroupMma>(warp, 0);
  auto getRegisters = [&](unsigned lane) {
    return operandsOf<WarpgroupMma>(warp, lane).registers;
  };

  double a[16][32], b[8][32];
  for (unsigned row = 0; lhs && row < 16; ++row)
    lhs->read(warp, warp.lanes[0].id / kWarpSize % 4 * 16 + row, a[row]);
  for (unsigned lane = 0; !lhs && lane < kWarpSize; ++lane)
    for (unsigned i = 0; i < 8; ++i)
      a[i / 2 % 2 * 8 + lane / 4][i / 4 * 8 + lane % 4 * 2 + i % 2] =
          readElement(rhs.format, getRegisters(lane) + n / 2 * sizeof(float),
                      i);

  for (unsigned first = 0; first < n; first += 8) {
    for (unsigned column = 0; column < 8; ++column)
      rhs.read(warp, first + column, b[column]);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned i = 0; i < 4; ++i)
        accumulate(getRegisters(lane), first / 2 + i, a[i / 2 * 8 + lane / 4],
                   b[lane % 4 * 2 + i % 2], 32 / rhs.getBytes());
  }
}

constexpr Collective kWarpgroupMma{"wgmma", multiplyFromShared};
constexpr Collective kLoadMatrix{"ldmatrix", loadMatrix};
constexpr Collective kMma{"mma.sync", multiply};

void joinWarpgroup(WarpgroupMma operands, const void *instruction,
                   const char *site) {
  if (current->block->threads.size() % (size_t{4} * kWarpSize))
    fault(*current, site, "wgmma needs whole groups of four warps");
  if (operands.a)
    operands.a->check(64, site);
  operands.b.check(operands.n, site);
  current->instruction = instruction;
  join(kWarpgroupMma, kAllLanes, &operands, site);
}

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

void kxEmuWarpgroupMma(uint32_t n, uint64_t address, KxEmuFormat format,
                       uint32_t transposed, void *registers, const char *site) {
  joinWarpgroup({n,
                 std::nullopt,
                 {address, format, transposed != 0},
                 static_cast<std::byte *>(registers)},
                __builtin_return_address(0), site);
}

void kxEmuWarpgroupMmaShared(uint32_t n, uint64_t a, KxEmuFormat aFormat,
                             uint64_t b, KxEmuFormat bFormat,
                             uint32_t transposes, void *sums,
                             const char *site) {
  joinWarpgroup({n,
                 SharedOperand{a, aFormat, (transposes & 1) != 0},
                 {b, bFormat, (transposes & 2) != 0},
                 static_cast<std::byte *>(sums)},
                __builtin_return_address(0), site);
}
