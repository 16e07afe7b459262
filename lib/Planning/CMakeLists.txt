kx_add_library(KxPlanning
  Chip.cpp
  DescribeQr.cpp
  GemmProblem.cpp
  PlanGemm.cpp
  PlanCrews.cpp
  PlanQr.cpp
  PlanWarpgroupGemm.cpp
  QrTable.cpp
  SizeClass.cpp
  Tuned.cpp

  LINK KxDialect KxTuningFile
)
