//===- Plan.h - cuBLASLt's ways to run one shape of product -----*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_PLAN_H
#define KX_LIB_RUNTIME_CUDA_PLAN_H

#include "Cuda/Loader.h"
#include "Gemm.h"

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace kx::runtime {

/// Fails with "cuBLASLt cannot ACTION" unless `status` is a success.
KxStatus check(KxContext &context, lt::Status status, const char *action);

/// The descriptors of a shape and the heuristic's candidates for it. Once
/// threads share a plan, only `tuned` changes.
class Plan {
public:
  /// Null on failure. A plan may have no candidate.
  static std::shared_ptr<Plan> create(KxContext &context, lt::Handle handle,
                                      const Gemm &gemm);

  const std::vector<lt::Algorithm> &getCandidates() const { return candidates; }

  /// Whether an algorithm from elsewhere can run the plan's shape.
  bool accepts(const lt::Algorithm &algorithm) const;

  /// Enqueues a product of the plan's shape, unless the context fails.
  lt::Status run(KxContext &context, const Gemm &gemm,
                 const lt::Algorithm &algorithm) const;

  /// What runs without `autotune`: a pin, a database's entry, or the first
  /// candidate. Nothing if there is none of these.
  std::optional<lt::Algorithm> preferred;
  bool isPinned = false;

  /// What runs with it. It is set once, before `isTuned`.
  lt::Algorithm tuned{};
  std::atomic<bool> isTuned = false;

private:
  using Descriptor = std::unique_ptr<void, lt::Status (*)(void *)>;

  static Descriptor describeOperation(KxContext &context, const Gemm &gemm);
  static Descriptor describeLayout(KxContext &context, const GemmLayout &layout,
                                   int64_t batch);
  static Descriptor describePreference(KxContext &context,
                                       const GemmShape &shape);
  Plan(KxContext &context, lt::Handle handle, const Gemm &gemm);

  lt::Handle handle;
  GemmShape shape;
  Descriptor operation, a, b, c, d;
  std::vector<lt::Algorithm> candidates;
};

/// Times the candidates on `gemm`'s inputs and a spare output, and sets
/// `plan.tuned`. Leaves it if the stream is being captured, or if there is no
/// memory to spare.
KxStatus tune(KxContext &context, Plan &plan, const Gemm &gemm);

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_PLAN_H
