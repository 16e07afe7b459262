//===- Matmul.cpp - Running a product through cuBLASLt --------------------===//

#include "Cuda/Capture.h"
#include "Cuda/CudaBackend.h"
#include "Cuda/PlanCache.h"
#include "Cuda/Recorder.h"
#include "Cuda/Scratch.h"
#include "Cuda/Stored.h"
#include "Cuda/StreamContext.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

using namespace kx::runtime;

/// cuBLASLt's kernels put the batch in the grid's z, which stops here.
constexpr int64_t maxBatch = 65535;

/// The device's one handle. Null on failure.
static lt::Handle findHandle(KxContext &context, cu::Device device) {
  static constinit std::mutex mutex;
  static auto &handles = *new std::map<cu::Device, lt::Handle>;
  std::lock_guard lock(mutex);
  if (auto found = handles.find(device); found != handles.end())
    return found->second;
  lt::Handle handle = nullptr;
  if (check(context, cublasLt().create(&handle), "start"))
    return nullptr;
  return handles[device] = handle;
}

namespace {

/// A product's plan and the algorithm to run. False if there is none.
struct Choice {
  std::shared_ptr<Plan> plan;
  lt::Algorithm algorithm;

  explicit operator bool() const { return plan != nullptr; }
};

/// One call's use of the library. Each step either succeeds, fails in the
/// context, or sets `declined`.
class Dispatch {
public:
  Dispatch(KxContext &context, const Gemm &gemm, const char *&declined)
      : context(context), gemm(gemm), declined(declined) {}

  bool open() {
    if (findStreamContext(context, where))
      return false;
    if (!cublasLt().error.empty()) {
      declined = cublasLt().error.c_str();
      return false;
    }
    if (where.smCount < where.cardSmCount)
      gemm.smCount = where.smCount;
    scope.emplace(context, where.id);
    return !context.status && !loan.take(context, gemm);
  }

  /// The choice for the first slice of the batch.
  Choice chooseFirst() { return choose(sliceAt(0)); }

  /// Enqueues the product in slices. The last slice is planned before the first
  /// runs, so that nothing is written if the library declines.
  void run(const Choice &first) {
    int64_t lastStart = (gemm.batch - 1) / maxBatch * maxBatch;
    Choice last = lastStart == 0 ? first : choose(sliceAt(lastStart));
    if (!last)
      return;
    for (int64_t start = 0; start <= lastStart; start += maxBatch) {
      const Choice &choice = start == lastStart ? last : first;
      lt::Status status =
          choice.plan->run(context, sliceAt(start), choice.algorithm);
      if (status == lt::Status::NotSupported && start == 0) {
        declined = "it rejects its own candidate";
        return;
      }
      if (check(context, status, "run a product") || context.status)
        return;
    }
  }

  Gemm sliceAt(int64_t start) const {
    return gemm.slice(start, std::min(gemm.batch - start, maxBatch));
  }

private:
  std::shared_ptr<Plan> findPlan(const Gemm &slice) {
    PlanCache::Key key{where.device, slice};
    if (slice.algorithm) {
      std::memcpy(&key.pin, slice.algorithm, sizeof key.pin);
      key.platform = std::hash<std::string_view>()(slice.platform);
    }
    if (std::shared_ptr<Plan> plan = PlanCache::get().find(key))
      return plan;
    RelaxedCapture relaxed;
    lt::Handle handle = findHandle(context, where.device);
    if (!handle)
      return nullptr;
    std::shared_ptr<Plan> plan = Plan::create(context, handle, slice);
    if (!plan || preferStored(context, slice, *plan))
      return nullptr;
    return PlanCache::get().insert(key, plan);
  }

  /// One tuning runs at a time, as two would disturb each other's times. Where
  /// sizes vary, the first plan of a bucket is tuned for all.
  void tuneOnce(const std::shared_ptr<Plan> &plan, const Gemm &slice) {
    static constinit std::mutex mutex;
    std::lock_guard lock(mutex);
    if (plan->isTuned)
      return;
    PlanCache &cache = PlanCache::get();
    PlanCache::Key bucket{where.device, slice.getBucket()};
    if (std::shared_ptr<Plan> similar =
            slice.isDynamic ? cache.find(bucket) : nullptr) {
      plan->tuned =
          plan->accepts(similar->tuned) ? similar->tuned : *plan->preferred;
      plan->isTuned = true;
    } else if (!tune(context, *plan, slice) && plan->isTuned) {
      cache.countTuning();
      if (slice.isDynamic)
        cache.insert(bucket, plan);
    }
  }

