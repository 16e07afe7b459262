//===- Track.cpp - Where candidates run, and their clock ------------------===//

#include "Tuner/Track.h"

namespace mlir::kx::tuner {

Track::Track(KxDevice device, Operands &operands) : operands(operands) {
  kxInitContext(&context, device);
  kxCreateTimer(&context, &timer);
  for (Array &array : operands.inputs) {
    ArrayRef<char> bytes = array.getBytes();
    inputs.push_back(array.describe(allocate(std::ssize(bytes))));
    if (!hasFailed())
      kxUpload(&context, inputs.back().data, bytes.data(), std::ssize(bytes));
  }
  for (Array &array : operands.outputs)
    outputs.push_back(array.describe(allocate(std::ssize(array.getBytes()))));
}

Track::~Track() {
  kxDestroyTimer(&context, timer);
  kxFree(&context, context.workspace);
  for (void *allocation : allocations)
    kxFree(&context, allocation);
}

void *Track::allocate(int64_t bytes) {
  void *&pointer = allocations.emplace_back();
  if (!hasFailed())
    kxAllocate(&context, bytes, &pointer);
  return pointer;
}

void Track::growWorkspace(int64_t bytes) {
  if (hasFailed() || bytes <= context.workspaceBytes ||
      kxFree(&context, std::exchange(context.workspace, nullptr)))
    return;
  context.workspaceBytes =
      kxAllocate(&context, bytes, &context.workspace) ? 0 : bytes;
}

Track::Run Track::enter(const KxFunction &function) {
  std::vector<KxBuffer> shapes(outputs.size());
  int64_t bytes = 0;
  if (!hasFailed())
    function.query(&context, inputs.data(), shapes.data(), &bytes);
  growWorkspace(bytes);
  return [this, &function] {
    function.entry(&context, inputs.data(), outputs.data());
  };
}

KxMatmul Track::describe(MatmulOp op, const LibraryForm &form) {
  SmallVector<Value> values(op.getInputs());
  llvm::append_range(values, op.getExtras());
  auto find = [&](Value value) {
    return value ? inputs[llvm::find(values, value) - values.begin()]
                 : KxBuffer{};
  };
  auto matrix = [](const KxBuffer &buffer, bool isTransposed = false) {
    return KxMatrix{buffer.data, buffer.type, isTransposed, buffer.strides[1],
                    buffer.strides[0]};
  };
  const KxBuffer &d = outputs[0], bias = find(form.bias);
  return {.batch = d.sizes[0],
          .m = d.sizes[1],
          .n = d.sizes[2],
          .k = inputs[0].sizes[op.getTransposeA() ? 1 : 2],
          .alpha = 1,
          .beta = 1,
          .a = matrix(inputs[0], op.getTransposeA()),
          .b = matrix(inputs[1], op.getTransposeB()),
          .c = matrix(find(form.c)),
          .d = matrix(d),
          .flags = form.activation == Activation::Relu ? KX_MATMUL_RELU
                   : form.activation                   ? KX_MATMUL_GELU_TANH
                                                       : 0,
          .bias = bias.data,
          .biasStride = bias.sizes[0] > 1 ? bias.strides[0] : 0,
          .scaleA = static_cast<const float *>(find(form.scaleA).data),
          .scaleB = static_cast<const float *>(find(form.scaleB).data)};
}

void Track::fetch(const Run &run) {
  for (auto [array, buffer] : llvm::zip_equal(operands.outputs, outputs)) {
    llvm::fill(array.getBytes(), '\xFF');
    if (!hasFailed())
      kxUpload(&context, buffer.data, array.getBytes().data(),
               std::ssize(array.getBytes()));
  }
  if (!hasFailed())
    run();
  for (auto [array, buffer] : llvm::zip_equal(operands.outputs, outputs))
    if (!hasFailed())
      kxDownload(&context, array.getBytes().data(), buffer.data,
                 std::ssize(array.getBytes()));
}

void Track::setFlush(const KxFunction &function, int64_t bytes) {
  KxBuffer buffer{allocate(bytes), KX_F32, 1, {bytes / 4}, {1}};
  flush = [this, &function, buffer] {
    function.entry(&context, &buffer, nullptr);
  };
}

double Track::timeMicroseconds(const Run &run) {
  double milliseconds = 0;
  if (flush && !hasFailed())
    flush();
  if (!hasFailed() && kxStartTimer(&context, timer) == KX_SUCCESS)
    run();
  if (!hasFailed())
    kxStopTimer(&context, timer, &milliseconds);
  return 1000 * milliseconds;
}

} // namespace mlir::kx::tuner
