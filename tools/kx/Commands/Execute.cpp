//===- Execute.cpp - Compile a program, and run it on host arrays ---------===//

#include "Execute.h"
#include "Compile.h"
#include "Errors.h"
#include "Files/Files.h"

#include "Kx/Runtime/Runtime.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace kx {
namespace {

/// One function with its buffers on the device.
class Call {
public:
  Call(KxDevice device, const KxFunction &function) : function(function) {
    kxInitContext(&context, device);
  }
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call() { consumeError(release()); }

  /// Finds the shapes of the results, and the size of the workspace.
  Error query(ArrayRef<Array> arrays);
  Error allocateAndUpload(ArrayRef<Array> arrays);
  Error run();
  Expected<std::vector<Array>> download();
  /// Repeats the call, and prints the median of its times.
  Error printTime();
  /// This is when the emulator reports a write outside a buffer.
  Error release();

  /// A function that has none gives back its arrays.
  std::vector<KxBuffer> getResults() const;

private:
  Error check(KxStatus status) const {
    if (status == KX_SUCCESS)
      return Error::success();
    return failure("{0}", StringRef(context.message));
  }

  Error allocate(int64_t bytes, void *&pointer);

  const KxFunction &function;
  KxContext context{};
  std::vector<KxBuffer> inputs, outputs;
  std::vector<void *> allocations;
};

} // namespace

static ArrayRef<int64_t> getShape(const KxBuffer &buffer) {
  return ArrayRef(buffer.sizes).take_front(buffer.rank);
}

static KxBuffer describe(const Array &array) {
  KxBuffer buffer{.type = array.getType(),
                  .rank = static_cast<int32_t>(array.getRank())};
  int64_t stride = 1;
  for (int dimension = buffer.rank - 1; dimension >= 0; --dimension) {
    buffer.sizes[dimension] = array.getShape()[dimension];
    buffer.strides[dimension] = stride;
    stride *= std::max<int64_t>(buffer.sizes[dimension], 1);
  }
  return buffer;
}

Error Call::query(ArrayRef<Array> arrays) {
  append_range(inputs, map_range(arrays, describe));
  outputs.resize(function.numOutputs);
  return check(function.query(&context, inputs.data(), outputs.data(),
                              &context.workspaceBytes));
}

std::vector<KxBuffer> Call::getResults() const {
  std::vector<KxBuffer> results = outputs;
  for (auto [index, buffer] : enumerate(inputs))
    if (outputs.empty() && !function.inputs[index].isScalar)
      results.push_back(buffer);
  return results;
}

Error Call::allocate(int64_t bytes, void *&pointer) {
  if (Error error = check(kxAllocate(&context, bytes, &pointer)))
    return error;
  allocations.push_back(pointer);
  return Error::success();
}

Error Call::allocateAndUpload(ArrayRef<Array> arrays) {
  for (auto [index, buffer, array] : enumerate(inputs, arrays)) {
    if (function.inputs[index].isScalar) {
      buffer.data = array.getData();
      continue;
    }
    if (Error error = allocate(array.getBytes(), buffer.data))
      return error;
    if (Error error = check(
            kxUpload(&context, buffer.data, array.getData(), array.getBytes())))
      return error;
  }
  for (KxBuffer &buffer : outputs) {
    std::optional<int64_t> bytes =
        getPackedBytes(getShape(buffer), getElementBytes(buffer.type));
    if (!bytes)
      return failure("no memory can hold {0}",
                     formatType(getShape(buffer), buffer.type));
    if (Error error = allocate(*bytes, buffer.data))
      return error;
  }
  return allocate(context.workspaceBytes, context.workspace);
}

Error Call::run() {
  if (Error error =
          check(function.entry(&context, inputs.data(), outputs.data())))
    return error;
  return check(kxSynchronize(&context));
}

Expected<std::vector<Array>> Call::download() {
  std::vector<Array> arrays;
  for (const KxBuffer &buffer : getResults()) {
    Expected<Array> array = Array::zeros(getShape(buffer), buffer.type);
    if (!array)
      return array.takeError();
    if (Error error = check(kxDownload(&context, array->getData(), buffer.data,
                                       array->getBytes())))
      return error;
    arrays.push_back(std::move(*array));
  }
  return arrays;
}

