//===- Stored.cpp - Algorithms that another run has found -----------------===//

#include "Cuda/Stored.h"
#include "Cuda/Device.h"
#include "Cuda/PlanCache.h"
#include "Kx/Runtime/TuningFile.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <set>

using namespace kx::runtime;

static_assert(sizeof(lt::Algorithm) == KX_ALGORITHM_BYTES);

namespace {
struct Store {
  /// By platform and problem.
  using Database = std::map<std::pair<std::string, std::string>, lt::Algorithm>;

  static Store &get() {
    static Store &store = *new Store;
    return store;
  }

  std::mutex mutex;
  Database database;
  std::set<lt::Algorithm> refusedPins;
};
} // namespace

std::string kx::runtime::toHex(const lt::Algorithm &algorithm) {
  std::string text;
  for (uint8_t byte :
       std::bit_cast<std::array<uint8_t, KX_ALGORITHM_BYTES>>(algorithm))
    for (int digit : {byte / 16, byte % 16})
      text += "0123456789abcdef"[digit];
  return text;
}

static std::optional<lt::Algorithm> fromHex(const std::string &text) {
  std::array<uint8_t, KX_ALGORITHM_BYTES> bytes{};
  if (text.size() != 2 * bytes.size())
    return std::nullopt;
  for (const char *digits = text.data(); uint8_t &byte : bytes) {
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
      return std::nullopt;
    digits += 2;
  }
  return std::bit_cast<lt::Algorithm>(bytes);
}

KxStatus kxDescribePlatform(KxContext *context,
                            char platform[KX_PLATFORM_BYTES]) {
  std::strcpy(platform, context->device == KX_DEVICE_CPU ? "cpu" : "emulator");
  KxDeviceInfo gpu;
  if (kxBegin(context, KX_ABI_VERSION, context->device) ||
      context->device != KX_DEVICE_CUDA || kxProbeCuda(context, &gpu))
    return context->status;
  std::snprintf(platform, KX_PLATFORM_BYTES, "%s, %d SMs, cuBLASLt %zu",
                gpu.name, static_cast<int>(gpu.smCount),
                cublasLt().error.empty() ? cublasLt().getVersion() : 0);
  return KX_SUCCESS;
}

KxStatus kx::runtime::preferStored(KxContext &context, const Gemm &gemm,
                                   Plan &plan) {
  Store &store = Store::get();
  std::lock_guard lock(store.mutex);
  char here[KX_PLATFORM_BYTES];
  if ((!gemm.algorithm && store.database.empty()) ||
      kxDescribePlatform(&context, here))
    return context.status;

  auto entry = store.database.find({here, gemm.getName()});
  if (entry != store.database.end() && plan.accepts(entry->second))
    plan.preferred = entry->second;
  if (!gemm.algorithm)
    return KX_SUCCESS;

  lt::Algorithm pin;
  std::memcpy(&pin, gemm.algorithm, sizeof pin);
  bool isFromHere = std::strcmp(gemm.platform, here) == 0;
  plan.isPinned = isFromHere && plan.accepts(pin);
  if (plan.isPinned)
    plan.preferred = pin;
  else if (store.refusedPins.insert(pin).second)
    std::fprintf(stderr,
                 "kx: warning: the algorithm pinned for '%s' is not valid %s "
                 "'%s'; another one runs\n",
                 gemm.platform, isFromHere ? "for" : "on",
                 isFromHere ? gemm.getName().c_str() : here);
  return KX_SUCCESS;
}

KxStatus kxLoadTuningDatabase(KxContext *context, const char *path) {
  if (kxBegin(context, KX_ABI_VERSION, context->device))
    return context->status;
  std::vector<kx::tuning::Entry> entries;
  if (std::string error = path ? kx::tuning::read(path, entries) : "";
      !error.empty())
    return fail(*context, KX_INVALID_ARGUMENT, "%s", error.c_str());

  Store::Database database;
  for (const kx::tuning::Entry &entry : entries) {
    if (!entry.problem.starts_with("cublaslt "))
      continue;
    std::optional<lt::Algorithm> algorithm = fromHex(entry.choice);
    if (!algorithm)
      return fail(*context, KX_INVALID_ARGUMENT,
                  "%s:%d: damaged tuning database: an algorithm has 128 "
                  "hexadecimal digits",
                  path, entry.line);
    database[{entry.platform, entry.problem}] = *algorithm;
  }
  Store &store = Store::get();
  std::lock_guard lock(store.mutex);
  store.database = std::move(database);
  PlanCache::get().clear();
  return KX_SUCCESS;
}
