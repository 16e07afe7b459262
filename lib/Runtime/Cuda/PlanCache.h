//===- PlanCache.h - The most recently used plans ---------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_PLANCACHE_H
#define KX_LIB_RUNTIME_CUDA_PLANCACHE_H

#include "Cuda/Plan.h"
#include "Kx/Runtime/Runtime.h"

#include <list>
#include <map>
#include <mutex>

namespace kx::runtime {

/// Thread-safe. An evicted plan lives until its last user is done with it.
class PlanCache {
public:
  struct Key {
    cu::Device device;
    GemmShape shape;
    /// Zeros without a pin, and else also a hash of its platform.
    lt::Algorithm pin;
    size_t platform;

    auto operator<=>(const Key &) const = default;
  };

  static PlanCache &get();

  /// Null on a miss.
  std::shared_ptr<Plan> find(const Key &key);
  /// Returns the plan to use, which is another thread's if that came first.
  std::shared_ptr<Plan> insert(const Key &key, std::shared_ptr<Plan> plan);

  void clear();
  void countTuning();
  KxPlanStatistics getStatistics();
  void setCapacity(int64_t capacity);

private:
  using Entries = std::list<std::pair<Key, std::shared_ptr<Plan>>>;

  void evict();

  std::mutex mutex;
  Entries entries; ///< The most recently used first.
  std::map<Key, Entries::iterator> index;
  /// A large QR cycles through a thousand shapes, all of which have to fit.
  KxPlanStatistics statistics = {.capacity = 4096};
};

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_PLANCACHE_H