Error Call::printTime() {
  constexpr size_t kMaxRuns = 21;
  constexpr double kEnoughMilliseconds = 1000;
  KxTimer *timer = nullptr;
  if (Error error = check(kxCreateTimer(&context, &timer)))
    return error;
  scope_exit destroyTimer([&] { kxDestroyTimer(&context, timer); });

  std::vector<double> times;
  while (times.size() < kMaxRuns && sum_of(times) < kEnoughMilliseconds)
    if (kxStartTimer(&context, timer) ||
        function.entry(&context, inputs.data(), outputs.data()) ||
        kxStopTimer(&context, timer, &times.emplace_back()))
      return check(context.status);
  sort(times);
  outs() << formatv("time: {0:f3} ms, the median of {1}; {2} bytes of "
                    "workspace\n",
                    times[times.size() / 2], times.size(),
                    context.workspaceBytes);
  return Error::success();
}

Error Call::release() {
  KxStatus status = KX_SUCCESS;
  for (void *pointer : std::exchange(allocations, {}))
    status |= kxFree(&context, pointer);
  return check(status);
}

static Expected<const KxFunction *> findFunction(const Program &program,
                                                 StringRef name) {
  int32_t count = kxProgramNumFunctions(program.get());
  SmallVector<StringRef> names;
  for (int32_t index = 0; index < count; ++index) {
    const KxFunction *function = kxProgramFunction(program.get(), index);
    if (name.empty() ? count == 1 : name == function->name)
      return function;
    names.push_back(function->name);
  }
  if (names.empty())
    return failure("the program has no public function");
  return badUsage("--entry{0} must name one of the program's functions: {1}",
                  name.empty() ? "" : (" is '" + name + "', and").str(),
                  join(names, ", "));
}

static Error checkOutputs(ArrayRef<std::string> paths,
                          ArrayRef<KxBuffer> results) {
  if (!paths.empty() && paths.size() != results.size())
    return badUsage("the number of -o flags is {0}, and of results {1}",
                    paths.size(), results.size());
  for (auto [index, path] : enumerate(paths)) {
    for (const std::string &earlier : paths.take_front(index))
      if (isSameFile(earlier, path))
        return badUsage(
            "{0} and {1} are one file, which cannot hold more than one result",
            earlier, path);
    if (Error error = checkOutput(path, getShape(results[index])))
      return error;
  }
  return Error::success();
}

Expected<std::vector<Array>>
execute(StringRef source, StringRef sourceName, ArrayRef<Array> inputs,
        const Options &options, ArrayRef<size_t> unwritten, PrepareFn prepare) {
  Expected<Target> target = chooseTarget(options);
  if (!target)
    return target.takeError();
  Expected<Program> program = compile(source, sourceName, *target, options);
  if (!program)
    return program.takeError();
  Expected<const KxFunction *> function = findFunction(*program, options.entry);
  if (!function)
    return function.takeError();
  if ((*function)->numInputs != std::ssize(inputs))
    return badUsage("the number of inputs is {0}, and @{1} takes {2}",
                    inputs.size(), (*function)->name, (*function)->numInputs);

  if (Error error = prepare
                        ? prepare(ArrayRef((*function)->inputs, inputs.size()))
                        : Error::success())
    return error;

  Call call(target->device, **function);
  if (Error error = call.query(inputs))
    return error;
  SmallVector<KxBuffer> written;
  for (auto [number, result] : enumerate(call.getResults()))
    if (!is_contained(unwritten, number))
      written.push_back(result);
  if (Error error = checkOutputs(options.outputs, written))
    return error;
  if (Error error = call.allocateAndUpload(inputs))
    return error;
  if (Error error = call.run())
    return error;
  Expected<std::vector<Array>> results = call.download();
  if (!results)
    return results;
  if (Error error = options.time ? call.printTime() : Error::success())
    return error;
  if (Error error = call.release())
    return error;
  return results;
}

} // namespace kx
