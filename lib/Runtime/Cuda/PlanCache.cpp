//===- PlanCache.cpp - The most recently used plans -----------------------===//

#include "Cuda/PlanCache.h"

#include <algorithm>

using namespace kx::runtime;

PlanCache &PlanCache::get() {
  static PlanCache &cache = *new PlanCache;
  return cache;
}

std::shared_ptr<Plan> PlanCache::find(const Key &key) {
  std::lock_guard lock(mutex);
  auto found = index.find(key);
  if (found == index.end()) {
    ++statistics.misses;
    return nullptr;
  }
  ++statistics.hits;
  entries.splice(entries.begin(), entries, found->second);
  return found->second->second;
}

std::shared_ptr<Plan> PlanCache::insert(const Key &key,
                                        std::shared_ptr<Plan> plan) {
  std::lock_guard lock(mutex);
  auto [slot, isNew] = index.try_emplace(key);
  if (!isNew)
    return slot->second->second;
  slot->second = entries.emplace(entries.begin(), key, plan);
  evict();
  return plan;
}

void PlanCache::evict() {
  while (std::ssize(entries) > statistics.capacity) {
    index.erase(entries.back().first);
    entries.pop_back();
    ++statistics.evictions;
  }
  statistics.size = std::ssize(entries);
}

void PlanCache::clear() {
  std::lock_guard lock(mutex);
  index.clear();
  entries.clear();
  statistics.size = 0;
}

void PlanCache::countTuning() {
  std::lock_guard lock(mutex);
  ++statistics.tunings;
}

KxPlanStatistics PlanCache::getStatistics() {
  std::lock_guard lock(mutex);
  return statistics;
}

void PlanCache::setCapacity(int64_t capacity) {
  std::lock_guard lock(mutex);
  statistics.capacity = std::max<int64_t>(capacity, 0);
  evict();
}

void kxGetPlanStatistics(KxPlanStatistics *statistics) {
  *statistics = PlanCache::get().getStatistics();
}

void kxSetPlanCapacity(int64_t capacity) {
  PlanCache::get().setCapacity(capacity);
}
