# The runtime links neither LLVM nor CUDA, and exports only its C interface.
add_library(KxRuntime SHARED
  Calls.cpp
  Checks.cpp
  Gemm.cpp
  HostBackend.cpp
  HostGemm.cpp
  Runtime.cpp
  Status.cpp
  Types.cpp
  Cuda/CallGraph.cpp
  Cuda/Capture.cpp
  Cuda/CodeTarget.cpp
  Cuda/CudaBackend.cpp
  Cuda/Device.cpp
  Cuda/Launch.cpp
  Cuda/LoadedKernel.cpp
  Cuda/Loader.cpp
  Cuda/Matmul.cpp
  Cuda/Module.cpp
  Cuda/Overlap.cpp
  Cuda/Plan.cpp
  Cuda/PlanCache.cpp
  Cuda/Probe.cpp
  Cuda/Recorder.cpp
  Cuda/Replay.cpp
  Cuda/Scratch.cpp
  Cuda/Stored.cpp
  Cuda/StreamContext.cpp
  Cuda/Tune.cpp)
kx_join_sources(KxRuntime)
target_include_directories(KxRuntime PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(KxRuntime PRIVATE -fno-semantic-interposition)
find_package(Threads REQUIRED)
target_link_libraries(KxRuntime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(KxRuntime PRIVATE LINKER:--version-script=${exports})
# The driver calls back when a captured graph goes, which may be after dlclose.
target_link_options(KxRuntime PRIVATE LINKER:-z,nodelete)
set_target_properties(KxRuntime PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH "")

add_subdirectory(Emulator)
target_link_libraries(KxRuntime PRIVATE KxRuntimeEmulator)

# The compiler links this too.
add_library(KxTuningFile STATIC TuningFile.cpp)
target_link_libraries(KxRuntime PRIVATE KxTuningFile)

kx_export(KxRuntime)
kx_export(KxTuningFile)
