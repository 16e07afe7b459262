//===- Module.cpp - Device code that the driver has loaded ----------------===//

#include "Cuda/Module.h"

#include <unordered_map>

using namespace kx::runtime;

/// Every living module. A key views its module's image.
static auto &modules() {
  static auto &map =
      *new std::unordered_map<std::string_view, std::weak_ptr<Module>>;
  return map;
}

std::shared_ptr<Module> Module::share(std::string_view image) {
  if (auto found = modules().find(image); found != modules().end())
    return found->second.lock();
  auto module = std::make_shared<Module>(image);
  modules().emplace(module->image, module);
  return module;
}

Module::~Module() {
  modules().erase(image);
  if (library)
    driver().unloadLibrary(library);
}

cu::Result Module::findKernel(const char *name, cu::Kernel &handle) {
  if (!library) {
    cu::Library loaded = nullptr;
    cu::Result result = driver().loadLibrary(
        &loaded, image.c_str(), options, optionValues,
        static_cast<unsigned>(std::size(options)), nullptr, nullptr, 0);
    if (result != cu::Result::Success)
      return result;
    library = loaded;
  }
  cu::Result result = driver().getKernel(&handle, library, name);
  if (result != cu::Result::Success)
    return result;
  // Loading is lazy: only this shows whether the code suits the current GPU.
  cu::Function function = nullptr;
  return driver().getFunction(&function, handle);
}

std::shared_ptr<Module> Module::load(KxContext &context, const KxKernel &kernel,
                                     Code code, cu::Kernel &handle) {
  std::string_view cubin, ptx = kernel.ptx ? kernel.ptx : "";
  if (kernel.cubin && code == Code::CubinOrPtx)
    cubin = {static_cast<const char *>(kernel.cubin),
             static_cast<size_t>(kernel.cubinBytes)};

  std::shared_ptr<Module> module;
  cu::Result result = cu::Result::NoBinaryForGpu;
  for (std::string_view image : {cubin, ptx}) {
    if (image.empty())
      continue;
    module = share(image);
    result = module->findKernel(kernel.name, handle);
    if (result == cu::Result::Success)
      return module;
  }
  failDriver(context, result, std::string("load ") + kernel.name,
             module ? module->log : "");
  return nullptr;
}
