kx_add_library(KxLaunchToRuntime
  AbiBuilder.cpp
  Buffers.cpp
  Calls.cpp
  Functions.cpp
  KernelTable.cpp
  LaunchToRuntime.cpp
  ShapeSlice.cpp
  Workspace.cpp
  LINK KxDialect
)
