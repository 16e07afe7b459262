//===- CallGraph.cpp - A call's graph, at any addresses -------------------===//

#include "Cuda/CallGraph.h"
#include "Cuda/Capture.h"

using namespace kx::runtime;

CallGraph::~CallGraph() {
  RelaxedCapture relaxed;
  // The driver hangs on a graph whose context has been destroyed.
  if (!context.isAlive())
    return;
  graphs().destroyExec(exec);
  graphs().destroy(graph);
}

static auto getShape(const Step &step) {
  const Launch &launch = step.launch;
  return std::tuple(step.kernel, launch.blocks, launch.threads, launch.cluster,
                    launch.sharedBytes, launch.cooperative, launch.dependent);
}

/// Another alignment may choose other kernels.
void Rehearsal::take(const Step &step) {
  isSpoiled = isSpoiled || taken == graph.steps.size() ||
              getShape(step) != getShape(graph.steps[taken]);
  if (isSpoiled)
    return;
  const Step &recorded = graph.steps[taken++];
  if (!step.kernel)
    return;
  cu::KernelNode parameters = recorded.parameters;
  parameters.arguments = step.launch.arguments;
  isSpoiled = graphs().setKernel(graph.exec, recorded.node, &parameters) !=
              cu::Result::Success;
}
