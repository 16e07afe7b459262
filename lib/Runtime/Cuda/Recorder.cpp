//===- Recorder.cpp - A call's launches as a CUDA graph -------------------===//

#include "Cuda/Recorder.h"

#include <algorithm>
#include <utility>

using namespace kx::runtime;

Recorder::Recorder(cu::Stream stream, ContextId context, bool builds)
    : stream(stream), context(context) {
  if (builds && !succeeds(graphs().create(&graph, 0)))
    graph = nullptr;
  active = this;
}

Recorder::~Recorder() {
  active = nullptr;
  if (graph)
    graphs().destroy(graph);
}

bool Recorder::succeeds(cu::Result result) {
  isSpoiled |= result != cu::Result::Success;
  return !isSpoiled;
}

void Recorder::addLaunch(const KxKernel &kernel, const Launch &launch,
                         const cu::LaunchConfig &config, cu::Kernel handle) {
  ++launches;
  kernels.insert(&kernel);
  if (!graph || isSpoiled)
    return;
  using enum cu::LaunchAttribute::Id;
  std::vector<cu::LaunchAttribute> attributes(
      config.attributes, config.attributes + config.attributeCount);
  bool isDependent = std::erase_if(
      attributes, [](const auto &each) { return each.id == Dependent; });
  int own = 0, callers = 0;
  if (config.stream != stream &&
      succeeds(driver().getStreamPriority(config.stream, &own)) &&
      succeeds(driver().getStreamPriority(stream, &callers)) &&
      own != callers) {
    attributes.push_back({Priority, {static_cast<unsigned>(own)}});
    hasUrgentNodes = true;
  }

  // Only the stream's own last kernel lets this one start early.
  Tail &tail = tails[config.stream];
  isDependent &= tail.last != nullptr;
  if (tail.last && !isDependent)
    tail.awaited.push_back(tail.last);
  // A node runs in its own context, whichever stream launches the graph.
  cu::KernelNode parameters{.sharedBytes = config.sharedBytes,
                            .arguments = launch.arguments,
                            .kernel = handle,
                            .context = context.handle};
  std::ranges::copy(config.grid, parameters.grid);
  std::ranges::copy(config.block, parameters.block);
  cu::GraphNode node = nullptr;
  if (!succeeds(graphs().addKernel(&node, graph, tail.awaited.data(),
                                   tail.awaited.size(), &parameters)))
    return;
  for (const cu::LaunchAttribute &attribute : attributes)
    succeeds(graphs().setAttribute(node, attribute.id, attribute.value));
  if (isDependent)
    succeeds(
        graphs().addEdges(graph, &tail.last, &node, &cu::programmaticEdge, 1));
  tail = {node};
  steps.push_back({&kernel, launch, node, parameters});
}

void Recorder::addWait(cu::Stream waiter, cu::Stream source) {
  std::vector<cu::GraphNode> nodes = tails[source].awaited;
  nodes.push_back(tails[source].last);
  Tail &tail = tails[waiter];
  for (cu::GraphNode node : nodes) {
    if (!node || std::ranges::count(tail.awaited, node))
      continue;
    // A pair of nodes has one edge, and the full wait is the stricter.
    if (node == tail.last)
      tail.last = nullptr;
    tail.awaited.push_back(node);
  }
}

std::shared_ptr<CallGraph> Recorder::instantiate() {
  // Without any, the graph takes the priority of the caller's stream.
  unsigned long long flags = hasUrgentNodes ? cu::graphUsesNodePriority : 0;
  cu::GraphExec exec = nullptr;
  if (isSpoiled || !succeeds(graphs().instantiate(&exec, graph, flags)))
    return nullptr;
  return std::make_shared<CallGraph>(std::exchange(graph, nullptr), exec,
                                     std::move(steps), context);
}

bool kx::runtime::admitOtherWork() {
  if (Recorder *recorder = Recorder::getActive())
    recorder->spoil();
  Rehearsal *rehearsal = Rehearsal::getActive();
  if (rehearsal)
    rehearsal->spoil();
  return !rehearsal;
}
