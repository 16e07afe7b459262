//===- Call.h - A program with the arrays of one call -----------*- C++ -*-===//

#ifndef KX_PYTHON_NATIVE_CALL_H
#define KX_PYTHON_NATIVE_CALL_H

#include "Programs.h"
#include "Session.h"

#include <span>

namespace kx::python {

/// Memory that a framework owns.
struct View {
  void *data;
  int64_t elementBytes;
  std::span<const int64_t> sizes;
  /// In elements. Null for a packed row-major array.
  const int64_t *strides = nullptr;

  /// Whether the two ranges of addresses meet.
  bool overlaps(const View &other) const;
  /// The last two sizes, and 1 for each that it lacks.
  KxMatrixSizes getMatrixSizes() const;
};

/// Operands are added in order: the inputs, and then the outputs. An array is
/// fitted to its parameter's rank by adding or merging leading dimensions, so
/// one program serves a batch of any rank.
class Call {
public:
  Call(std::shared_ptr<Program> given, int gpu);
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  void add(const View &array);
  /// A complex number is added as its two parts.
  void add(double scalar);

  /// The bytes of workspace that `launch` needs.
  int64_t measure() const;
  /// On the CPU it brings its own `workspace`. `isFutile` is that of kxReplay.
  void launch(void *stream, void *workspace, int64_t workspaceBytes,
              int32_t &isFutile);

private:
  static constexpr int kMaxOperands = 12;

  const KxArrayType &getNextType() const;
  void requireAllOperands() const;

  std::shared_ptr<Program> program;
  const KxFunction &function;
  int gpu, count = 0, parts = 0;
  KxBuffer buffers[kMaxOperands];
  union {
    float f32[2];
    double f64[2];
  } scalars[kMaxOperands];
};

} // namespace kx::python

#endif // KX_PYTHON_NATIVE_CALL_H
