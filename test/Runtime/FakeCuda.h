//===- FakeCuda.h - A driver and a cuBLASLt that only take notes -*- C++ -*-==//
//
// The driver refuses what the real one does: a launch beyond its kernel's
// attributes or its context's room, a kernel of an unloaded library, a handle
// of a destroyed context. What the real one answers by hanging or by breaking a
// capture is noted in `State::violations`.
//
//===----------------------------------------------------------------------===//

#ifndef KX_TEST_RUNTIME_FAKECUDA_H
#define KX_TEST_RUNTIME_FAKECUDA_H

#include "Cuda/DriverApi.h"
#include "Cuda/LtApi.h"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace fake {

using namespace kx::runtime;

/// Any of cuBLASLt's descriptors: what it was created with, and was set since.
struct Descriptor {
  std::vector<int64_t> created;
  std::map<int, int64_t> attributes;
};

struct Context {
  cu::Device device = 0;
  int smCount = 132, largestCluster = 16;
  /// A green context shares its device's primary context's events and memory.
  bool isGreen = false;
  unsigned long long id = 0;
  bool isDestroyed = false;
};

/// A piece of work that has run, in words that leave out how it was enqueued.
struct Work {
  std::string text;
  const Context *context;
};

struct Launch {
  std::string image, kernel;
  cu::LaunchConfig config;
  std::map<cu::LaunchAttribute::Id, std::vector<unsigned>> attributes;
  void **arguments;
  cu::Kernel handle;
  const Context *context;
};

/// A node is its kernel's name, "<N" for each node that it waits for, "/N" for
/// a cluster's size, "!" if it is urgent, and "~N" if it may start early after
/// N.
using Graph = std::vector<std::string>;

/// A graph that a stream was captured into, or that was built.
struct Recording {
  Graph names;
  std::vector<Launch> launches;
  std::vector<std::function<void()>> others;
  std::vector<std::shared_ptr<void>> userObjects;
};

struct Product {
  Descriptor operation, a, b, c, d;
  const void *aData, *bData, *cData, *dData, *scratch, *stream;
  size_t scratchBytes;
  double alpha, beta;
  int candidate;
};

struct State {
  // What a test sets.
  int capability = 90;
  /// Those of the GPUs after the first, which otherwise are like it.
  std::map<cu::Device, int> otherCapabilities;
  /// A capture is under way, on every stream and in the global mode.
  bool capturing = false;
  Recording capture;
  /// As in CUDA 12.5, cuStreamGetCtx refuses a green context's stream.
  bool hidesGreenContexts = false;
  size_t freeBytes = 1 << 30;
  /// Each candidate's time, on a clock that only products advance. A negative
  /// one is listed by the heuristic, but does not run.
  std::vector<double> candidateMilliseconds = {1, 1};
  /// The status that a function returns in place of its work.
  std::map<std::string, int> failures;
  /// If positive, the call of any function with this number fails.
  int failingCall = 0;
  /// Whether `launches`, `products` and `waits` are filled.
  bool takesNotes = true;
  /// Runs inside cublasLtMatmul, before the descriptors are read.
  std::function<void()> duringProduct;

  size_t version = 130100;
  /// What every algorithm needs of every operand.
  uint32_t neededAlignment = 16;

  // What it reads.
  /// The last tensor map's type, sizes, strides and box.
  std::vector<uint64_t> map;
  std::map<std::string, int> calls;
  std::vector<Launch> launches;
  std::vector<Product> products;
  std::map<std::pair<cu::Device, cu::KernelAttribute>, int> kernelAttributes;
  /// Pairs of a stream that waits, and the one whose event it waits for.
  std::vector<std::pair<void *, void *>> waits;
  std::map<void *, void *> eventStreams;
  Descriptor preference;
  int libraries = 0, events = 0, descriptors = 0, allocations = 0, streams = 0;
  /// A graph that can be launched and its source are two.
  int graphs = 0;
  std::vector<Graph> replays;
  /// The first argument of each node that was rewritten.
  std::vector<void *> moves;
  int callCount = 0;
  std::string failedFunction;
  /// Those that threads have begun with `capture`.
  int captures = 0;
  std::vector<std::string> violations;
  double clock = 0;
};

extern State state;

/// Makes a primary context the thread's; none if `device` is negative.
void setDevice(cu::Device device);
/// The device of the thread's context; negative if it has none.
cu::Device getDevice();
int getCapability(cu::Device device);
int getSharedBytes(cu::Device device);

/// The handles of destroyed contexts are used again.
Context *createContext(Context limits);
Context *getPrimaryContext(cu::Device device);
void destroyContext(Context *context);
/// It points to its id. Any other pointer is a stream of the thread's context.
cu::Stream createStream(Context *context);
Context *getContext(cu::Stream stream);
/// Whether cuStreamCreateWithPriority made it.
bool isUrgent(cu::Stream stream);

/// All that this thread has had run. It grows while `takesNotes`.
std::vector<Work> &getWork();
/// The graph that takes what this thread enqueues, or null.
Recording *getCapture();
/// Captures all that this thread enqueues during `enqueue`, in the global mode.
Recording capture(const std::function<void()> &enqueue);
cu::Result run(const Recording &graph);

/// A launch of `kernel` in `context`, with no attributes yet.
Launch makeLaunch(cu::Kernel kernel, const cu::LaunchConfig &config,
                  const Context *context);
/// Checks it as the real driver does, and notes its work.
cu::Result run(const Launch &launch);

constexpr auto invalidValue = static_cast<cu::Result>(1);
constexpr auto invalidContext = static_cast<cu::Result>(201);
constexpr auto invalidHandle = static_cast<cu::Result>(400);
constexpr auto contextDestroyed = static_cast<cu::Result>(709);
constexpr auto captureUnsupported = static_cast<cu::Result>(900);

template <typename T, typename Value>
cu::Result give(T *result, Value value) {
  *result = value;
  return cu::Result::Success;
}

/// Set while the destructor of a user object runs, which may not call CUDA.
extern thread_local bool isInCallback;

/// Counts a call, and keeps the state locked while it lives. The lock is hidden
/// from ThreadSanitizer, as it would order the runtime's threads.
class Call {
public:
  explicit Call(const char *function);
  ~Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  /// The function takes memory or waits, as a capture allows only to a thread
  /// that has relaxed its mode.
  void markUnsafe() const;

  /// The status to return in place of the function's work, or 0.
  int failure = 0;

private:
  const char *function;
};

#define FAKE_CALL(Status)                                                      \
  fake::Call call(__func__);                                                   \
  if (call.failure)                                                            \
  return static_cast<Status>(call.failure)

} // namespace fake

#endif // KX_TEST_RUNTIME_FAKECUDA_H
