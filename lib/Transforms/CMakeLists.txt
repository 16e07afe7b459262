kx_add_library(KxTransforms
  Activations.cpp
  BlockReflectors.cpp
  Bufferize.cpp
  CheckInput.cpp
  Combine.cpp
  Copies.cpp
  Decompose.cpp
  ExpandStages.cpp
  FuseLinalg.cpp
  FuseStages.cpp
  NormalizeOperands.cpp
  Normalizer.cpp
  PackWorkspace.cpp
  Plan.cpp
  QrTiling.cpp
  RaiseJax.cpp
  RaiseLinalg.cpp
  RaiseTail.cpp
  ShapeComputation.cpp
  StageOrder.cpp
  TileMatmul.cpp
  TileQr.cpp
  TileSolve.cpp
  Views.cpp

  LINK KxDialect KxKernels KxPlanning
)
