// RUN: kx-opt %s --kx-expand-stages --cse | FileCheck %s --check-prefix=EXPAND
// RUN: kx-opt %s --kx-expand-stages --kx-fuse-stages | FileCheck %s --check-prefix=FUSE

!panel = memref<2x100x16xf32>
!tau = memref<2x16xf32>
!t = memref<2x16x16xf32>
!c = memref<2x100x50xf32>

#resident = #kx.resident<lanes = 8 x 4, warps = 2 x 1, registers = 8 x 4>
#streamed = #kx.streamed<columns = 16, warps = 8, blocks = 100>

// EXPAND-LABEL: @update
// EXPAND-SAME: (%[[V:.*]]: memref<2x100x16xf32>, %[[T:.*]]: memref<2x16x16xf32>, %[[C:.*]]: memref<2x100x50xf32>, %[[WORK:.*]]: memref
// EXPAND-DAG: %[[W:.*]] = memref.subview %[[WORK]][0, 0, 0] [2, 16, 50]
// EXPAND-DAG: %[[Y:.*]] = memref.subview %[[WORK]][0, 16, 0] [2, 16, 50]
// EXPAND-DAG: %[[MINUS:.*]] = arith.constant -1.0
// EXPAND: kx.matmul ins(%[[V]], %[[C]] : {{.*}} outs(%[[W]] : {{.*}} {precision = #kx.precision<full>, transpose_a}
// EXPAND: kx.matmul ins(%[[T]], %[[W]] : {{.*}} outs(%[[Y]] : {{.*}} transpose_a}
// EXPAND: kx.matmul ins(%[[V]], %[[Y]], %[[C]] : {{.*}} outs(%[[C]] : {{.*}} alpha(%[[MINUS]] : f32)
// FUSE-LABEL: @update
// FUSE-COUNT-3: kx.kernel <grid>
func.func @update(%v: !panel, %t: !t, %c: !c, %work: memref<2x32x50xf32>) {
  kx.apply_wy ins(%v, %t, %c : !panel, !t, !c) outs(%c : !c) work(%work : memref<2x32x50xf32>)
  return
}

// EXPAND-LABEL: @long_sums
// EXPAND: kx.matmul {{.*}} {backend = #kx.backend<generated>, {{.*}}transpose_a}
// EXPAND-NOT: backend
// EXPAND: return
!tall = memref<2x9000x16xf32>
func.func @long_sums(%v: !tall, %t: !t, %c: !tall, %work: memref<2x32x16xf32>) {
  kx.apply_wy ins(%v, %t, %c : !tall, !t, !tall) outs(%c : !tall) work(%work : memref<2x32x16xf32>)
  return
}

// FUSE-LABEL: @resident
// FUSE-NEXT: kx.kernel <block> {
// FUSE-NEXT:   kx.panel_qr
// FUSE-NEXT:   kx.build_wy
// FUSE-NEXT: }
func.func @resident(%h: !panel, %tau: !tau, %v: !panel, %t: !t) {
  kx.panel_qr ins(%h : !panel) outs(%h, %tau : !panel, !tau) {schedule = #resident}
  kx.build_wy ins(%h, %tau : !panel, !tau) outs(%v, %t : !panel, !t)
  return
}

// The copy changes the panel, so its registers no longer hold it.
// EXPAND-LABEL: @interrupted
// EXPAND: kx.unpack_v
func.func @interrupted(%h: !panel, %tau: !tau, %v: !panel, %t: !t) {
  kx.panel_qr ins(%h : !panel) outs(%h, %tau : !panel, !tau) {schedule = #resident}
  memref.copy %v, %h : !panel to !panel
  kx.build_wy ins(%h, %tau : !panel, !tau) outs(%v, %t : !panel, !t)
  return
}

// FUSE-LABEL: @streamed
// FUSE:      kx.kernel <grid> {
// FUSE-NEXT:   kx.panel_qr
// FUSE:      kx.kernel <grid> {
// FUSE-NEXT:   kx.unpack_v
// FUSE:      kx.kernel <grid> {
// FUSE-NEXT:   kx.matmul {{.*}} transpose_a
// FUSE:      kx.kernel <block> {
// FUSE-NEXT:   kx.build_t
func.func @streamed(%h: !panel, %tau: !tau, %v: !panel, %t: !t) {
  kx.panel_qr ins(%h : !panel) outs(%h, %tau : !panel, !tau) {schedule = #streamed}
  kx.build_wy ins(%h, %tau : !panel, !tau) outs(%v, %t : !panel, !t)
  return
}
