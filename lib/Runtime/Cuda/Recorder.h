//===- Recorder.h - A call's launches as a CUDA graph -----------*- C++ -*-===//
//
// The graph is built node by node while the call also runs as usual. A capture
// would be simpler, but while one lasts, any other thread that waits for the
// device gets an error.
//
//===----------------------------------------------------------------------===//

#ifndef KX_LIB_RUNTIME_CUDA_RECORDER_H
#define KX_LIB_RUNTIME_CUDA_RECORDER_H

#include "Cuda/CallGraph.h"

#include <map>
#include <memory>
#include <set>
#include <vector>

namespace kx::runtime {

/// While it lives, it is told all that its thread enqueues. A failure of the
/// driver only spoils it.
class Recorder {
public:
  /// The thread's, or null.
  static Recorder *getActive() { return active; }

  /// Unless it `builds`, it only counts. `context` is the stream's.
  Recorder(cu::Stream stream, ContextId context, bool builds);
  ~Recorder();
  Recorder(const Recorder &) = delete;
  Recorder &operator=(const Recorder &) = delete;

  void addLaunch(const KxKernel &kernel, const Launch &launch,
                 const cu::LaunchConfig &config, cu::Kernel handle);
  /// A region of a `kx.overlap` begins or ends.
  void addEdge() { steps.emplace_back(); }
  /// `waiter` waits for what `source` holds now.
  void addWait(cu::Stream waiter, cu::Stream source);
  /// Something other than a kernel was enqueued.
  void spoil() { isSpoiled = true; }

  /// 0 if it is spoiled.
  size_t getLaunches() const { return isSpoiled ? 0 : launches; }
  const std::set<const KxKernel *> &getKernels() const { return kernels; }
  /// Null if it is spoiled.
  std::shared_ptr<CallGraph> instantiate();

private:
  /// What the next launch on a stream comes after.
  struct Tail {
    cu::GraphNode last = nullptr;
    std::vector<cu::GraphNode> awaited;
  };

  bool succeeds(cu::Result result);

  static inline thread_local Recorder *active = nullptr;
  cu::Stream stream;
  ContextId context;
  cu::Graph graph = nullptr;
  std::vector<Step> steps;
  std::map<cu::Stream, Tail> tails;
  std::set<const KxKernel *> kernels;
  size_t launches = 0;
  bool isSpoiled = false, hasUrgentNodes = false;
};

/// Tells the thread's recorder or rehearsal that the call enqueues something
/// other than a kernel. Returns whether that is to be done.
bool admitOtherWork();

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_CUDA_RECORDER_H
