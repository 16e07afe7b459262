//===- Array.h - A packed row-major array in host memory --------*- C++ -*-===//

#ifndef KX_TOOLS_KX_ARRAY_H
#define KX_TOOLS_KX_ARRAY_H

#include "Kx/Runtime/Elements.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <complex>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

namespace kx {

using Complex = std::complex<double>;
using Shape = llvm::SmallVector<int64_t, KX_MAX_RANK>;
/// Some matrices of a batch, by their numbers from 0.
using Members = llvm::ArrayRef<int64_t>;

/// Only the names of floats, real or complex, are parsed.
inline llvm::StringRef getTypeName(KxType type) { return kElements[type].name; }
std::optional<KxType> parseType(llvm::StringRef name);
inline bool isInteger(KxType type) { return !kElements[type].isFloat(); }
inline bool isComplex(KxType type) { return kElements[type].isComplex(); }
inline KxType getPartType(KxType type) { return kElements[type].part; }
constexpr int64_t countParts(KxType type) {
  return kElements[type].part == type ? 1 : 2;
}
inline int64_t getElementBytes(KxType type) { return kElements[type].bytes; }
inline double getEpsilon(KxType type) { return kElements[type].getEpsilon(); }
inline double getSmallestNormal(KxType type) {
  return kElements[type].getSmallestNormal();
}

/// Such as "4x3xf32".
std::string formatType(llvm::ArrayRef<int64_t> shape, KxType type);

/// Nothing if the size overflows.
std::optional<int64_t> getPackedBytes(llvm::ArrayRef<int64_t> shape,
                                      int64_t elementBytes);

/// The machine's physical memory.
int64_t getMemoryBytes();

class Array {
public:
  /// Refuses, before allocating, what the machine's memory cannot hold.
  static llvm::Expected<Array> zeros(llvm::ArrayRef<int64_t> shape,
                                     KxType type);
  /// Standard normal entries.
  static llvm::Expected<Array> random(llvm::ArrayRef<int64_t> shape,
                                      KxType type, uint64_t seed);

  /// The number of entries must stay the same.
  void reshape(Shape newShape) { shape = std::move(newShape); }

  KxType getType() const { return type; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  int64_t getRank() const { return std::ssize(shape); }
  int64_t getSize() const { return size; }
  int64_t getBytes() const { return size * getElementBytes(type); }
  void *getData() const { return data.get(); }
  std::string describe() const { return formatType(shape, type); }

  /// The array as a batch of matrices. Its rank is at least 2.
  llvm::ArrayRef<int64_t> getBatchShape() const {
    return getShape().drop_back(2);
  }
  int64_t getRows() const { return shape[shape.size() - 2]; }
  int64_t getColumns() const { return shape.back(); }
  /// The index of an entry. An array of rank 2 is shared by all members.
  int64_t locate(int64_t member, int64_t row, int64_t column) const {
    return ((getRank() == 2 ? 0 : member) * getRows() + row) * getColumns() +
           column;
  }
  bool hasFiniteMatrix(int64_t member) const {
    return isFinite(locate(member, 0, 0), getRows() * getColumns());
  }
  bool hasFiniteColumn(int64_t member, int64_t column) const {
    return isFinite(locate(member, 0, column), getRows(), getColumns());
  }

  Complex get(int64_t index) const;
  /// For an array of floats. A real one takes only the real part.
  void set(int64_t index, Complex value);
  /// For an array of integers. An i1 is 0 or 1, and the others have a sign.
  int64_t getInteger(int64_t index) const;
  void setInteger(int64_t index, int64_t value);
  /// Whether all of `count` entries are, `step` apart from index `first` on.
  bool isFinite(int64_t first, int64_t count, int64_t step = 1) const;

private:
  struct Free {
    void operator()(void *pointer) const { std::free(pointer); }
  };

  Array() = default;

  /// These count the two parts of a complex entry as two entries.
  double getPart(int64_t index) const;
  void setPart(int64_t index, double value);
  bool hasFiniteParts(int64_t first, int64_t count, int64_t step) const;

  KxType type = KX_F64;
  Shape shape;
  int64_t size = 0;
  std::unique_ptr<void, Free> data;
};

} // namespace kx

#endif // KX_TOOLS_KX_ARRAY_H
