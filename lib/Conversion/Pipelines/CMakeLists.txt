kx_add_library(KxPipelines
  Pipelines.cpp
  LINK KxDeviceToBinary KxEmulator KxLaunchToRuntime KxToCublasLt KxToLoops
       KxToNVVM KxTransforms
)
