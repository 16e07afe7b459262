//===- Plan.h - cuBLASLt's ways to run one shape of product -----*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_PLAN_H
#define KX_LIB_RUNTIME_CUDA_PLAN_H

#include "Cuda/Loader.h"
#include "Gemm.h"

#include <atomic>
#include <memory>
#include <vector>

namespace kx::runtime {

/// Fails with "cuBLASLt cannot ACTION" unless `status` is a success.
KxStatus check(KxContext &context, lt::Status status, const char *action);

/// The descriptors of a shape and the heuristic's candidates for it. Threads
/// share a plan, and only `tuned` changes once it is made.
class Plan {
public:
  /// Null on failure. A plan may have no candidate.
  static std::shared_ptr<Plan> create(KxContext &context, lt::Handle handle,
                                      const GemmShape &shape);

  int getCandidateCount() const { return static_cast<int>(candidates.size()); }

  /// Enqueues a product of the plan's shape.
  lt::Status run(const Gemm &gemm, int candidate, void *stream) const;

  static constexpr int untuned = -1;
  /// The candidate that was timed to be the fastest.
  std::atomic<int> tuned = untuned;

private:
  using Descriptor = std::unique_ptr<void, lt::Status (*)(void *)>;

  static Descriptor describeOperation(KxContext &context,
                                      const GemmShape &shape);
  static Descriptor describeLayout(KxContext &context, const GemmLayout &layout,
                                   int64_t batch);
  static Descriptor describePreference(KxContext &context,
                                       const GemmShape &shape);
  Plan(KxContext &context, lt::Handle handle, const GemmShape &shape);

  lt::Handle handle;
  Descriptor operation, a, b, c, d;
  std::vector<lt::Algorithm> candidates;
};

/// Times the candidates on `gemm`'s inputs and a spare output, and sets
/// `plan.tuned`. Leaves it if the stream is being captured, or if there is no
/// memory to spare.
KxStatus tune(KxContext &context, Plan &plan, const Gemm &gemm);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_PLAN_H
