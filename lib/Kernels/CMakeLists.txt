kx_add_library(KxKernels
  Builder/Builder.cpp
  Builder/MemRefs.cpp
  Builder/Memory.cpp
  Builder/Values.cpp
  Collectives/SharedArena.cpp
  Collectives/Team.cpp
  Collectives/TeamSum.cpp
  Elementwise/Elementwise.cpp
  Gemm/Accumulator.cpp
  Gemm/Activation.cpp
  Gemm/Epilogue.cpp
  Gemm/Gemm.cpp
  Gemm/OperandRing.cpp
  Gemm/ResultWriter.cpp
  Gemm/Shares.cpp
  Gemm/SplitSum.cpp
  Gemm/WarpgroupGemm.cpp
  Hardware/AsyncCopy.cpp
  Hardware/Cluster.cpp
  Hardware/Math.cpp
  Hardware/Mma.cpp
  Hardware/TensorMap.cpp
  Hardware/Threads.cpp
  Layouts/Fragments.cpp
  Layouts/SharedTile.cpp
  Layouts/Tile.cpp
  Layouts/TileCopy.cpp
  Qr/Panel/ColumnLayout.cpp
  Qr/Panel/GramFactors.cpp
  Qr/Panel/GramPanel.cpp
  Qr/Panel/Reflector.cpp
  Qr/Panel/ResidentPanel.cpp
  Qr/Panel/ResidentQ.cpp
  Qr/Panel/Segments.cpp
  Qr/Panel/StreamedPanel.cpp
  Qr/Panel/StreamedRows.cpp
  Qr/Panel/TileExchange.cpp
  Qr/Update/FusedUpdate.cpp
  Qr/Update/SplitBlock.cpp
  Qr/Update/StackedUpdate.cpp
  Qr/Update/Strip.cpp
  Qr/Update/StripFeed.cpp
  Qr/Update/WarpgroupUpdate.cpp
  Qr/Update/WideUpdate.cpp
  Qr/Wy/BuildT.cpp
  Qr/Wy/ResidentWy.cpp
  Qr/Wy/RowOfT.cpp
  Qr/Wy/SplitForm.cpp
  Qr/Wy/StoredWy.cpp
  Solve/Rank.cpp
  Solve/Triangular.cpp

  LINK KxDialect
)
target_include_directories(KxKernels PRIVATE .)

kx_add_library(KxInlinePtx Hardware/InlinePtx.cpp LINK KxDialect)
