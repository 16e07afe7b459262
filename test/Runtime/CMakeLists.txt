# The runtime's unit tests. They need no GPU: dlopen returns a library that is
# already loaded under the soname that it asks for, here a fake.

find_package(GTest REQUIRED)
include(GoogleTest)
include_directories(${PROJECT_SOURCE_DIR}/lib/Runtime)
add_compile_options(-O0)

# Each has a folder of its own, where no other program looks for libraries.
function(kx_add_fake_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target})
endfunction()

kx_add_fake_library(KxFakeDriver cuda 1
  FakeContexts.cpp FakeDriver.cpp FakeGraphs.cpp FakeKernels.cpp)
kx_add_fake_library(KxFakeLt cublasLt 13 FakeLt.cpp)
kx_add_fake_library(KxHollowDriver cuda 1 Hollow.cpp)
kx_add_fake_library(KxHollowLt cublasLt 13 Hollow.cpp)
target_link_libraries(KxFakeLt PUBLIC KxFakeDriver)

# kx_add_runtime_test(<target> <prefix> <library>...)
function(kx_add_runtime_test target prefix)
  add_executable(${target})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${target} PRIVATE ${ARGN} GTest::gtest_main)
  # The longest tests are those under a sanitizer, so they start first.
  set(cost 0)
  if(prefix MATCHES San)
    set(cost 1)
  endif()
  # This one has a single thread, and would take minutes.
  set(filter *)
  if(prefix MATCHES TSan)
    set(filter -*.NewShapesAndStreamsTakeBoundedMemory)
  endif()
  gtest_discover_tests(${target} TEST_PREFIX ${prefix}. DISCOVERY_MODE PRE_TEST
    TEST_FILTER ${filter} PROPERTIES COST ${cost})
endfunction()

add_library(KxRuntimeCases OBJECT
  ChecksTest.cpp
  ContextTest.cpp
  DeclarationsTest.cpp
  HostGemmTest.cpp
  HostTest.cpp
  LaunchTest.cpp
  MatmulTest.cpp
  OverlapTest.cpp
  ReplayTest.cpp
  TensorMapTest.cpp
  TuningTest.cpp
  UnloadTest.cpp)
# These need a fresh runtime, and then use up what it keeps for streams.
add_library(KxFaultCases OBJECT FaultTest.cpp SequenceTest.cpp LoadTest.cpp)
foreach(cases Runtime Fault)
  kx_join_sources(Kx${cases}Cases)
  target_link_libraries(Kx${cases}Cases PUBLIC KxFakeLt GTest::gtest)
  kx_add_runtime_test(Kx${cases}Tests Runtime Kx${cases}Cases KxRuntime)
endforeach()

find_package(CUDAToolkit 12 QUIET)
if(TARGET CUDA::cublasLt)
  target_compile_definitions(KxRuntimeCases PRIVATE KX_HAS_CUDA_HEADERS)
  target_include_directories(KxRuntimeCases SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS})
endif()

# The same cases on a runtime that is built with sanitizers. They do not know the
# emulator's fibers, so it stays as it is.
get_target_property(sources KxRuntime SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Runtime/)
function(kx_test_sanitized name list)
  kx_has_sanitizers(KX_HAS_${name} ${list})
  if(NOT KX_HAS_${name})
    add_test(NAME Runtime.${name} COMMAND false)
    set_tests_properties(Runtime.${name} PROPERTIES SKIP_RETURN_CODE 1)
    return()
  endif()
  add_library(KxRuntime${name} STATIC ${sources} $<TARGET_OBJECTS:KxRuntimeEmulator>)
  target_link_libraries(KxRuntime${name} PUBLIC
    KxTuningFile Boost::context ${CMAKE_DL_LIBS})
  kx_join_sources(KxRuntime${name})
  kx_sanitize(KxRuntime${name} ${list})
  foreach(cases Runtime Fault)
    set(target Kx${cases}Tests${name})
    kx_add_runtime_test(${target} Runtime.${name} Kx${cases}Cases KxRuntime${name})
    kx_sanitize(${target} ${list})
  endforeach()
endfunction()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)
kx_test_sanitized(ASan address,undefined)
kx_test_sanitized(TSan thread)

kx_add_runtime_test(KxLoaderTests Runtime KxRuntime)
target_sources(KxLoaderTests PRIVATE LoaderTest.cpp)
add_dependencies(KxLoaderTests KxFakeDriver KxHollowDriver KxHollowLt)
target_link_libraries(KxLoaderTests PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(KxLoaderTests PRIVATE
  KX_FAKE_DRIVER="$<TARGET_FILE:KxFakeDriver>"
  KX_HOLLOW_DRIVER="$<TARGET_FILE:KxHollowDriver>"
  KX_HOLLOW_LT="$<TARGET_FILE:KxHollowLt>")

add_test(NAME Runtime.Linkage COMMAND ${CMAKE_COMMAND}
  -DLIBRARY=$<TARGET_FILE:KxRuntime> -DNM=${CMAKE_NM} -DOBJDUMP=${CMAKE_OBJDUMP}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckLinkage.cmake)
