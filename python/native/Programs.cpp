//===- Programs.cpp - The programs that this process has loaded -----------===//

#include "Programs.h"

#include "Kx/Runtime/Runtime.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

namespace kx::python {

Session::Session(int gpu) {
  kxInitContext(&context, gpu == kCpu ? KX_DEVICE_CPU : KX_DEVICE_CUDA);
  if (gpu != kCpu)
    check(kxSelectGpu(&context, gpu, &previous));
}

Session::~Session() { kxRestoreGpu(&context, previous); }

void Session::check(KxStatus status) const {
  if (status != KX_SUCCESS)
    throw Failure(status, context.message);
}

namespace {
struct Slot {
  /// Held while compiling, so that other threads wait for this program alone.
  std::mutex mutex;
  KxProgram *program = nullptr;
};

struct Shelf {
  std::string chip;
  std::map<std::string, Slot, std::less<>> slots;
};

struct Cache {
  /// GPUs with one chip share a shelf.
  Shelf &getShelf(int gpu);

  std::mutex mutex;
  std::map<std::string, Shelf> shelves;
  std::map<int, Shelf *> shelfOfGpu;
  std::atomic<int64_t> compiled, loaded;
};
} // namespace

/// It outlives the interpreter, as work may still be in flight at exit.
static Cache &getCache() {
  static Cache &cache = *new Cache;
  return cache;
}

Shelf &Cache::getShelf(int gpu) {
  Shelf *&shelf = shelfOfGpu[gpu];
  if (shelf)
    return *shelf;
  KxDeviceInfo info{.chip = "cpu"};
  if (gpu != kCpu) {
    Session session(gpu);
    session.check(kxProbeCuda(&session.context, &info));
  }
  shelf = &shelves.try_emplace(info.chip, info.chip).first->second;
  return *shelf;
}

const KxProgram &findProgram(std::string_view source, int gpu) {
  Cache &cache = getCache();
  std::unique_lock lock(cache.mutex);
  Shelf &shelf = cache.getShelf(gpu);
  auto found = shelf.slots.find(source);
  Slot &slot = found != shelf.slots.end() ? found->second
                                          : shelf.slots[std::string(source)];
  lock.unlock();

  std::lock_guard compiling(slot.mutex);
  if (slot.program)
    return *slot.program;
  KxCompileOptions options{.device =
                               gpu == kCpu ? KX_DEVICE_CPU : KX_DEVICE_CUDA,
                           .chip = shelf.chip.c_str(),
                           .usesCache = true};
  KxProgram *handle = nullptr;
  KxStatus status = kxProgramCompile(source.data(), std::ssize(source), "kx",
                                     &options, &handle);
  std::unique_ptr<KxProgram, decltype(&kxProgramDestroy)> program(
      handle, kxProgramDestroy);
  if (status != KX_SUCCESS)
    throw Failure(status, kxProgramDiagnostics(handle));
  ++(kxProgramWasCached(handle) ? cache.loaded : cache.compiled);
  slot.program = program.release();
  return *slot.program;
}

Statistics getStatistics() { return {getCache().compiled, getCache().loaded}; }

} // namespace kx::python
