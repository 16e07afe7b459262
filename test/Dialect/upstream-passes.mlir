// RUN: %mlir_opt_with_kx %s --inline --cse --resolve-shaped-type-result-dims --canonicalize \
// RUN:   | FileCheck %s

!a = tensor<?x8x4xf32>
!tau = tensor<?x4xf32>

func.func private @factor(%a: !a, %tau0: !tau) -> !a {
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %tau0 : !a, !tau) -> !a, !tau
  %unused = kx.form_q ins(%h, %tau : !a, !tau) outs(%a : !a) -> !a
  return %h : !a
}

// CHECK-LABEL: @inlined_and_merged
// CHECK-NEXT: %[[QR:.*]]:2 = kx.qr
// CHECK-NEXT: return %[[QR]]#0, %[[QR]]#0
func.func @inlined_and_merged(%a: !a, %tau0: !tau) -> (!a, !a) {
  %0 = call @factor(%a, %tau0) : (!a, !tau) -> !a
  %1 = call @factor(%a, %tau0) : (!a, !tau) -> !a
  return %0, %1 : !a, !a
}

// CHECK-LABEL: @size_alone
// CHECK-NOT: kx.
// CHECK: tensor.dim %arg1
func.func @size_alone(%a: !a, %tau0: !tau) -> index {
  %c0 = arith.constant 0 : index
  %h, %tau = kx.qr ins(%a : !a) outs(%a, %tau0 : !a, !tau) -> !a, !tau
  %size = tensor.dim %tau, %c0 : !tau
  return %size : index
}

// CHECK-LABEL: @writes_stay
// CHECK-COUNT-2: kx.qr
func.func @writes_stay(%a: memref<4x4xf32>, %tau: memref<4xf32>) {
  kx.qr ins(%a : memref<4x4xf32>) outs(%a, %tau : memref<4x4xf32>, memref<4xf32>)
  kx.qr ins(%a : memref<4x4xf32>) outs(%a, %tau : memref<4x4xf32>, memref<4xf32>)
  return
}
