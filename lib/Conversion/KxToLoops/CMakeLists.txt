kx_add_library(KxToLoops
  Epilogue.cpp
  Householder.cpp
  KxToLoops.cpp
  LoopBuilder.cpp
  Products.cpp
  LINK KxDialect
)
