kx_add_library(KxLaunchToRuntime
  AbiBuilder.cpp
  Buffers.cpp
  Calls.cpp
  Functions.cpp
  KernelArray.cpp
  LaunchToRuntime.cpp
  ShapeSlice.cpp
  Workspace.cpp
  LINK KxDialect
)
