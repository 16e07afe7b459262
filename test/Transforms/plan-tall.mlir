// RUN: kx-opt %s --kx-plan=chip=sm_90a:cluster=16 --mlir-print-local-scope | FileCheck %s
// RUN: kx-opt %s --kx-plan=chip=sm_90a:cluster=16 --kx-tile-qr --canonicalize | FileCheck %s --check-prefix=TILED

!few = memref<8x2000x30xf32>
!many = memref<500x2000x30xf32>

// A few narrow matrices are one Gram panel each, with no V, T or update.
// CHECK-LABEL: @few
// CHECK: blocks = 4, gram = true>
// CHECK-NOT: wide_gram
// TILED-LABEL: @few
// TILED-NEXT: kx.panel_qr
// TILED-NEXT: return
func.func @few(%a: !few, %tau: memref<8x30xf32>) {
  kx.qr ins(%a : !few) outs(%a, %tau : !few, memref<8x30xf32>)
  return
}

// CHECK-LABEL: @many
// CHECK: gram = #kx.wide_gram<columns = 32
func.func @many(%a: !many, %tau: memref<500x30xf32>) {
  kx.qr ins(%a : !many) outs(%a, %tau : !many, memref<500x30xf32>)
  return
}

// A wide Gram panel gives Q directly, which pays for any batch.
// CHECK-LABEL: @direct
// CHECK: gram = #kx.wide_gram<columns = 32
func.func @direct(%a: !few, %q: !few) {
  kx.fused_qr ins(%a : !few) q(%q : !few)
  return
}

!wider = memref<500x2000x64xf32>

// It gives no V and T, so it is not tried where Q needs them.
// CHECK-LABEL: @by_reflectors
// CHECK-NOT: wide_gram
// CHECK: return
func.func @by_reflectors(%a: !wider, %q: !wider, %tau: memref<500x64xf32>) {
  kx.fused_qr ins(%a : !wider) tau(%tau : memref<500x64xf32>) q(%q : !wider)
  return
}

// Only a batch whose panels do not all run at once takes two streams.
// CHECK-LABEL: @any_batch
// CHECK-NOT: two_streams
// CHECK: max_batch = 132>, #kx.qr_schedule<{{.*}} two_streams = true>]
func.func @any_batch(%a: memref<?x512x512xf32>, %tau: memref<?x512xf32>) {
  kx.qr ins(%a : memref<?x512x512xf32>)
      outs(%a, %tau : memref<?x512x512xf32>, memref<?x512xf32>)
  return
}
