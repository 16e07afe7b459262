// RUN: kx-opt %s --kx-decompose --kx-plan --kx-tile-crews --canonicalize | FileCheck %s

!small = memref<9x16x16xf32>

// CHECK-LABEL: @in_registers
// CHECK-NEXT: kx.pivot_columns {{.*}}xi32>) {schedules = [#kx.column_tile<{{[^>]*}}>]}
// CHECK-NEXT: return
func.func @in_registers(%a: !small, %tau: memref<9x16xf32>, %p: memref<9x16xi32>) {
  kx.pivoted_qr ins(%a : !small) outs(%a, %tau, %p : !small, memref<9x16xf32>, memref<9x16xi32>)
  return
}

!large = memref<9x4096x4096xf32>

// CHECK-LABEL: @in_the_workspace
// CHECK: %[[ROOM:.*]] = memref.alloc
// CHECK: kx.pivot_columns {{.*}} room(%[[ROOM]] {{.*}} {schedules = [#kx.crew<warps = 16, blocks = 132>]}
func.func @in_the_workspace(%a: !large, %tau: memref<9x4096xf32>, %p: memref<9x4096xi32>) {
  kx.pivoted_qr ins(%a : !large) outs(%a, %tau, %p : !large, memref<9x4096xf32>, memref<9x4096xi32>)
  return
}

!any = memref<?x?x?xf32>

// CHECK-LABEL: @either
// CHECK: scf.if
// CHECK: kx.pivot_columns {{.*}} shared =
// CHECK: else
// CHECK: kx.pivot_columns {{.*}} room(
func.func @either(%a: !any, %tau: memref<?x?xf32>, %p: memref<?x?xi32>) {
  kx.pivoted_qr ins(%a : !any) outs(%a, %tau, %p : !any, memref<?x?xf32>, memref<?x?xi32>)
  return
}
