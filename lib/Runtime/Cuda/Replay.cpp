//===- Replay.cpp - The graphs of calls that repeat -----------------------===//
//
// Calls that differ only in their addresses share a graph, whose arguments are
// rewritten when those change. That takes a quarter as long as the launches
// would. Addresses that come very often get a graph of their own.
//
//===----------------------------------------------------------------------===//

#include "Cuda/Replay.h"
#include "Cuda/Capture.h"
#include "Cuda/Recorder.h"
#include "Cuda/StreamContext.h"
#include "Kx/Runtime/Runtime.h"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

using namespace kx::runtime;

/// Fewer launches are no slower than a graph.
constexpr size_t minLaunches = 3;
/// Building a graph takes about as long as rewriting it so many times.
constexpr uint64_t usesForOwnGraph = 16;
constexpr size_t maxCalls = 1024;
constexpr size_t maxNodes = 16384;
/// A call gives way to a new one only after this many others. So a loop of more
/// calls than fit replays some of them, and does not build graphs for ever.
constexpr uint64_t idleCalls = 4096;

namespace {

/// The calls that were seen, by all that their launches depend on.
class Calls {
public:
  static Calls &get() {
    static Calls &calls = *new Calls;
    return calls;
  }

  struct Found {
    std::shared_ptr<CallGraph> graph;
    /// The length of the key that it was found by, or is to be built for; or 0.
    size_t length = 0;
  };

  /// Returns the graph of the key, or else that of its first `common` bytes.
  /// One thread is told to build a graph that is missing, if its call has been
  /// seen and there is room.
  Found find(std::string_view key, size_t common);
  /// `graph` may be null.
  void note(std::string_view key, const Recorder &recorder,
            std::shared_ptr<CallGraph> graph);
  void forget(std::span<const KxKernel> kernels);

private:
  struct Call {
    std::string key;
    std::set<const KxKernel *> kernels;
    size_t launches;
    uint64_t lastUse, uses = 1;
    /// Its launches count against `maxNodes`, even if its graph has failed.
    bool wasBuilt = false;
    std::shared_ptr<CallGraph> graph;
  };

  /// Whether that many more fit, after idle calls have gone.
  bool makeRoom(size_t moreCalls, size_t moreNodes);
  void add(std::string_view key, const std::set<const KxKernel *> &kernels,
           size_t launches);
  std::list<Call>::iterator erase(std::list<Call>::iterator call);

  std::mutex mutex;
  std::list<Call> calls; ///< The most recently used last.
  std::unordered_map<std::string_view, std::list<Call>::iterator> index;
  size_t nodes = 0;
  uint64_t clock = 0;
};

} // namespace

std::list<Calls::Call>::iterator Calls::erase(std::list<Call>::iterator call) {
  nodes -= call->wasBuilt ? call->launches : 0;
  index.erase(call->key);
  return calls.erase(call);
}

bool Calls::makeRoom(size_t moreCalls, size_t moreNodes) {
  while (calls.size() + moreCalls > maxCalls || nodes + moreNodes > maxNodes) {
    if (calls.empty() || clock - calls.front().lastUse < idleCalls)
      return false;
    erase(calls.begin());
  }
  return true;
}

Calls::Found Calls::find(std::string_view key, size_t common) {
  std::lock_guard lock(mutex);
  ++clock;
  bool isNew = !index.contains(key);
  for (size_t length : {key.size(), common}) {
    auto found = index.find(key.substr(0, length));
    if (found == index.end())
      continue;
    Call &call = *found->second;
    calls.splice(calls.end(), calls, found->second);
    call.lastUse = clock;
    if (call.graph) {
      std::shared_ptr<CallGraph> graph = call.graph;
      if (isNew)
        add(key, call.kernels, call.launches);
      return {graph, length};
    }
    bool isWorth = length == common || ++call.uses >= usesForOwnGraph;
    if (isWorth && !call.wasBuilt && makeRoom(0, call.launches)) {
      call.wasBuilt = true;
      nodes += call.launches;
      return {nullptr, length};
    }
  }
  return {};
}

void Calls::add(std::string_view key, const std::set<const KxKernel *> &kernels,
                size_t launches) {
  if (!makeRoom(1, 0))
    return;
  auto call =
      calls.insert(calls.end(), {std::string(key), kernels, launches, clock});
  index.emplace(call->key, call);
}

