// RUN: kx-opt %s --convert-kx-to-loops --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=" kx."

!m = memref<?x?x?xf32>

// The only memory is on the stack, of static size, outside the loops and shared
// by the ops.
// CHECK-LABEL: @stack_only
// CHECK-COUNT-2: memref.alloca() {kx.pooled} : memref<4x128xf64>
// CHECK: scf.for
func.func @stack_only(%a: !m, %d: !m, %begin: index, %end: index, %step: index) {
  scf.for %i = %begin to %end step %step {
    kx.kernel <block> {
      kx.matmul ins(%a, %a : !m, !m) outs(%d : !m)
    }
  }
  kx.matmul ins(%d, %d : !m, !m) outs(%a : !m)
  return
}

// -----

!m = tensor<4x4xf32>

func.func @tensors(%a: !m) -> !m {
  // expected-error @+1 {{is on tensors; run --kx-bufferize first}}
  %d = kx.matmul ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  return %d : !m
}

// -----

func.func @unranked(%a: memref<*xf32>, %b: memref<*xf32>) {
  // expected-error @+1 {{needs ranked memrefs, but has 'memref<*xf32>'}}
  memref.copy %a, %b : memref<*xf32> to memref<*xf32>
  return
}
