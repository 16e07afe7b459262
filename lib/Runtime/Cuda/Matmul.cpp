//===- Matmul.cpp - Running a product through cuBLASLt --------------------===//

#include "Cuda/CudaBackend.h"
#include "Cuda/Device.h"
#include "Cuda/PlanCache.h"
#include "Cuda/Scratch.h"

#include <algorithm>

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

/// A product's plan and the candidate to run. False if there is none.
struct Choice {
  std::shared_ptr<Plan> plan;
  int candidate = 0;

  explicit operator bool() const { return plan != nullptr; }
};

/// One call's use of the library. Each step either succeeds, fails in the
/// context, or sets `declined`.
class Dispatch {
public:
  Dispatch(KxContext &context, const Gemm &gemm, const char *&declined)
      : context(context), gemm(gemm), declined(declined) {}

  bool open() {
    if (enterDevice(context, device))
      return false;
    if (!cublasLt().error.empty()) {
      declined = cublasLt().error.c_str();
      return false;
    }
    return lendScratch(context, gemm, loan) == KX_SUCCESS;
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
          choice.plan->run(sliceAt(start), choice.candidate, context.stream);
      if (status == lt::Status::NotSupported && start == 0) {
        declined = "it rejects its own candidate";
        return;
      }
      if (check(context, status, "run a product"))
        return;
    }
  }

private:
  Gemm sliceAt(int64_t start) const {
    return gemm.slice(start, std::min(gemm.batch - start, maxBatch));
  }

  std::shared_ptr<Plan> findPlan(const GemmShape &shape) {
    PlanCache::Key key(device, shape);
    if (std::shared_ptr<Plan> plan = PlanCache::get().find(key))
      return plan;
    RelaxedCapture relaxed;
    lt::Handle handle = findHandle(context, device);
    if (!handle)
      return nullptr;
    std::shared_ptr<Plan> plan = Plan::create(context, handle, shape);
    return plan ? PlanCache::get().insert(key, plan) : nullptr;
  }

  /// One tuning runs at a time, as two would disturb each other's times.
  void tuneOnce(Plan &plan, const Gemm &slice) {
    static constinit std::mutex mutex;
    std::lock_guard lock(mutex);
    if (plan.tuned != Plan::untuned)
      return;
    if (!tune(context, plan, slice) && plan.tuned != Plan::untuned)
      PlanCache::get().countTuning();
  }

  Choice choose(const Gemm &slice) {
    std::shared_ptr<Plan> plan = findPlan(slice);
    if (!plan)
      return {};
    if (plan->getCandidateCount() == 0) {
      declined = "its heuristic has no candidate";
      return {};
    }
    // Without the flag, a result's bits do not depend on who tuned before.
    if (!slice.autotune || plan->getCandidateCount() == 1)
      return {plan, 0};
    if (plan->tuned == Plan::untuned)
      tuneOnce(*plan, slice);
    if (context.status)
      return {};
    int tuned = plan->tuned;
    return {plan, tuned == Plan::untuned ? 0 : tuned};
  }

  KxContext &context;
  Gemm gemm;
  const char *&declined;
  cu::Device device = 0;
  ScratchLoan loan;
};

} // namespace

KxStatus CudaBackend::matmul(KxContext &context, const Gemm &gemm,
                             const char *&declined) {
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
    *count = choice.plan->getCandidateCount();
    *chosen = choice.candidate;
  });
}

KxStatus kxRunMatmulCandidate(KxContext *context, const KxMatmul *problem,
                              int32_t candidate) {
  return inspect(*context, *problem,
                 [&](Dispatch &dispatch, const Choice &choice) {
                   int count = choice.plan->getCandidateCount();
                   if (candidate >= 0 && candidate < count)
                     dispatch.run({choice.plan, candidate});
                   else
                     fail(*context, KX_INVALID_ARGUMENT,
                          "there is no candidate %d: the heuristic gives %d",
                          candidate, count);
                 });
}
