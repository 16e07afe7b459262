kx_add_library(KxTransforms
  Bufferize.cpp
  ExpandStages.cpp
  FuseStages.cpp
  NormalizeOperands.cpp
  PackWorkspace.cpp
  Plan.cpp
  QrTiling.cpp
  ShapeComputation.cpp
  TileQr.cpp
  Views.cpp

  LINK KxDialect KxKernels KxPlanning
)
