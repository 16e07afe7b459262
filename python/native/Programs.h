//===- Programs.h - The programs that this process has loaded ---*- C++ -*-===//
//
// Nothing here touches Python, so XLA's threads use it too.
//
//===----------------------------------------------------------------------===//

#ifndef KX_PYTHON_NATIVE_PROGRAMS_H
#define KX_PYTHON_NATIVE_PROGRAMS_H

#include "Kx/Driver/Driver.h"

#include <stdexcept>
#include <string_view>

namespace kx::python {

/// In the place of a GPU's ordinal.
inline constexpr int kCpu = -1;

struct Failure : std::runtime_error {
  Failure(KxStatus status, const std::string &message)
      : runtime_error(message), status(status) {}

  KxStatus status;
};

/// A context, with its GPU as the thread's for as long as it lives.
class Session {
public:
  explicit Session(int gpu);
  ~Session();
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;

  /// Throws the context's message, unless `status` is a success.
  void check(KxStatus status) const;

  KxContext context;

private:
  void *previous = nullptr;
};

/// Compiles `source` for the GPU's chip, or reads it from the disk cache, once
/// for all threads. A program is never unloaded, since a CUDA graph may hold
/// its kernels.
const KxProgram &findProgram(std::string_view source, int gpu);

struct Statistics {
  int64_t compiled = 0, loaded = 0;
};

Statistics getStatistics();

} // namespace kx::python

#endif // KX_PYTHON_NATIVE_PROGRAMS_H
