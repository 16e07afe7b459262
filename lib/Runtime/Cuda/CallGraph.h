//===- CallGraph.h - A call's graph, at any addresses -----------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_CUDA_CALLGRAPH_H
#define KX_LIB_RUNTIME_CUDA_CALLGRAPH_H

#include "Backend.h"
#include "Cuda/StreamContext.h"

#include <mutex>
#include <string>
#include <vector>

namespace kx::runtime {

/// What a call has enqueued: a launch, or without a kernel an edge of a region
/// of a `kx.overlap`.
struct Step {
  const KxKernel *kernel = nullptr;
  Launch launch{};
  cu::GraphNode node = nullptr;
  cu::KernelNode parameters{};
};

struct CallGraph {
  CallGraph(cu::Graph graph, cu::GraphExec exec, std::vector<Step> steps,
            ContextId context)
      : graph(graph), exec(exec), steps(std::move(steps)), context(context) {}
  ~CallGraph();
  CallGraph(const CallGraph &) = delete;
  CallGraph &operator=(const CallGraph &) = delete;

  /// The driver finds the nodes of `exec` only while their `graph` exists.
  const cu::Graph graph;
  const cu::GraphExec exec;
  const std::vector<Step> steps;
  const ContextId context;
  /// The driver does not guard a graph.
  std::mutex inUse;
  /// Names the call whose arguments it has now.
  std::string key;
};

/// While it lives, its thread enqueues nothing. Each launch gives its arguments
/// to the graph's next node instead.
class Rehearsal {
public:
  /// The thread's, or null.
  static Rehearsal *getActive() { return active; }

  explicit Rehearsal(const CallGraph &graph) : graph(graph) { active = this; }
  ~Rehearsal() { active = nullptr; }
  Rehearsal(const Rehearsal &) = delete;
  Rehearsal &operator=(const Rehearsal &) = delete;

  void take(const Step &step);
  /// The call does something that is no step.
  void spoil() { isSpoiled = true; }
  /// Whether the graph now does just what the call would have done.
  bool isComplete() const { return !isSpoiled && taken == graph.steps.size(); }

private:
  static inline thread_local Rehearsal *active = nullptr;
  const CallGraph &graph;
  size_t taken = 0;
  bool isSpoiled = false;
};

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_CALLGRAPH_H
