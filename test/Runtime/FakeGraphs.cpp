//===- FakeGraphs.cpp - The fake driver's graphs --------------------------===//
//
// A node is its number, from 1.
//
//===----------------------------------------------------------------------===//

#include "FakeCuda.h"

using namespace fake;
using cu::Result;

static std::string &getNode(Graph *graph, const void *node) {
  return graph->at(reinterpret_cast<size_t>(node) - 1);
}

static std::string getNumber(const void *node) {
  return std::to_string(reinterpret_cast<size_t>(node));
}

static Result destroy(Graph *graph, const char *function) {
  Call call(function);
  --state.graphs;
  delete graph;
  return static_cast<Result>(call.failure);
}

/// Setting an attribute names no graph.
static thread_local Graph *growing;

extern "C" {

Result cuGraphCreate(Graph **graph, unsigned) {
  FAKE_CALL(Result);
  ++state.graphs;
  *graph = growing = new Graph;
  return Result::Success;
}
Result cuGraphDestroy(Graph *graph) { return destroy(graph, __func__); }
Result cuGraphExecDestroy(Graph *graph) { return destroy(graph, __func__); }

Result cuGraphAddKernelNode_v2(void **node, Graph *graph, void **awaited,
                               size_t count, const cu::KernelNode *kernel) {
  FAKE_CALL(Result);
  std::string &text = graph->emplace_back(getKernelName(kernel->kernel));
  for (size_t i = 0; i < count; ++i)
    text += "<" + getNumber(awaited[i]);
  *node = reinterpret_cast<void *>(graph->size());
  return Result::Success;
}
Result cuGraphKernelNodeSetAttribute(void *node, cu::LaunchAttribute::Id id,
                                     const int *value) {
  FAKE_CALL(Result);
  getNode(growing, node) += id == cu::LaunchAttribute::Id::Priority
                                ? "!"
                                : "/" + std::to_string(*value);
  return Result::Success;
}
Result cuGraphAddDependencies_v2(Graph *graph, void **from, void **to,
                                 const cu::GraphEdge *edge, size_t) {
  FAKE_CALL(Result);
  getNode(graph, *to) += (edge->type ? "~" : "<") + getNumber(*from);
  return Result::Success;
}

Result cuGraphInstantiateWithFlags(Graph **exec, Graph *graph,
                                   unsigned long long) {
  FAKE_CALL(Result);
  call.markUnsafe();
  ++state.graphs;
  *exec = new Graph(*graph);
  return Result::Success;
}
Result cuGraphLaunch(Graph *exec, void *) {
  FAKE_CALL(Result);
  state.replays.push_back(*exec);
  return Result::Success;
}

} // extern "C"
