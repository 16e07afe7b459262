//===- FakeGraphs.cpp - The fake driver's graphs --------------------------===//
//
// A node is its number, from 1.
//
//===----------------------------------------------------------------------===//

#include "FakeCuda.h"

#include <list>

using namespace fake;
using cu::Result;

namespace {
struct Exec {
  Recording graph;
  /// That of its nodes, as it was when the graph was instantiated.
  Context context;
  const Recording *source;
};
} // namespace

static size_t getIndex(const void *node) {
  return reinterpret_cast<size_t>(node) - 1;
}

static std::string getNumber(const void *node) {
  return std::to_string(getIndex(node) + 1);
}

/// Setting an attribute names no graph.
static thread_local Recording *growing;
static thread_local Recording *captured;
/// The runtime must abandon those of destroyed contexts.
static auto &execs = *new std::list<Exec>;
static auto &sources = *new std::list<Recording>;

Recording *fake::getCapture() {
  return captured ? captured : state.capturing ? &state.capture : nullptr;
}

Recording fake::capture(const std::function<void()> &enqueue) {
  Recording graph;
  auto count = [](int change) {
    Call call("capture");
    state.captures += change;
  };
  count(1);
  captured = &graph;
  enqueue();
  captured = nullptr;
  count(-1);
  return graph;
}

Result fake::run(const Recording &graph) {
  Call call("run");
  for (const Launch &launch : graph.launches)
    if (Result result = run(launch); result != Result::Success)
      return result;
  for (const std::function<void()> &other : graph.others)
    other();
  return Result::Success;
}

extern "C" {

Result cuGraphCreate(Recording **graph, unsigned) {
  FAKE_CALL(Result);
  ++state.graphs;
  return give(graph, growing = &sources.emplace_back());
}
Result cuGraphDestroy(Recording *graph) {
  Call call(__func__);
  for (Exec &exec : execs)
    if (exec.source == graph)
      exec.source = nullptr;
  --state.graphs;
  sources.remove_if([&](const Recording &each) { return &each == graph; });
  return static_cast<Result>(call.failure);
}

/// A node without a context takes the thread's.
Result cuGraphAddKernelNode_v2(void **node, Recording *graph, void **awaited,
                               size_t count, const cu::KernelNode *kernel) {
  FAKE_CALL(Result);
  graph->launches.push_back(
      makeLaunch(kernel->kernel,
                 {{kernel->grid[0]}, {kernel->block[0]}, kernel->sharedBytes},
                 kernel->context ? static_cast<Context *>(kernel->context)
                                 : getContext(nullptr)));
  std::string &text = graph->names.emplace_back(graph->launches.back().kernel);
  for (size_t i = 0; i < count; ++i)
    text += "<" + getNumber(awaited[i]);
  return give(node, reinterpret_cast<void *>(graph->names.size()));
}
Result cuGraphKernelNodeSetAttribute(void *node, cu::LaunchAttribute::Id id,
                                     const unsigned *value) {
  FAKE_CALL(Result);
  growing->launches.at(getIndex(node)).attributes[id] = {*value};
  growing->names.at(getIndex(node)) += id == cu::LaunchAttribute::Id::Priority
                                           ? "!"
                                           : "/" + std::to_string(*value);
  return Result::Success;
}
Result cuGraphAddDependencies_v2(Recording *graph, void **from, void **to,
                                 const cu::GraphEdge *edge, size_t) {
  FAKE_CALL(Result);
  graph->names.at(getIndex(*to)) += (edge->type ? "~" : "<") + getNumber(*from);
  return Result::Success;
}

Result cuGraphInstantiateWithFlags(Exec **exec, Recording *graph,
                                   unsigned long long) {
  FAKE_CALL(Result);
  call.markUnsafe();
  ++state.graphs;
  return give(
      exec, &execs.emplace_back(*graph, *graph->launches.at(0).context, graph));
}
/// It notes the first argument, as a pointer.
Result cuGraphExecKernelNodeSetParams_v2(Exec *exec, void *node,
                                         const cu::KernelNode *kernel) {
  FAKE_CALL(Result);
  if (!exec->source ||
      exec->graph.launches.at(getIndex(node)).handle != kernel->kernel)
    state.violations.emplace_back("a node is gone, or has another kernel");
  if (kernel->arguments)
    state.moves.push_back(*static_cast<void **>(kernel->arguments[0]));
  return Result::Success;
}
Result cuGraphExecDestroy(Exec *exec) {
  Call call(__func__);
  call.markUnsafe();
  const Context &now = *exec->graph.launches.at(0).context;
  if (now.isDestroyed || now.id != exec->context.id)
    state.violations.emplace_back("cuGraphExecDestroy hangs without a context");
  --state.graphs;
  execs.remove_if([&](const Exec &each) { return &each == exec; });
  return static_cast<Result>(call.failure);
}
/// Its nodes run in their own contexts, whatever the stream's is.
Result cuGraphLaunch(Exec *exec, void *) {
  FAKE_CALL(Result);
  state.replays.push_back(exec->graph.names);
  return run(exec->graph);
}

Result cuStreamGetCaptureInfo_v3(void *, cu::CaptureStatus *status, uint64_t *,
                                 Recording **graph, void *, void *, size_t *) {
  FAKE_CALL(Result);
  *status = static_cast<cu::CaptureStatus>(getCapture() != nullptr);
  return give(graph, getCapture());
}

/// A user object's handle is one reference to it.
using Reference = std::shared_ptr<void>;

Result cuUserObjectCreate(Reference **object, void *pointer,
                          cu::Destructor destructor, unsigned, unsigned) {
  FAKE_CALL(Result);
  return give(object, new Reference(pointer, [destructor](void *own) {
                isInCallback = true;
                destructor(own);
                isInCallback = false;
              }));
}
Result cuGraphRetainUserObject(Recording *graph, Reference *object, unsigned,
                               unsigned) {
  FAKE_CALL(Result);
  graph->userObjects.push_back(*object);
  return Result::Success;
}
Result cuUserObjectRelease(Reference *object, unsigned) {
  delete object;
  return Result::Success;
}

} // extern "C"
