kx_add_library(KxDialect
  KxAttrs.cpp
  KxDialect.cpp
)
