// RUN: kx-opt %s --kx-plan=chip=sm_90a:cluster=16 --kx-tile-qr --canonicalize --cse --verify-roundtrip | FileCheck %s
// RUN: kx-opt %s --kx-plan=chip=sm_90:cluster=16 --kx-tile-qr | FileCheck %s --check-prefix=PORTABLE

// PORTABLE-NOT: _halves

!a = memref<1x20000x2000xf32>
!tau = memref<1x2000xf32>

// A V with light rows takes matmuls in place of its halves.
// CHECK-LABEL: @tall
// CHECK: kx.split_halves {{.*}} outs(%{{.*}}, %{{.*}}, %[[LIGHT:[a-z_0-9]*]] :
// CHECK: kx.where %[[LIGHT]] is 0
// CHECK-NEXT: kx.project_halves
// CHECK: kx.where %[[LIGHT]] is 1
// CHECK-NEXT: kx.matmul
// CHECK: kx.build_diagonal
// CHECK: kx.subtract_halves
func.func @tall(%a: !a, %tau: !tau) {
  kx.qr ins(%a : !a) outs(%a, %tau : !a, !tau)
  return
}

// CHECK-LABEL: @compensated
// CHECK-NOT: _halves
func.func @compensated(%a: !a, %tau: !tau) {
  kx.qr ins(%a : !a) outs(%a, %tau : !a, !tau) {precision = #kx.precision<compensated>}
  return
}

!square = memref<1x8192x8192xf32>

// H stays in R's memory until Q has been formed from it.
// CHECK-LABEL: @rebuilt
// CHECK-NOT: kx.extract_r
// CHECK-NOT: kx.expand_wy {{.*}}fused_update
// CHECK: kx.extract_r ins(%arg2 : {{.*}}) outs(%arg2 :
// CHECK-NEXT: memref.dealloc
func.func @rebuilt(%a: !square, %q: !square, %r: !square) {
  kx.fused_qr ins(%a : !square) q(%q : !square) r(%r : !square)
  return
}
