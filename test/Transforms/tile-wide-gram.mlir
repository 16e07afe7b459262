// RUN: kx-opt %s --kx-plan=chip=sm_90a --kx-tile-qr --canonicalize --verify-roundtrip | FileCheck %s

!a = memref<2x20000x64xf32>
!tau = memref<2x64xf32>

// Each matrix takes one of three ways, and the host launches all.
// CHECK-LABEL: @tall
// CHECK: kx.form_gram {{.*}}#kx.wide_gram<columns = 64,
// CHECK: kx.factor_gram {{.*}} outs(%{{.*}}, %{{.*}}, %[[FAILED:[a-z_0-9]*]] :
// CHECK-SAME: first(%[[FIRST:[a-z_0-9]*]] : {{.*}}) again(%[[AGAIN:[a-z_0-9]*]] :
// CHECK: kx.where %[[AGAIN]] is 1
// CHECK:   kx.form_gram {{.*}} first(%[[FIRST]]
// CHECK:   kx.factor_gram {{.*}} %[[FAILED]] : {{.*}} first(%[[FIRST]]
// CHECK: kx.where %[[FAILED]] is 0
// CHECK:   kx.multiply_upper
// CHECK: kx.where %[[FAILED]] is 1
// CHECK:   kx.panel_qr {{.*}} panels = 2>
// CHECK-NOT: kx.apply_wy
func.func @tall(%a: !a, %h: !a, %tau: !tau) {
  kx.qr ins(%a : !a) outs(%h, %tau : !a, !tau)
  return
}

!wide = memref<2x20000x64xf64>

// In f64 it is not accurate enough for the rank's test.
// CHECK-LABEL: @compensated
// CHECK-NOT: kx.form_gram
func.func @compensated(%a: !wide, %tau: memref<2x64xf64>) {
  kx.qr ins(%a : !wide) outs(%a, %tau : !wide, memref<2x64xf64>)
      {precision = #kx.precision<compensated>}
  return
}
