kx_add_library(KxPlanning
  Chip.cpp

  LINK KxDialect
)
