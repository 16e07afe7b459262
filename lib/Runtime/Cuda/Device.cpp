//===- Device.cpp - The calling thread's GPU, and its errors --------------===//

#include "Cuda/Device.h"
#include "Kx/Runtime/Runtime.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace kx::runtime;

static KxStatus statusOf(cu::Result result) {
  switch (result) {
  case cu::Result::OutOfMemory:
    return KX_OUT_OF_MEMORY;
  case cu::Result::NoBinaryForGpu:
  case cu::Result::UnsupportedPtxVersion:
    return KX_UNAVAILABLE;
  default:
    return KX_DEVICE_ERROR;
  }
}

static std::string explain(cu::Result result) {
  const char *name = nullptr, *text = nullptr;
  if (driver().getErrorName(result, &name) != cu::Result::Success ||
      driver().getErrorString(result, &text) != cu::Result::Success)
    return "CUDA error " + std::to_string(static_cast<int>(result));
  return std::string(text) + " (" + name + ")";
}

KxStatus kx::runtime::failDriver(KxContext &context, cu::Result result,
                                 const std::string &action,
                                 const char *detail) {
  return fail(context, statusOf(result), "cannot %s: %s%s%s", action.c_str(),
              explain(result).c_str(), *detail ? ": " : "", detail);
}

static KxStatus ensureContext(KxContext &context) {
  const cu::Api &api = driver();
  switch (cu::Result result = api.init(0)) {
  case cu::Result::Success:
    break;
  case cu::Result::StubLibrary:
    return fail(context, KX_UNAVAILABLE,
                "the NVIDIA driver was not found (libcuda.so.1 is a stub)");
  default:
    return fail(context, KX_UNAVAILABLE, "%s: %s",
                result == cu::Result::NoDevice
                    ? "the NVIDIA driver sees no GPU"
                    : "the NVIDIA driver does not start",
                explain(result).c_str());
  }

  cu::Context current = nullptr;
  if (check(context, api.getCurrentContext(&current), "get the CUDA context") ||
      current)
    return context.status;
  // It stays retained, as other libraries in the process come to share it.
  cu::Device device = 0;
  if (check(context, api.getDevice(&device, 0), "find the first GPU") ||
      check(context, api.retainPrimaryContext(&current, device),
            "create a CUDA context"))
    return context.status;
  return check(context, api.setCurrentContext(current), "set the CUDA context");
}

KxStatus kx::runtime::enterDevice(KxContext &context, cu::Device &device) {
  const Loaded<cu::Api> &api = driver();
  if (!api.error.empty())
    return fail(context, KX_UNAVAILABLE, "%s", api.error.c_str());
  if (api.getCurrentDevice(&device) == cu::Result::Success ||
      ensureContext(context))
    return context.status;
  return check(context, api.getCurrentDevice(&device), "get the current GPU");
}

KxStatus kx::runtime::getLimits(KxContext &context, cu::Device device,
                                DeviceLimits &limits) {
  auto get = [&](cu::DeviceAttribute attribute) {
    int value = 0;
    check(context, driver().getDeviceAttribute(&value, attribute, device),
          "read the GPU's attributes");
    return value;
  };
  using enum cu::DeviceAttribute;
  limits = {.capability = get(Major) * 10 + get(Minor),
            .smCount = get(SmCount),
            .sharedBytes = get(SharedBytesOptIn)};
  return context.status;
}

KxStatus kx::runtime::isCapturing(KxContext &context, bool &capturing) {
  cu::CaptureStatus status = cu::CaptureStatus::None;
  check(context, driver().getCaptureStatus(context.stream, &status),
        "ask whether the stream is being captured");
  capturing = status != cu::CaptureStatus::None;
  return context.status;
}

CodeTarget::CodeTarget(const char *chip) {
  char *suffix = nullptr;
  capability =
      std::strtol(chip + std::strcspn(chip, "0123456789"), &suffix, 10);
  isSpecific = *suffix == 'a';
}

KxStatus kxProbeCuda(KxContext *context, KxDeviceInfo *info) {
  *info = {};
  cu::Device device = 0;
  DeviceLimits limits{};
  size_t freeBytes = 0, totalBytes = 0;
  int version = 0;
  if (kxBegin(context, KX_ABI_VERSION, context->device) ||
      enterDevice(*context, device) || getLimits(*context, device, limits) ||
      check(*context,
            driver().getDeviceName(info->name, sizeof info->name, device),
            "read the GPU's name") ||
      check(*context, driver().getMemoryInfo(&freeBytes, &totalBytes),
            "read the size of the GPU's memory") ||
      check(*context, driver().getVersion(&version),
            "read the driver's version"))
    return context->status;

  // Hopper is the only chip whose own instructions Kx uses.
  std::snprintf(info->chip, sizeof info->chip, "sm_%d%s", limits.capability,
                limits.capability == 90 ? "a" : "");
  info->smCount = limits.smCount;
  info->sharedBytesPerBlock = limits.sharedBytes;
  info->totalBytes = static_cast<int64_t>(totalBytes);
  info->freeBytes = static_cast<int64_t>(freeBytes);
  info->driverVersion = version;
  return KX_SUCCESS;
}

KxStatus kxChooseChip(KxContext *context, const char *const *chips,
                      int32_t count, int32_t *index) {
  cu::Device device = 0;
  DeviceLimits limits{};
  if (context->status || enterDevice(*context, device) ||
      getLimits(*context, device, limits))
    return context->status;
  long best = 0;
  for (int32_t i = 0; i < count; ++i) {
    CodeTarget target(chips[i]);
    long rank = 2 * target.capability + target.isSpecific;
    if (rank > best && target.runsOn(limits.capability)) {
      best = rank;
      *index = i;
    }
  }
  if (best)
    return KX_SUCCESS;
  std::string names;
  for (int32_t i = 0; i < count; ++i)
    names += (i ? ", " : "") + std::string(chips[i]);
  return fail(*context, KX_UNAVAILABLE,
              "the library has code for %s, but this GPU is sm_%d",
              names.c_str(), limits.capability);
}
