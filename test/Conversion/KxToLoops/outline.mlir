// RUN: kx-opt %s --convert-kx-to-loops --kx-outline-loops | FileCheck %s

!m = memref<?x?xf32>

// The function has stack storage of its own, which no operand can alias.
// CHECK-LABEL: @square
// CHECK-NOT: scf.for
// CHECK: call @kx.loops({{.*}}) : (memref<?x?xf32>, memref<?x?xf32>) -> ()
// CHECK: func.func private @kx.loops({{.*}}no_inline
// CHECK-COUNT-2: memref.alloca
// CHECK: scf.for
func.func @square(%a: !m, %d: !m) {
  kx.matmul ins(%a, %a : !m, !m) outs(%d : !m)
  return
}
