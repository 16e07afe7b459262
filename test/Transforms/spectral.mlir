// RUN: kx-opt %s --kx-bufferize --kx-normalize-operands --kx-decompose --canonicalize | FileCheck %s
// RUN: kx-opt %s --kx-bufferize --kx-normalize-operands --kx-decompose --kx-plan=chip=sm_90a:cluster=16 \
// RUN:   --kx-expand-stages --canonicalize | FileCheck %s --check-prefix=STAGES

!t = tensor<8x5x24xf32>

// CHECK-LABEL: @tiny
// CHECK-NOT: memref.alloc
// CHECK: kx.solve_spectrum ins({{.*}} memref<8x24x5xf32{{.*}} {singular}
// CHECK-NEXT: return

// STAGES-LABEL: @tiny
// STAGES: kx.solve_spectrum {{.*}} [#kx.crew<warps = 4, shared = 231936>,
func.func @tiny(%a: !t, %s: tensor<8x5xf32>) -> tensor<8x5xf32> {
  %0 = kx.svdvals ins(%a : !t) outs(%s : tensor<8x5xf32>) -> tensor<8x5xf32>
  return %0 : tensor<8x5xf32>
}

// CHECK-LABEL: @small
// CHECK: kx.condense
// CHECK-NOT: row_tau
// CHECK: kx.diagonalize
// CHECK: kx.apply_q {{.*}} memref<8x63x63xf32{{.*}} #kx.precision<normwise>
// CHECK-NOT: kx.apply_q

// STAGES-LABEL: @small
// STAGES-NOT: scf.for
// STAGES: kx.condense {{.*}} #kx.shared_columns<warps = 16, shared = 231936>}
// STAGES: kx.solve_blocks {{.*}} memref<8x64x64xf32
// STAGES-NOT: kx.merge_blocks
func.func @small(%a: tensor<8x64x64xf32>, %w: tensor<8x64xf32>, %v: tensor<8x64x64xf32>)
    -> (tensor<8x64xf32>, tensor<8x64x64xf32>) {
  %0:2 = kx.eigh ins(%a : tensor<8x64x64xf32>) outs(%w, %v : tensor<8x64xf32>, tensor<8x64x64xf32>)
      -> tensor<8x64xf32>, tensor<8x64x64xf32>
  return %0#0, %0#1 : tensor<8x64xf32>, tensor<8x64x64xf32>
}

!a = tensor<500x900xf64>
!u = tensor<500x500xf64>
!s = tensor<500xf64>

// CHECK-LABEL: @wide
// CHECK: kx.qr ins({{.*}} memref<1x900x500xf64
// CHECK: kx.condense {{.*}} row_tau
// CHECK: kx.diagonalize {{.*}} {bidiagonal}
// CHECK-COUNT-3: kx.apply_q

// STAGES-LABEL: @wide
// STAGES: scf.for
// STAGES:   kx.condense {{.*}} shared = 231936>}
// STAGES:   else
// STAGES:   kx.condense {{.*}} cluster = 8>}
// STAGES:   else
// STAGES:   kx.multiprocessors
// STAGES:   kx.condense {{.*}} blocks = 132>}
// STAGES:   else
// STAGES:   kx.condense_panel
// STAGES:   kx.matmul
// STAGES: kx.solve_blocks {{.*}} memref<1x512x64xf64
// STAGES: scf.for
// STAGES:   kx.merge_blocks
// STAGES:   kx.form_factors
// STAGES-COUNT-2: kx.matmul
func.func @wide(%a: !a, %u: !u, %s: !s, %vh: !a) -> (!u, !s, !a) {
  %0:3 = kx.svd ins(%a : !a) outs(%u, %s, %vh : !u, !s, !a) -> !u, !s, !a
  return %0#0, %0#1, %0#2 : !u, !s, !a
}