void Calls::note(std::string_view key, const Recorder &recorder,
                 std::shared_ptr<CallGraph> graph) {
  std::lock_guard lock(mutex);
  auto found = index.find(key);
  if (found == index.end())
    add(key, recorder.getKernels(), recorder.getLaunches());
  else if (graph && found->second->wasBuilt)
    found->second->graph = std::move(graph);
}

void Calls::forget(std::span<const KxKernel> kernels) {
  std::lock_guard lock(mutex);
  for (auto call = calls.begin(); call != calls.end();) {
    bool launchesOne =
        call->kernels.lower_bound(kernels.data()) !=
        call->kernels.lower_bound(kernels.data() + kernels.size());
    call = launchesOne ? erase(call) : std::next(call);
  }
}

void kx::runtime::forgetReplays(std::span<const KxKernel> kernels) {
  Calls::get().forget(kernels);
}

/// Returns the length of `key` without the addresses, which come last. It is 0
/// if the call cannot be told from its key, or belongs to a capture.
static size_t describe(KxContext &context, KxEntry entry,
                       std::span<const KxBuffer> inputs,
                       std::span<const KxBuffer> outputs, StreamContext &where,
                       std::string &key) {
  bool capturing = false;
  if (std::ranges::count(inputs, 0, &KxBuffer::rank) ||
      findStreamContext(context, where) || !graphs().error.empty() ||
      isCapturing(context, capturing) || capturing)
    return 0;

  key.clear();
  auto append = [&](const auto &...values) {
    (key.append(reinterpret_cast<const char *>(&values), sizeof values), ...);
  };
  append(entry, where.id.number, context.stream, context.workspaceBytes);
  for (std::span<const KxBuffer> buffers : {inputs, outputs})
    for (const KxBuffer &buffer : buffers) {
      append(buffer.type, buffer.rank);
      for (int i = 0; i < std::min(buffer.rank, KX_MAX_RANK); ++i)
        append(buffer.sizes[i], buffer.strides[i]);
    }
  size_t common = key.size();
  append(context.workspace);
  for (std::span<const KxBuffer> buffers : {inputs, outputs})
    for (const KxBuffer &buffer : buffers)
      append(buffer.data);
  return common;
}

/// Whether `graph` has taken the call's arguments.
static bool rehearse(CallGraph &graph, const std::string &key,
                     KxContext *context, KxEntry entry, const KxBuffer *inputs,
                     const KxBuffer *outputs) {
  RelaxedCapture relaxed;
  Rehearsal rehearsal(graph);
  bool hasTaken = !entry(context, inputs, outputs) && rehearsal.isComplete();
  graph.key = hasTaken ? key : std::string();
  return hasTaken;
}

KxStatus kxReplay(KxContext *context, KxEntry entry, const KxBuffer *inputs,
                  int32_t numInputs, const KxBuffer *outputs,
                  int32_t numOutputs, int32_t *isFutile) {
  thread_local std::string key;
  StreamContext where;
  if (kxBegin(context, KX_ABI_VERSION, context->device))
    return context->status;
  size_t common = *isFutile || context->device != KX_DEVICE_CUDA
                      ? 0
                      : describe(*context, entry, std::span(inputs, numInputs),
                                 std::span(outputs, numOutputs), where, key);
  if (!common)
    return context->status ? context->status : entry(context, inputs, outputs);

  auto [graph, length] = Calls::get().find(key, common);
  if (graph) {
    std::lock_guard lock(graph->inUse);
    if (graph->key == key ||
        rehearse(*graph, key, context, entry, inputs, outputs))
      return check(*context, graphs().launch(graph->exec, context->stream),
                   "launch a graph");
    return context->status ? context->status : entry(context, inputs, outputs);
  }

  Recorder recorder(context->stream, where.id, /*builds=*/length != 0);
  if (entry(context, inputs, outputs))
    return context->status;
  *isFutile = !length && recorder.getLaunches() < minLaunches;
  if (*isFutile)
    return KX_SUCCESS;
  RelaxedCapture relaxed;
  graph = length ? recorder.instantiate() : nullptr;
  if (graph)
    graph->key = key;
  for (size_t each : {key.size(), common})
    Calls::get().note(std::string_view(key).substr(0, each), recorder,
                      each == length ? graph : nullptr);
  return KX_SUCCESS;
}
