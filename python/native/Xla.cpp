//===- Xla.cpp - The handlers of XLA's custom call ------------------------===//

#include "Xla.h"
#include "Call.h"

#include <memory>
#include <xla/ffi/api/ffi.h>

namespace ffi = xla::ffi;

namespace kx::python {

static View view(const ffi::AnyBuffer &buffer) {
  auto sizes = buffer.dimensions();
  return {buffer.untyped_data(),
          static_cast<int64_t>(ffi::ByteWidth(buffer.element_type())),
          {sizes.begin(), sizes.size()}};
}

/// Only the CPU has no `scratch`.
static ffi::Error run(ffi::RemainingArgs inputs, ffi::RemainingRets outputs,
                      std::string_view source, ffi::Span<const double> scalars,
                      int64_t repeated, int gpu, void *stream,
                      ffi::ScratchAllocator *scratch) {
  try {
    std::vector<KxMatrixSizes> sizes;
    sizes.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      sizes.push_back(
          view(inputs.get<ffi::AnyBuffer>(i).value()).getMatrixSizes());
    Call call(findProgram(source, sizes, describeChip(gpu, stream)), gpu);
    for (size_t i = 0; i < inputs.size(); ++i) {
      View input = view(inputs.get<ffi::AnyBuffer>(i).value());
      if (repeated >> i & 1)
        input.sizes = input.sizes.last(2);
      call.add(input);
    }
    for (double scalar : scalars)
      call.add(scalar);
    // On the CPU a call has one more result, which nothing reads.
    for (size_t i = 0; i + (gpu == kCpu) < outputs.size(); ++i)
      call.add(view(*outputs.get<ffi::AnyBuffer>(i).value()));

    std::optional<void *> workspace = nullptr;
    int64_t bytes = call.measure();
    // XLA refuses to promise so large an alignment.
    size_t room = bytes + KX_WORKSPACE_ALIGNMENT;
    if (bytes && scratch)
      workspace = scratch->Allocate(room);
    if (!workspace)
      return {ffi::ErrorCode::kResourceExhausted,
              "kx: no memory for a workspace of " + std::to_string(bytes) +
                  " bytes"};
    std::align(KX_WORKSPACE_ALIGNMENT, bytes, *workspace, room);
    int32_t isFutile = 0;
    call.launch(stream, *workspace, bytes, isFutile);
    return ffi::Error::Success();
  } catch (const std::exception &error) {
    return ffi::Error::Internal(std::string("kx: ") + error.what());
  }
}

static auto bindOperands() {
  return ffi::Ffi::Bind()
      .RemainingArgs()
      .RemainingRets()
      .Attr<std::string_view>("source")
      .Attr<ffi::Span<const double>>("scalars")
      .Attr<int64_t>("repeated");
}

static ffi::Error runOnCpu(ffi::RemainingArgs inputs,
                           ffi::RemainingRets outputs, std::string_view source,
                           ffi::Span<const double> scalars, int64_t repeated) {
  return run(inputs, outputs, source, scalars, repeated, kCpu, nullptr,
             nullptr);
}

static ffi::Error runOnGpu(ffi::RemainingArgs inputs,
                           ffi::RemainingRets outputs, std::string_view source,
                           ffi::Span<const double> scalars, int64_t repeated,
                           int32_t gpu, void *stream,
                           ffi::ScratchAllocator scratch) {
  return run(inputs, outputs, source, scalars, repeated, gpu, stream, &scratch);
}

void *getCpuHandler() {
  XLA_FFI_DEFINE_HANDLER(handler, runOnCpu, bindOperands());
  return reinterpret_cast<void *>(handler);
}

void *getCudaHandler() {
  XLA_FFI_DEFINE_HANDLER(handler, runOnGpu,
                         bindOperands()
                             .Ctx<ffi::DeviceOrdinal>()
                             .Ctx<ffi::PlatformStream<void *>>()
                             .Ctx<ffi::ScratchAllocator>());
  return reinterpret_cast<void *>(handler);
}

} // namespace kx::python
