// RUN: kx-opt %s --kx-plan=chip=sm_90a:cluster=16 --kx-tile-qr --canonicalize --cse --verify-roundtrip | FileCheck %s

// The last 1024 rows have smaller clusters, and no look-ahead.
// CHECK-LABEL: @square
// CHECK: kx.overlap
// CHECK: kx.panel_qr {{.*}} blocks = 8, gram
// CHECK: memref.subview %arg0[0, 1024, 1024] [1, 1024, 1024]
// CHECK-NOT: kx.overlap
// CHECK: kx.panel_qr {{.*}} blocks = 4, gram
// CHECK-NOT: kx.overlap
// CHECK: kx.panel_qr {{.*}} registers = 32 x 4
// CHECK-NOT: kx.panel_qr
func.func @square(%a: memref<1x2048x2048xf32>, %tau: memref<1x2048xf32>) {
  kx.qr ins(%a : memref<1x2048x2048xf32>)
      outs(%a, %tau : memref<1x2048x2048xf32>, memref<1x2048xf32>)
  return
}

// CHECK-LABEL: @tall
// CHECK-NOT: blocks = 4, gram
func.func @tall(%a: memref<1x2048x1100xf32>, %tau: memref<1x1100xf32>) {
  kx.qr ins(%a : memref<1x2048x1100xf32>)
      outs(%a, %tau : memref<1x2048x1100xf32>, memref<1x1100xf32>)
  return
}
