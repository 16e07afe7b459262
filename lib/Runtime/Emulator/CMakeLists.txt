# Only Boost.Context's stack switch is used. It is position-independent assembly
# in any build of the archive, so the runtime needs no Boost when it runs.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(KxRuntimeEmulator OBJECT
  Arithmetic.cpp
  Barriers.cpp
  Boxes.cpp
  Collectives.cpp
  EmulateBackend.cpp
  Faults.cpp
  Heap.cpp
  Mbarriers.cpp
  Memory.cpp
  Scheduler.cpp
  TensorCores.cpp)
kx_join_sources(KxRuntimeEmulator)
target_include_directories(KxRuntimeEmulator PRIVATE ..)
target_compile_options(KxRuntimeEmulator PRIVATE -fno-semantic-interposition)
target_link_libraries(KxRuntimeEmulator PRIVATE Boost::context)
