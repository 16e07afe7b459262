//===- Device.h - A fixture that launches kernels on the emulator ---------===//

#ifndef KX_TEST_EMULATOR_DEVICE_H
#define KX_TEST_EMULATOR_DEVICE_H

#include "Kx/Runtime/Emulator.h"
#include "Kx/Runtime/Runtime.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <span>
#include <string>

namespace kx::test {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

inline constexpr uint32_t kAllLanes = ~0u;

struct Shape {
  int64_t blocks = 1, threads = 32, cluster = 1, sharedBytes = 1024;
  int32_t flags = 0;
};

class Device : public testing::Test {
protected:
  Device() {
    kxInitContext(&context, KX_DEVICE_EMULATE);
    setOrder("forward");
  }
  ~Device() override {
    for (void *pointer : allocations)
      EXPECT_EQ(kxFree(&context, pointer), KX_SUCCESS);
  }

  static void setOrder(const char *order) {
    setenv("KX_EMULATE_ORDER", order, /*overwrite=*/1);
  }

  template <typename T>
  std::span<T> allocate(size_t count) {
    void *pointer = nullptr;
    EXPECT_EQ(kxAllocate(&context, count * sizeof(T), &pointer), KX_SUCCESS);
    allocations.push_back(pointer);
    return {static_cast<T *>(pointer), count};
  }

  /// Gives the launch's message, which is empty on success.
  std::string launch(Shape shape, void (*entry)(void **), void **arguments) {
    KxKernel kernel{KX_KERNEL_VERSION, "k", "sm_90a"};
    kernel.hostEntry = entry;
    kxBegin(&context, KX_ABI_VERSION, KX_DEVICE_EMULATE);
    KxStatus status =
        kxLaunch(&context, &kernel, shape.blocks, shape.threads, shape.cluster,
                 shape.sharedBytes, shape.flags, arguments);
    EXPECT_EQ(status == KX_SUCCESS, context.message[0] == '\0');
    return context.message;
  }

  std::string launch(Shape shape, std::function<void()> thread) {
    void *argument = &thread;
    auto entry = [](void **arguments) {
      (*static_cast<std::function<void()> *>(arguments[0]))();
    };
    return launch(shape, entry, &argument);
  }

  KxContext context;

private:
  std::vector<void *> allocations;
};

// For kernels that are written in C++.

inline uint32_t threadId() { return kxEmuReadRegister(KX_EMU_THREAD_ID); }
inline uint32_t blockId() { return kxEmuReadRegister(KX_EMU_BLOCK_ID); }

inline uint64_t sharedAt(int64_t offset) { return KX_EMU_SHARED_BASE + offset; }

template <typename T>
T &shared(uint64_t address) {
  return *static_cast<T *>(
      kxEmuAccessShared(address, sizeof(T), sizeof(T), KX_EMU_STORE, ""));
}

template <typename T>
T &global(T *pointer, KxEmuAccess access = KX_EMU_STORE) {
  return *static_cast<T *>(kxEmuAccessGlobal(
      reinterpret_cast<uint64_t>(pointer), sizeof(T), sizeof(T), access, ""));
}

inline void syncBlock() { kxEmuSyncBlock(0, 0, ""); }

inline void syncCluster() {
  kxEmuArriveCluster("");
  kxEmuWaitCluster("");
}

template <typename T>
std::vector<T> copyOf(std::span<T> values) {
  return {values.begin(), values.end()};
}

} // namespace kx::test

#endif // KX_TEST_EMULATOR_DEVICE_H
