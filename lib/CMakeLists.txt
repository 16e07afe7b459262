add_subdirectory(CAPI)
add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Driver)
add_subdirectory(Emulator)
add_subdirectory(Kernels)
add_subdirectory(Planning)
add_subdirectory(Plugin)
add_subdirectory(Runtime)
add_subdirectory(Transforms)

kx_add_library(KxInitAll
  InitAll.cpp
  LINK KxPipelines
)
