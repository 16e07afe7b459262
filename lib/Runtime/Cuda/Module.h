//===- Module.h - Device code that the driver has loaded --------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_MODULE_H
#define KX_LIB_RUNTIME_CUDA_MODULE_H

#include "Cuda/Device.h"
#include "Kx/Runtime/Calls.h"

#include <memory>
#include <string_view>

namespace kx::runtime {

/// One cubin or PTX text, in every CUDA context. It unloads with its last
/// reference. Modules are found by their contents, since an address may come to
/// hold another program. The caller serialises loading and dropping them.
class Module {
public:
  enum class Code { CubinOrPtx, Ptx };

  /// Finds `kernel` in its cubin or, if the driver cannot run that, in its
  /// PTX. Returns the module that `handle` belongs to, or null on failure.
  static std::shared_ptr<Module> load(KxContext &context,
                                      const KxKernel &kernel, Code code,
                                      cu::Kernel &handle);

  explicit Module(std::string_view image) : image(image) {}
  ~Module();
  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;

private:
  static std::shared_ptr<Module> share(std::string_view image);
  cu::Result findKernel(const char *name, cu::Kernel &handle);

  // The driver may compile lazily, so all that it was given lives with it.
  std::string image;
  char log[KX_MESSAGE_BYTES] = "";
  cu::JitOption options[2] = {cu::JitOption::ErrorLog,
                              cu::JitOption::ErrorLogBytes};
  void *optionValues[2] = {log, reinterpret_cast<void *>(sizeof log - 1)};
  cu::Library library = nullptr;
};

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_MODULE_H
