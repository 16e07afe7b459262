//===- Arrays.h - An op's operands on the host ------------------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_TUNER_ARRAYS_H
#define KX_LIB_DRIVER_TUNER_ARRAYS_H

#include "Kx/Runtime/Abi.h"

#include "mlir/IR/Operation.h"

namespace mlir::kx::tuner {

/// A packed array of rank 2 or 3.
class Array {
public:
  /// With every bit set, which is a NaN in each type.
  explicit Array(ShapedType type);

  ShapedType getType() const { return type; }
  MutableArrayRef<char> getBytes() { return bytes; }
  /// Describes the array, or its copy at `data`.
  KxBuffer describe(void *data) const;
  KxBuffer describe() { return describe(bytes.data()); }

  /// Standard normal entries.
  void randomize(uint64_t seed);
  std::complex<double> operator[](int64_t index) const;
  bool isFinite() const;

private:
  ShapedType type;
  /// Of a real entry, or of each part of a complex one.
  int64_t partBytes;
  SmallVector<char, 0> bytes;
  /// For elements of up to 16 bits, the value of each pattern.
  std::vector<float> values;
};

/// A `kx.matmul`'s inputs and extras or a `kx.qr`'s A, and room for the
/// results.
/// A value that is several inputs has the same entries in each.
struct Operands {
  explicit Operands(Operation *op);
  static bool fitMemory(Operation *op);

  std::vector<Array> inputs, outputs;
};

} // namespace mlir::kx::tuner

#endif // KX_LIB_DRIVER_TUNER_ARRAYS_H
