//===- Array.cpp - A packed row-major array in host memory ----------------===//

#include "Array.h"
#include "Errors.h"

#include "Kx/Runtime/Runtime.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>
#include <fstream>
#include <random>
#include <unistd.h>

using namespace llvm;

namespace kx {

static const fltSemantics &getSemantics(KxType type) {
  static const fltSemantics *const kSemantics[] = {
#define KX_ELEMENT(type, name, arrayName, bytes, digits, bias, computed, part, \
                   build, format)                                              \
  &APFloat::format(),
#include "Kx/Runtime/Elements.def"
  };
  return *kSemantics[type];
}

std::optional<KxType> parseType(StringRef name) {
  for (const KxElement &element : kElements)
    if (element.isFloat() && element.name == name)
      return element.type;
  return std::nullopt;
}

std::string formatType(ArrayRef<int64_t> shape, KxType type) {
  std::string text;
  for (int64_t size : shape)
    text += std::to_string(size) + "x";
  return text + getTypeName(type).str();
}

std::optional<int64_t> getPackedBytes(ArrayRef<int64_t> shape,
                                      int64_t elementBytes) {
  // The strides of an empty array must not overflow either.
  int64_t bytes = elementBytes;
  for (int64_t size : shape)
    if (MulOverflow(bytes, std::max<int64_t>(size, 1), bytes))
      return std::nullopt;
  return is_contained(shape, 0) ? 0 : bytes;
}

int64_t getMemoryBytes() {
  static const int64_t bytes = [] {
    int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    // A container's limit, or the word "max".
    int64_t limit = 0;
    std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
    return limit > 0 ? std::min(limit, physical) : physical;
  }();
  return bytes;
}

Expected<Array> Array::zeros(ArrayRef<int64_t> shape, KxType type) {
  if (shape.size() > KX_MAX_RANK)
    return failure("the array has {0} dimensions, and the limit is {1}",
                   shape.size(), KX_MAX_RANK);
  std::optional<int64_t> bytes = getPackedBytes(shape, getElementBytes(type));
  if (!bytes || *bytes > getMemoryBytes())
    return failure("{0} does not fit this machine's {1} MiB of memory",
                   formatType(shape, type), getMemoryBytes() >> 20);
  Array array;
  array.type = type;
  array.shape.assign(shape);
  array.size = *bytes / getElementBytes(type);
  array.data.reset(std::calloc(std::max<int64_t>(*bytes, 1), 1));
  if (!array.data)
    return failure("out of memory for the {0} bytes of {1}", *bytes,
                   array.describe());
  return array;
}

Expected<Array> Array::random(ArrayRef<int64_t> shape, KxType type,
                              uint64_t seed) {
  Expected<Array> array = zeros(shape, type);
  if (!array)
    return array;
  std::mt19937_64 generator(seed);
  std::normal_distribution<double> normal;
  for (int64_t index = 0; index < array->size * countParts(type); ++index)
    array->setPart(index, normal(generator));
  return array;
}

Complex Array::get(int64_t index) const {
  if (!isComplex(type))
    return getPart(index);
  return {getPart(2 * index), getPart(2 * index + 1)};
}

void Array::set(int64_t index, Complex value) {
  if (!isComplex(type))
    return setPart(index, value.real());
  setPart(2 * index, value.real());
  setPart(2 * index + 1, value.imag());
}

double Array::getPart(int64_t index) const {
  if (getPartType(type) == KX_F64)
    return static_cast<const double *>(getData())[index];
  if (getPartType(type) == KX_F32)
    return static_cast<const float *>(getData())[index];
  if (isInteger(type))
    return static_cast<double>(getInteger(index));
  APInt bits = getElementBytes(type) == 2
                   ? APInt(16, static_cast<const uint16_t *>(getData())[index])
                   : APInt(8, static_cast<const uint8_t *>(getData())[index]);
  return APFloat(getSemantics(type), bits).convertToDouble();
}

void Array::setPart(int64_t index, double value) {
  if (getPartType(type) == KX_F64) {
    static_cast<double *>(getData())[index] = value;
  } else if (getPartType(type) == KX_F32) {
    static_cast<float *>(getData())[index] = static_cast<float>(value);
  } else {
    APFloat rounded(value);
    bool inexact = false;
    rounded.convert(getSemantics(type), APFloat::rmNearestTiesToEven, &inexact);
    uint64_t bits = rounded.bitcastToAPInt().getZExtValue();
    if (getElementBytes(type) == 2)
      static_cast<uint16_t *>(getData())[index] = bits;
    else
      static_cast<uint8_t *>(getData())[index] = bits;
  }
}

int64_t Array::getInteger(int64_t index) const {
  int64_t bytes = getElementBytes(type);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(getData()) + index * bytes,
              bytes);
  return type == KX_I1 ? bits != 0 : SignExtend64(bits, 8 * bytes);
}

void Array::setInteger(int64_t index, int64_t value) {
  int64_t bytes = getElementBytes(type);
  std::memcpy(static_cast<char *>(getData()) + index * bytes, &value, bytes);
}

bool Array::isFinite(int64_t first, int64_t count, int64_t step) const {
  if (!isComplex(type))
    return hasFiniteParts(first, count, step);
  return hasFiniteParts(2 * first, count, 2 * step) &&
         hasFiniteParts(2 * first + 1, count, 2 * step);
}

/// Every result is scanned, so this reads the bits: `get` is slow for 16 of
/// them.
bool Array::hasFiniteParts(int64_t first, int64_t count, int64_t step) const {
  // An infinity or a NaN has all the bits of `mask`.
  auto noneHas = [&]<typename Bits>(Bits mask) {
    for (int64_t i = 0; i < count; ++i) {
      Bits bits = 0;
      std::memcpy(&bits,
                  static_cast<const Bits *>(getData()) + first + i * step,
                  sizeof(bits));
      if ((bits & mask) == mask)
        return false;
    }
    return true;
  };
  switch (getPartType(type)) {
  case KX_F8E4M3:
    return noneHas(uint8_t{0x7F});
  case KX_F8E5M2:
    return noneHas(uint8_t{0x7C});
  case KX_F16:
    return noneHas(uint16_t{0x7C00});
  case KX_BF16:
    return noneHas(uint16_t{0x7F80});
  case KX_F32:
    return noneHas(uint32_t{0xFF} << 23);
  case KX_F64:
    return noneHas(uint64_t{0x7FF} << 52);
  default:
    return true;
  }
}

} // namespace kx
