//===- Device.cpp - The calling thread's GPU, and its errors --------------===//

#include "Cuda/Device.h"
#include "Kx/Runtime/Runtime.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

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

static KxStatus startDriver(KxContext &context) {
  switch (cu::Result result = driver().init(0)) {
  case cu::Result::Success:
    return KX_SUCCESS;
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
}

/// A primary context stays retained, as other libraries come to share it.
static KxStatus enterPrimaryContext(KxContext &context, int ordinal) {
  static constinit std::mutex mutex;
  static auto &primaries = *new std::map<cu::Device, cu::Context>;
  cu::Device device = 0;
  if (cu::Result result = driver().getDevice(&device, ordinal);
      result != cu::Result::Success)
    return failDriver(context, result, "find GPU " + std::to_string(ordinal));
  std::lock_guard lock(mutex);
  cu::Context primary = primaries[device];
  if (!primary &&
      check(context, driver().retainPrimaryContext(&primary, device),
            "create a CUDA context"))
    return context.status;
  primaries[device] = primary;
  return check(context, driver().setCurrentContext(primary),
               "set the CUDA context");
}

static KxStatus checkDriver(KxContext &context) {
  const std::string &error = driver().error;
  return error.empty() ? context.status
                       : fail(context, KX_UNAVAILABLE, "%s", error.c_str());
}

/// The thread's CUDA context, which may be null.
static KxStatus getContext(KxContext &context, cu::Context &current) {
  if (startDriver(context))
    return context.status;
  return check(context, driver().getCurrentContext(&current),
               "get the CUDA context");
}

KxStatus kx::runtime::enterDevice(KxContext &context, cu::Device &device) {
  cu::Context current = nullptr;
  if (checkDriver(context) ||
      driver().getCurrentDevice(&device) == cu::Result::Success ||
      getContext(context, current) ||
      (!current && enterPrimaryContext(context, 0)))
    return context.status;
  return check(context, driver().getCurrentDevice(&device),
               "get the current GPU");
}

/// A thread that had no context keeps the new one, as with CUDA's runtime.
KxStatus kxSelectGpu(KxContext *context, int32_t ordinal, void **previous) {
  *previous = nullptr;
  cu::Device current = 0, wanted = 0;
  if (kxBegin(context, KX_ABI_VERSION, context->device) ||
      checkDriver(*context) ||
      (driver().getCurrentDevice(&current) == cu::Result::Success &&
       driver().getDevice(&wanted, ordinal) == cu::Result::Success &&
       current == wanted) ||
      getContext(*context, *previous))
    return context->status;
  return enterPrimaryContext(*context, ordinal);
}

KxStatus kxRestoreGpu(KxContext *context, void *previous) {
  if (previous)
    check(*context, driver().setCurrentContext(previous),
          "restore the CUDA context");
  return context->status;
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
