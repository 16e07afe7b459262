// RUN: kx-opt %s --kx-tile-solve --canonicalize | FileCheck %s

// CHECK-LABEL: @small
// CHECK-NEXT: kx.solve_triangular {{.*}} {lower}
// CHECK-NEXT: return
func.func @small(%a: memref<2x128x128xf32>, %b: memref<2x128x3xf32>) {
  kx.solve_triangular ins(%a, %b : memref<2x128x128xf32>, memref<2x128x3xf32>) outs(%b : memref<2x128x3xf32>) {lower}
  return
}

// CHECK-LABEL: @large
// CHECK: memref.copy %arg1, %arg2
// CHECK: scf.for
// CHECK:   kx.solve_triangular {{.*}} {right, transpose}
// CHECK:   kx.matmul {{.*}} {precision = #kx.precision<full>, transpose_b}
func.func @large(%a: memref<2x300x300xf32>, %b: memref<2x5x300xf32>, %x: memref<2x5x300xf32>) {
  kx.solve_triangular ins(%a, %b : memref<2x300x300xf32>, memref<2x5x300xf32>) outs(%x : memref<2x5x300xf32>) {right, transpose}
  return
}

// With few sides, one block holds a larger order.
// CHECK-LABEL: @few_sides
// CHECK-NEXT: kx.solve_triangular
// CHECK-NEXT: return
func.func @few_sides(%a: memref<2x512x512xf32>, %b: memref<2x512x4xf32>) {
  kx.solve_triangular ins(%a, %b : memref<2x512x512xf32>, memref<2x512x4xf32>) outs(%b : memref<2x512x4xf32>)
  return
}
