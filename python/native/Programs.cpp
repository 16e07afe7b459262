//===- Programs.cpp - The programs that this process has loaded -----------===//

#include "Programs.h"
#include "Session.h"

namespace kx::python {

static constexpr size_t kMaxPrograms = 256, kMaxShapes = 4096;

namespace {
/// Spares a shape that comes again the search for its class.
struct Shape : Recent {
  std::mutex mutex;
  std::weak_ptr<Program> program;
};

struct Cache {
  /// By the chip and the narrowed text.
  RecentTable<Program> programs{kMaxPrograms};
  /// By the chip, the text and the sizes.
  RecentTable<Shape> shapes{kMaxShapes};
  std::atomic<int64_t> compiled, loaded;
};

using Owner = std::unique_ptr<KxProgram, decltype(&kxProgramDestroy)>;
} // namespace

/// It outlives the interpreter, as work may still be in flight at exit.
static Cache &getCache() {
  static Cache &cache = *new Cache;
  return cache;
}

static bool isCpu(std::string_view chip) { return chip == kCpuChip; }

/// Throws the diagnostics of `handle` unless `status` is a success.
static Owner adopt(KxProgram *handle, KxStatus status) {
  Owner owner(handle, kxProgramDestroy);
  if (status != KX_SUCCESS)
    throw Failure(status, kxProgramDiagnostics(handle));
  return owner;
}

void Program::load(std::string_view source, const char *chip) {
  std::lock_guard lock(mutex);
  if (handle)
    return;
  KxCompileOptions options{.device =
                               isCpu(chip) ? KX_DEVICE_CPU : KX_DEVICE_CUDA,
                           .chip = chip,
                           .usesCache = true};
  KxProgram *made = nullptr;
  KxStatus status = kxProgramCompile(source.data(), std::ssize(source), "kx",
                                     &options, &made);
  handle = adopt(made, status).release();
  ++(kxProgramWasCached(handle) ? getCache().loaded : getCache().compiled);
}

std::string write(const KxRecipe &recipe) {
  KxProgram *made = nullptr;
  KxStatus status = kxProgramWrite(&recipe, &made);
  return kxProgramSource(adopt(made, status).get());
}

std::string narrow(std::string_view source,
                   std::span<const KxMatrixSizes> sizes, const char *chip) {
  KxProgram *made = nullptr;
  KxStatus status =
      kxProgramNarrow(source.data(), std::ssize(source), sizes.data(),
                      static_cast<int32_t>(sizes.size()), chip, &made);
  return kxProgramSource(adopt(made, status).get());
}

static std::string makeKey(const char *chip, std::string_view source) {
  return std::string(chip).append(1, '\0').append(source);
}

std::shared_ptr<Program> loadProgram(std::string_view source,
                                     const char *chip) {
  std::shared_ptr<Program> program =
      getCache().programs.findOrAdd(makeKey(chip, source));
  program->load(source, chip);
  return program;
}

std::shared_ptr<Program> findProgram(std::string_view source,
                                     std::span<const KxMatrixSizes> sizes,
                                     const char *chip) {
  // The CPU has one class.
  if (isCpu(chip))
    return loadProgram(source, chip);
  std::string key = makeKey(chip, source);
  key.append(1, '\0').append(reinterpret_cast<const char *>(sizes.data()),
                             sizes.size_bytes());
  std::shared_ptr<Shape> shape = getCache().shapes.findOrAdd(key);
  std::lock_guard lock(shape->mutex);
  std::shared_ptr<Program> program = shape->program.lock();
  if (program)
    program->touch();
  else
    shape->program = program = loadProgram(narrow(source, sizes, chip), chip);
  return program;
}

void setProgramCapacity(size_t capacity) {
  getCache().programs.setCapacity(capacity);
}

Statistics getStatistics() { return {getCache().compiled, getCache().loaded}; }

} // namespace kx::python