  Choice choose(const Gemm &slice) {
    std::shared_ptr<Plan> plan = findPlan(slice);
    if (!plan)
      return {};
    if (!plan->preferred) {
      declined = "its heuristic has no candidate";
      return {};
    }
    // Without the flag, a result's bits do not depend on who tuned before.
    if (!slice.autotune || plan->isPinned || plan->getCandidates().size() < 2)
      return {plan, *plan->preferred};
    if (!plan->isTuned)
      tuneOnce(plan, slice);
    if (context.status)
      return {};
    return {plan, plan->isTuned ? plan->tuned : *plan->preferred};
  }

  KxContext &context;
  Gemm gemm;
  const char *&declined;
  StreamContext where;
  std::optional<ContextScope> scope;
  ScratchLoan loan;
};

} // namespace

KxStatus CudaBackend::matmul(KxContext &context, const Gemm &gemm,
                             const char *&declined) {
  // Even a product that is declined now may not be after the next database.
  if (!admitOtherWork())
    return KX_SUCCESS;
  Dispatch dispatch(context, gemm, declined);
  if (dispatch.open())
    if (Choice choice = dispatch.chooseFirst())
      dispatch.run(choice);
  return context.status;
}

/// Calls `use` with the choice that kxMatmul would make. Declining is a
/// failure.
template <typename Use>
static KxStatus inspect(KxContext &context, const KxMatmul &problem, Use use) {
  if (kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_CUDA) ||
      checkMatmul(context, problem))
    return context.status;
  Gemm gemm = Gemm::from(problem);
  bool empty = problem.batch == 0 || problem.m == 0 || problem.n == 0;
  const char *declined = empty ? "D is empty" : gemm.findTrouble();
  Dispatch dispatch(context, gemm, declined);
  if (!declined && dispatch.open())
    if (Choice choice = dispatch.chooseFirst())
      use(dispatch, choice);
  return declined ? failDeclined(context, problem, declined) : context.status;
}

KxStatus kxListMatmulCandidates(KxContext *context, const KxMatmul *problem,
                                int32_t *count, int32_t *chosen) {
  *count = *chosen = 0;
  return inspect(*context, *problem, [&](Dispatch &, const Choice &choice) {
    const std::vector<lt::Algorithm> &all = choice.plan->getCandidates();
    *count = static_cast<int32_t>(all.size());
    *chosen = static_cast<int32_t>(std::ranges::find(all, choice.algorithm) -
                                   all.begin());
  });
}

/// Calls `use` with the choice of one candidate.
template <typename Use>
static KxStatus inspect(KxContext &context, const KxMatmul &problem,
                        int32_t candidate, Use use) {
  return inspect(
      context, problem, [&](Dispatch &dispatch, const Choice &choice) {
        const std::vector<lt::Algorithm> &all = choice.plan->getCandidates();
        if (candidate >= 0 && candidate < std::ssize(all))
          use(dispatch, Choice{choice.plan, all[candidate]});
        else
          fail(context, KX_INVALID_ARGUMENT,
               "there is no candidate %d: the heuristic gives %zu", candidate,
               all.size());
      });
}

KxStatus kxDescribeMatmulCandidate(KxContext *context, const KxMatmul *problem,
                                   int32_t candidate, KxMatmulChoice *result) {
  return inspect(*context, *problem, candidate,
                 [&](Dispatch &dispatch, const Choice &choice) {
                   std::snprintf(result->problem, sizeof result->problem, "%s",
                                 dispatch.sliceAt(0).getName().c_str());
                   std::snprintf(result->algorithm, sizeof result->algorithm,
                                 "%s", toHex(choice.algorithm).c_str());
                 });
}

KxStatus kxRunMatmulCandidate(KxContext *context, const KxMatmul *problem,
                              int32_t candidate) {
  return inspect(
      *context, *problem, candidate,
      [](Dispatch &dispatch, const Choice &choice) { dispatch.run(choice); });
}
