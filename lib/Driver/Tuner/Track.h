//===- Track.h - Where candidates run, and their clock ----------*- C++ -*-===//

#ifndef KX_LIB_DRIVER_TUNER_TRACK_H
#define KX_LIB_DRIVER_TUNER_TRACK_H

#include "Kx/Planning/GemmProblem.h"
#include "Kx/Runtime/Runtime.h"
#include "Tuner/Arrays.h"
#include "Tuner/Programs.h"

namespace mlir::kx::tuner {

/// Copies of some operands on a device. After a failure its steps do nothing.
class Track {
public:
  /// Enqueues the op once.
  using Run = std::function<void()>;

  Track(KxDevice device, Operands &operands);
  ~Track();
  Track(const Track &) = delete;
  Track &operator=(const Track &) = delete;

  KxContext &getContext() { return context; }
  bool hasFailed() const { return context.status != KX_SUCCESS; }

  /// `function` takes the operands.
  Run enter(const KxFunction &function);
  /// The operands of `op`, as its `kx.cublaslt` would pass them.
  KxMatmul describe(MatmulOp op, const LibraryForm &form);

  /// Runs on results that are all NaN, and brings them to the host.
  void fetch(const Run &run);
  /// From now on `function`, which overwrites an array of `bytes` bytes, runs
  /// before each timed call.
  void setFlush(const KxFunction &function, int64_t bytes);
  double timeMicroseconds(const Run &run);

private:
  void *allocate(int64_t bytes);
  void growWorkspace(int64_t bytes);

  KxContext context{};
  Operands &operands;
  std::vector<KxBuffer> inputs, outputs;
  std::vector<void *> allocations;
  KxTimer *timer = nullptr;
  Run flush;
};

} // namespace mlir::kx::tuner

#endif // KX_LIB_DRIVER_TUNER_TRACK_H
