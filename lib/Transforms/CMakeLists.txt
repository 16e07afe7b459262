kx_add_library(KxTransforms
  Bufferize.cpp
  NormalizeOperands.cpp
  PackWorkspace.cpp
  ShapeComputation.cpp
  LINK KxDialect
)
