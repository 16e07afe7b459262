//===- Call.cpp - A program with the arrays of one call -------------------===//

#include "Call.h"

#include "Kx/Runtime/Elements.h"

#include "Kx/Runtime/Runtime.h"

#include <algorithm>

namespace kx::python {

static void require(bool condition, const char *message) {
  if (!condition)
    throw Failure(KX_INVALID_ARGUMENT, message);
}

/// The first byte, and the one past the last.
static std::pair<intptr_t, intptr_t> getExtent(const View &view) {
  int64_t first = 0, last = 0, packed = 1;
  for (size_t i = view.sizes.size(); i-- > 0; packed *= view.sizes[i]) {
    if (view.sizes[i] == 0)
      return {};
    int64_t reach =
        (view.sizes[i] - 1) * (view.strides ? view.strides[i] : packed);
    (reach < 0 ? first : last) += reach;
  }
  auto start = reinterpret_cast<intptr_t>(view.data);
  return {start + first * view.elementBytes,
          start + (last + 1) * view.elementBytes};
}

bool View::overlaps(const View &other) const {
  auto [begin, end] = getExtent(*this);
  auto [otherBegin, otherEnd] = getExtent(other);
  return begin < otherEnd && otherBegin < end;
}

KxMatrixSizes View::getMatrixSizes() const {
  size_t rank = sizes.size();
  return {rank > 1 ? sizes[rank - 2] : 1, rank > 0 ? sizes[rank - 1] : 1};
}

Call::Call(std::shared_ptr<Program> given, int gpu)
    : program(std::move(given)), function(program->getFunction()), gpu(gpu) {
  require(function.numInputs + function.numOutputs <= kMaxOperands,
          "the program has too many operands");
}

const KxArrayType &Call::getNextType() const {
  require(count < function.numInputs + function.numOutputs,
          "the call has too many operands");
  return count < function.numInputs
             ? function.inputs[count]
             : function.outputs[count - function.numInputs];
}

void Call::requireAllOperands() const {
  require(count == function.numInputs + function.numOutputs,
          "the call has too few operands");
}

void Call::add(const View &array) {
  const KxArrayType &type = getNextType();
  require(!type.isScalar && array.elementBytes == kxGetElementBytes(type.type),
          "an array does not have its parameter's type");
  KxBuffer &buffer = buffers[count++];
  buffer = {array.data, type.type, type.rank};
  std::fill_n(buffer.sizes, buffer.rank, 1);

  bool isEmpty = std::ranges::count(array.sizes, 0);
  int64_t packed = 1;
  for (int64_t from = std::ssize(array.sizes) - 1, to = buffer.rank - 1;
       from >= 0; --from, --to) {
    int64_t size = array.sizes[from];
    int64_t stride = array.strides ? array.strides[from] : packed;
    packed *= size;
    if (size == 1)
      continue;
    int64_t at = std::max<int64_t>(to, 0);
    require(buffer.rank > 0 &&
                (isEmpty || buffer.sizes[at] == 1 ||
                 stride == buffer.sizes[at] * buffer.strides[at]),
            "an array's leading dimensions cannot be merged");
    if (buffer.sizes[at] == 1)
      buffer.strides[at] = stride;
    buffer.sizes[at] *= size;
  }
  // Frameworks give any stride to a dimension that is never stepped along, and
  // an odd one would cost a copy or a slower kernel.
  for (int at = buffer.rank - 1; at >= 0; --at)
    if (buffer.sizes[at] == 1 || isEmpty)
      buffer.strides[at] = at == buffer.rank - 1
                               ? 1
                               : buffer.sizes[at + 1] * buffer.strides[at + 1];
}

void Call::add(double scalar) {
  const KxArrayType &type = getNextType();
  require(type.isScalar, "a number stands in the place of an array");
  const KxElement &element = kElements[type.type];
  if (element.part == KX_F64)
    scalars[count].f64[parts] = scalar;
  else
    scalars[count].f32[parts] = static_cast<float>(scalar);
  parts = element.isComplex() ? 1 - parts : 0;
  if (parts != 0)
    return;
  buffers[count] = {&scalars[count], type.type};
  ++count;
}

int64_t Call::measure() const {
  requireAllOperands();
  KxContext context;
  kxInitContext(&context, gpu == kCpu ? KX_DEVICE_CPU : KX_DEVICE_CUDA);
  KxBuffer outputs[kMaxOperands];
  int64_t workspaceBytes = 0;
  if (function.query(&context, buffers, outputs, &workspaceBytes))
    throw Failure(context.status, context.message);
  return workspaceBytes;
}

void Call::launch(void *stream, void *workspace, int64_t workspaceBytes,
                  int32_t &isFutile) {
  requireAllOperands();
  Session session(gpu, stream);
  KxContext &context = session.context;
  if (gpu == kCpu)
    session.check(kxAllocate(&context, workspaceBytes, &workspace));
  context.workspace = workspace;
  context.workspaceBytes = workspaceBytes;
  KxStatus status =
      kxReplay(&context, function.entry, buffers, function.numInputs,
               buffers + function.numInputs, function.numOutputs, &isFutile);
  if (gpu == kCpu)
    kxFree(&context, workspace);
  session.check(status);
}

} // namespace kx::python
