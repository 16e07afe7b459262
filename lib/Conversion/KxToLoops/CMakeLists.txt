kx_add_library(KxToLoops
  Householder.cpp
  KxToLoops.cpp
  LoopBuilder.cpp
  Products.cpp
  LINK KxDialect
)
