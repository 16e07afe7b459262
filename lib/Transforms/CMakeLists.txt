kx_add_library(KxTransforms
  Activations.cpp
  Bufferize.cpp
  Copies.cpp
  ExpandStages.cpp
  FuseStages.cpp
  NormalizeOperands.cpp
  PackWorkspace.cpp
  Plan.cpp
  QrTiling.cpp
  RaiseLinalg.cpp
  RaiseTail.cpp
  ShapeComputation.cpp
  TileMatmul.cpp
  TileQr.cpp
  Views.cpp

  LINK KxDialect KxKernels KxPlanning
)
