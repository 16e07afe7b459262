// RUN: kx-opt %s --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @require
// CHECK-NOT: "holds"
// CHECK: kx.require %false, "fails"
// CHECK: kx.require %arg0, "unknown"
func.func @require(%unknown: i1) {
  %true = arith.constant true
  %false = arith.constant false
  kx.require %true, "holds"
  kx.require %false, "fails"
  kx.require %unknown, "unknown"
  return
}

!a = tensor<4x4xf32>
!tau = tensor<4xf32>

// CHECK-LABEL: @tensors_have_no_effects
// CHECK-NEXT: %[[D:.*]] = kx.matmul
// CHECK-NEXT: return %[[D]], %[[D]]
func.func @tensors_have_no_effects(%a: !a, %tau: !tau) -> (!a, !a) {
  %unused:2 = kx.qr ins(%a : !a) outs(%a, %tau : !a, !tau) -> !a, !tau
  %0 = kx.matmul ins(%a, %a : !a, !a) outs(%a : !a) -> !a
  %1 = kx.matmul ins(%a, %a : !a, !a) outs(%a : !a) -> !a
  return %0, %1 : !a, !a
}

!m = memref<1x4x4xf32>
!v = memref<1x4xf32>

// CHECK-LABEL: @writes_stay
// CHECK-NEXT: kx.qr
// CHECK-NEXT: kx.matmul
// CHECK-NEXT: kx.kernel
// CHECK-NEXT: kx.panel_qr
func.func @writes_stay(%a: !m, %d: !m, %tau: !v) {
  kx.qr ins(%a : !m) outs(%a, %tau : !m, !v)
  kx.matmul ins(%a, %a : !m, !m) outs(%d : !m)
  kx.kernel <warp> {
    kx.panel_qr ins(%a : !m) outs(%a, %tau : !m, !v)
  }
  return
}
