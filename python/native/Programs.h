//===- Programs.h - The programs that this process has loaded ---*- C++ -*-===//
//
// Nothing here touches Python, so XLA's threads use it too.
//
//===----------------------------------------------------------------------===//

#ifndef KX_PYTHON_NATIVE_PROGRAMS_H
#define KX_PYTHON_NATIVE_PROGRAMS_H

#include "Recent.h"

#include "Kx/Driver/Driver.h"

#include <span>
#include <string_view>

namespace kx::python {

/// It stays loaded for as long as the cache or a call holds it.
class Program : public Recent {
public:
  Program() = default;
  ~Program() { kxProgramDestroy(handle); }

  /// Compiles `source`, or reads it from the disk cache, once for all threads.
  void load(std::string_view source, const char *chip);

  const KxFunction &getFunction() const {
    return *kxProgramFunction(handle, 0);
  }

private:
  /// Held while compiling, so that other threads wait for this program alone.
  std::mutex mutex;
  KxProgram *handle = nullptr;
};

std::string write(const KxRecipe &recipe);

/// `source` narrowed to the class of a call whose inputs have `sizes`.
std::string narrow(std::string_view source,
                   std::span<const KxMatrixSizes> sizes, const char *chip);

/// The program of exactly this text, from memory, from disk or from the
/// compiler.
std::shared_ptr<Program> loadProgram(std::string_view source, const char *chip);

/// The program of that class. It depends on the arguments alone, and not on
/// what is loaded.
std::shared_ptr<Program> findProgram(std::string_view source,
                                     std::span<const KxMatrixSizes> sizes,
                                     const char *chip);

/// Beyond so many, the least recently used are unloaded.
void setProgramCapacity(size_t capacity);

struct Statistics {
  int64_t compiled = 0, loaded = 0;
};

Statistics getStatistics();

} // namespace kx::python

#endif // KX_PYTHON_NATIVE_PROGRAMS_H
