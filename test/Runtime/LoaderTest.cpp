//===- LoaderTest.cpp - Hosts whose libraries are unusable ----------------===//
//
// The runtime looks for a library once, so each case has a process of its own.
//
//===----------------------------------------------------------------------===//

#include "Kx/Runtime/Runtime.h"

#include <cstdio>
#include <dlfcn.h>
#include <gtest/gtest.h>

/// Loads `libraries`, which the runtime then finds by their sonames, and tries
/// a product. Exits with its status, having printed its result and message.
[[noreturn]] static void multiply(std::initializer_list<const char *> libraries,
                                  int64_t flags) {
  for (const char *library : libraries)
    if (!dlopen(library, RTLD_NOW))
      std::abort();
  KxContext context;
  kxInitContext(&context, KX_DEVICE_CUDA);
  float value = 0;
  KxMatrix matrix{&value, KX_F32};
  KxMatmul problem{1, 1, 1, 1, 1, 0, matrix, matrix, {}, matrix};
  problem.flags = flags;
  int32_t ran = kxMatmul(&context, &problem);
  std::fprintf(stderr, "ran %d. %s", ran, context.message);
  std::exit(context.status);
}

using testing::ExitedWithCode;

TEST(Loader, NoDriver) {
  if (void *driver = dlopen("libcuda.so.1", RTLD_LAZY)) {
    dlclose(driver);
    GTEST_SKIP() << "this host has a driver";
  }
  EXPECT_EXIT(multiply({}, 0), ExitedWithCode(KX_UNAVAILABLE),
              "the NVIDIA driver was not found .libcuda.so.1: ");
}

TEST(Loader, AnOldDriver) {
  EXPECT_EXIT(multiply({KX_HOLLOW_DRIVER}, 0), ExitedWithCode(KX_UNAVAILABLE),
              "driver lacks cuInit: Kx needs CUDA 12.0");
}

TEST(Loader, AnAddedFolderComesBeforeTheSystem) {
  auto search = [] {
    std::string file = KX_HOLLOW_LT;
    kxAddCublasLtFolder("/no/such/folder");
    kxAddCublasLtFolder(file.substr(0, file.rfind('/')).c_str());
    multiply({KX_FAKE_DRIVER}, KX_MATMUL_REQUIRED);
  };
  EXPECT_EXIT(search(), ExitedWithCode(KX_UNAVAILABLE),
              "the library lacks cublasLt");
}

TEST(Loader, AnUnusableCublasLtIsDeclinedUnlessRequired) {
  EXPECT_EXIT(multiply({KX_FAKE_DRIVER, KX_HOLLOW_LT}, 0),
              ExitedWithCode(KX_SUCCESS), "ran 0");
  EXPECT_EXIT(multiply({KX_FAKE_DRIVER, KX_HOLLOW_LT}, KX_MATMUL_REQUIRED),
              ExitedWithCode(KX_UNAVAILABLE),
              "cuBLASLt cannot run the f32 matmul.*the library lacks cublasLt");
}
