kx_add_library(KxPlanning
  Chip.cpp
  GemmProblem.cpp
  PlanGemm.cpp
  PlanPivoting.cpp
  PlanQr.cpp
  PlanWarpgroupGemm.cpp
  QrTable.cpp
  SizeClass.cpp
  Tuned.cpp

  LINK KxDialect KxTuningFile
)
