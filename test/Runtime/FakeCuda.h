//===- FakeCuda.h - A driver and a cuBLASLt that only take notes -*- C++ -*-==//

#ifndef KX_TEST_RUNTIME_FAKECUDA_H
#define KX_TEST_RUNTIME_FAKECUDA_H

#include "Cuda/DriverApi.h"
#include "Cuda/LtApi.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fake {

using namespace kx::runtime;

/// Any of cuBLASLt's descriptors: what it was created with, and was set since.
struct Descriptor {
  std::vector<int64_t> created;
  std::map<int, int64_t> attributes;
};

struct Launch {
  std::string image, kernel;
  cu::LaunchConfig config;
  std::map<cu::LaunchAttribute::Id, std::vector<unsigned>> attributes;
  void **arguments;
};

/// A node is its kernel's name, "<N" for each node that it waits for, "/N" for
/// a cluster's size, "!" if it is urgent, and "~N" if it may start early after
/// N.
using Graph = std::vector<std::string>;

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
  int graphs = 0;
  std::vector<Graph> replays;
  int callCount = 0;
  std::string failedFunction;
  /// The functions that would have broken a capture.
  std::vector<std::string> unsafeCalls;
  double clock = 0;
};

extern State state;
/// The device of the thread's context; negative if it has none.
int &currentDevice();
std::string getKernelName(cu::Kernel kernel);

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
