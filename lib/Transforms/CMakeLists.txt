kx_add_library(KxTransforms
  Bufferize.cpp
  LINK KxDialect
)
