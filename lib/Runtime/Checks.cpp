//===- Checks.cpp - What a lowered function checks before it works --------===//

#include "Kx/Runtime/Calls.h"
#include "Status.h"
#include "Types.h"

#include <algorithm>
#include <cinttypes>
#include <string>
#include <string_view>

using namespace kx::runtime;

static const char *deviceName(KxDevice device) {
  switch (device) {
  case KX_DEVICE_CUDA:
    return "cuda";
  case KX_DEVICE_CPU:
    return "cpu";
  case KX_DEVICE_EMULATE:
    return "emulate";
  default:
    return "unknown";
  }
}

static bool isAligned(const void *pointer, int64_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

KxStatus kxBegin(KxContext *context, int32_t abiVersion, KxDevice device) {
  clearStatus(*context);
  if (abiVersion != KX_ABI_VERSION || context->version != KX_ABI_VERSION)
    return fail(*context, KX_INVALID_ARGUMENT,
                "the runtime has ABI version %d, but the program has %d and "
                "the context %d",
                KX_ABI_VERSION, abiVersion, context->version);
  if (context->device != device)
    return fail(*context, KX_INVALID_ARGUMENT,
                "the program was compiled for device '%s', but the context is "
                "for '%s'",
                deviceName(device), deviceName(context->device));
  return KX_SUCCESS;
}

KxStatus kxCheckBuffer(KxContext *context, const KxBuffer *buffer,
                       const char *name, KxType type, int32_t rank,
                       const int64_t *sizes) {
  if (context->status)
    return context->status;
  if (!buffer)
    return fail(*context, KX_INVALID_ARGUMENT, "%s is missing", name);
  if (buffer->type != type)
    return fail(*context, KX_INVALID_ARGUMENT,
                "%s has type %s, but the function takes %s", name,
                nameOf(buffer->type), nameOf(type));
  if (buffer->rank != rank)
    return fail(*context, KX_INVALID_ARGUMENT,
                "%s has rank %d, but the function takes rank %d", name,
                buffer->rank, rank);
  for (int32_t i = 0; i < rank; ++i) {
    int64_t size = buffer->sizes[i];
    if (size < 0)
      return fail(*context, KX_INVALID_ARGUMENT,
                  "%s has the negative size %" PRId64 " in dimension %d", name,
                  size, i);
    if (sizes[i] >= 0 && size != sizes[i])
      return fail(*context, KX_INVALID_ARGUMENT,
                  "%s has size %" PRId64
                  " in dimension %d, but the function takes %" PRId64,
                  name, size, i, sizes[i]);
  }
  return KX_SUCCESS;
}

/// A GPU moves both parts of a complex number at once, but C aligns it only to
/// one.
static KxStatus checkData(KxContext *context, const KxBuffer *buffer,
                          const char *name, bool isOnHost) {
  if (context->status)
    return context->status;
  if (std::count(buffer->sizes, buffer->sizes + buffer->rank, 0))
    return KX_SUCCESS;
  if (!buffer->data)
    return fail(*context, KX_INVALID_ARGUMENT,
                "%s has elements, but its data is null", name);
  int64_t bytes =
      bytesOf(isOnHost ? kElements[buffer->type].part : buffer->type);
  if (!isAligned(buffer->data, bytes))
    return fail(*context, KX_INVALID_ARGUMENT,
                "the data of %s, at %p, is not aligned to %" PRId64 " bytes",
                name, buffer->data, bytes);
  return KX_SUCCESS;
}

KxStatus kxCheckData(KxContext *context, const KxBuffer *buffer,
                     const char *name) {
  return checkData(context, buffer, name, context->device == KX_DEVICE_CPU);
}

KxStatus kxCheckScalar(KxContext *context, const KxBuffer *buffer,
                       const char *name) {
  return checkData(context, buffer, name, /*isOnHost=*/true);
}

KxStatus kxCheckWorkspace(KxContext *context, int64_t bytes) {
  if (context->status || bytes == 0)
    return context->status;
  if (bytes < 0)
    return fail(*context, KX_INVALID_ARGUMENT,
                "the size of the workspace overflows 64 bits");
  int64_t given = context->workspace ? context->workspaceBytes : 0;
  if (given < bytes)
    return fail(*context, KX_INVALID_ARGUMENT,
                "the workspace has %" PRId64
                " bytes, but the call needs %" PRId64,
                given, bytes);
  if (!isAligned(context->workspace, KX_WORKSPACE_ALIGNMENT))
    return fail(*context, KX_INVALID_ARGUMENT,
                "the workspace, at %p, is not aligned to %d bytes",
                context->workspace, KX_WORKSPACE_ALIGNMENT);
  return KX_SUCCESS;
}

KxStatus kxFail(KxContext *context, const char *message, const int64_t *values,
                int32_t count) {
  std::string text;
  std::string_view rest = message;
  for (int32_t i = 0; i < count; ++i) {
    size_t hole = rest.find("{}");
    if (hole == std::string_view::npos)
      break;
    text.append(rest, 0, hole).append(std::to_string(values[i]));
    rest.remove_prefix(hole + 2);
  }
  return fail(*context, KX_INVALID_ARGUMENT, "%s", text.append(rest).c_str());
}
